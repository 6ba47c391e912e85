#include "cli/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace dusknet::cli {
namespace {

constexpr std::string_view gap = "  ";

/// Counts characters rather than bytes.
size_t width_of(const std::string& text) {
    return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
    if (columns_.front().title.empty()) return;
    std::vector<std::string> titles;
    for (const Column& column : columns_) titles.push_back(column.title);
    add(std::move(titles));
    add_rule();
}

void Table::add(std::vector<std::string> cells) {
    for (size_t i = 0; i < cells.size(); ++i) widths_[i] = std::max(widths_[i], width_of(cells[i]));
    rows_.push_back(std::move(cells));
}

void Table::add_rule() { rows_.emplace_back(); }

std::string Table::line(const std::vector<std::string>& cells) const {
    std::string text;
    for (size_t i = 0; i < cells.size(); ++i) {
        const std::string padding(widths_[i] - width_of(cells[i]), ' ');
        text += gap;
        text += columns_[i].align == Align::left ? cells[i] + padding : padding + cells[i];
    }
    text.erase(text.find_last_not_of(' ') + 1);
    return text + "\n";
}

std::string Table::text() const {
    const size_t width = std::accumulate(widths_.begin(), widths_.end(), gap.size() * (widths_.size() - 1));
    std::string text;
    for (const auto& row : rows_) text += row.empty() ? fmt::format("{}{:─<{}}\n", gap, "", width) : line(row);
    return text;
}

}  // namespace dusknet::cli
