#include "formats/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/error.h"
#include "formats/cfg/suggest.h"
#include "formats/files/text_file.h"
#include "formats/text.h"

namespace dusknet {
namespace {

constexpr size_t max_csv_bytes = size_t{256} << 20;
constexpr size_t max_columns = 1 << 16;
constexpr size_t max_cells = 20'000'000;  // each takes 32 bytes, even if it is empty
constexpr int last_header_line = 1000;
constexpr std::string_view separators = ",;\t|";

/// Takes a text apart row by row.
class CsvScanner {
public:
    CsvScanner(std::string_view text, char separator) : rest_(text), stops_{separator, '\r', '\n'} {}

    char separator() const { return stops_.front(); }
    bool is_done() const { return rest_.empty(); }
    int line() const { return line_; }

    /// Whether a quote was left open, and so took the rest of the text.
    bool ran_out() const { return ran_out_; }

    CsvRow row() {
        rest_ = without_byte_order_mark(rest_);
        CsvRow row{line_, {cell()}};
        while (row.cells.size() <= max_columns && skip(separator())) row.cells.push_back(cell());
        skip('\r');
        skip('\n');
        ++line_;
        return row;
    }

private:
    bool skip(char letter) {
        if (!rest_.starts_with(letter)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    std::string_view take_until(std::string_view stops) {
        const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    std::string quoted() {
        std::string text;
        while (true) {
            text += take_until("\"");
            ran_out_ = !skip('"');
            if (!skip('"')) break;
            text += '"';
        }
        line_ += static_cast<int>(std::ranges::count(text, '\n'));
        return text;
    }

    std::string cell() {
        while (skip(' ')) {
        }
        std::string text = skip('"') ? quoted() : "";
        return text.append(trim(take_until(stops_)));
    }

    std::string_view rest_;
    std::string stops_;
    int line_ = 1;
    bool ran_out_ = false;
};

std::vector<size_t> places_of(const std::string& name, const CsvRow& row) {
    std::vector<size_t> exact;
    std::vector<size_t> loose;
    for (size_t place = 0; place < row.cells.size(); ++place) {
        if (row.cells[place] == name) exact.push_back(place);
        if (lower_case(trim(row.cells[place])) == lower_case(trim(name))) loose.push_back(place);
    }
    return exact.empty() ? loose : exact;
}

struct HeaderGuess {
    CsvScanner below;
    CsvRow row;
    std::pair<size_t, size_t> merit;  // the wanted names that it has, then its cells
};

HeaderGuess likeliest_header(std::string_view text, std::span<const std::string> wanted) {
    HeaderGuess best{CsvScanner(text, ',')};
    for (const char separator : separators) {
        for (CsvScanner scanner(text, separator); !scanner.is_done() && scanner.line() <= last_header_line;) {
            CsvRow row = scanner.row();
            const size_t found =
                std::ranges::count_if(wanted, [&](const std::string& name) { return !places_of(name, row).empty(); });
            const std::pair merit(found, row.cells.size() - std::ranges::count(row.cells, ""));
            if (merit > best.merit) best = {scanner, std::move(row), merit};
            if (found == wanted.size()) break;
        }
    }
    return best;
}

size_t only_place_of(const std::string& name, const CsvTable& table) {
    const std::vector<size_t> places = places_of(name, table.header);
    if (places.size() == 1) return places.front();
    const Location where{table.file, table.header.line};
    if (places.size() > 1) throw Error(where, "has more than one column " + in_quotes(name), "rename all but one");
    const std::vector<std::string_view> names(table.header.cells.begin(), table.header.cells.end());
    throw Error(where, "has no column " + in_quotes(name), suggest(name, names));
}

/// Counts each line as a full row, so that it need not read them.
void check_size(const CsvTable& table, std::string_view text) {
    const size_t columns = table.header.cells.size();
    const size_t lines = std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
    if (columns <= max_columns && lines * columns <= max_cells) return;
    throw Error({table.file}, fmt::format("is over the limit of {} columns or {} cells", max_columns, max_cells),
                "keep only the columns and rows that you need");
}

size_t filled_length(const CsvRow& row) {
    size_t length = row.cells.size();
    while (length > 0 && row.cells[length - 1].empty()) --length;
    return length;
}

}  // namespace

CsvTable read_csv(const std::filesystem::path& file, std::span<const std::string> wanted) {
    const std::string text = read_text(file, "a CSV file", max_csv_bytes);
    auto [scanner, header, merit] = likeliest_header(text, wanted);
    if (header.cells.empty())
        throw Error({file.string()}, "is empty", "a CSV file starts with the names of its columns");
    CsvTable table{file.string(), scanner.separator(), std::move(header)};
    check_size(table, text);
    for (const std::string& name : wanted) table.columns.push_back(only_place_of(name, table));

    const size_t width = table.header.cells.size();
    size_t used_width = filled_length(table.header);
    while (!scanner.is_done()) {
        CsvRow row = scanner.row();
        const Location where{table.file, row.line};
        if (scanner.ran_out()) throw Error(where, "has a quote that is never closed", "close it, or double it");
        const size_t length = filled_length(row);
        if (length == 0 || row.cells == table.header.cells) continue;
        if (length > width) {
            throw Error(where, fmt::format("has {} cells, but the header has {}", length, width),
                        fmt::format("put quotes round each cell that holds a '{}'", table.separator));
        }
        used_width = std::max(used_width, length);
        table.rows.push_back(std::move(row));
    }
    table.header.cells.resize(used_width);
    for (CsvRow& row : table.rows) row.cells.resize(used_width);
    return table;
}

std::string csv_line(std::span<const std::string> cells, char separator) {
    const std::string special{separator, '"', '\r', '\n'};
    std::string line;
    for (const std::string& cell : cells) {
        if (&cell != cells.data()) line += separator;
        if (cell.find_first_of(special) == std::string::npos && trim(cell) == cell) {
            line += cell;
            continue;
        }
        line += '"';
        for (const char letter : cell) line.append(letter == '"' ? 2 : 1, letter);
        line += '"';
    }
    return line + '\n';
}

std::string inert_cell(const std::string& text) { return text.find_first_of("=+-@\t\r") == 0 ? "'" + text : text; }

}  // namespace dusknet
