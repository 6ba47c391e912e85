#pragma once

#include <string>
#include <vector>

namespace dusknet::cli {

/// Text in columns, each as wide as its widest cell.
class Table {
public:
    enum class Align { left, right };

    struct Column {
        std::string title;
        Align align = Align::left;
    };

    /// A table whose columns have no titles has no heading.
    explicit Table(std::vector<Column> columns);

    /// A row may stop short of the last column.
    void add(std::vector<std::string> cells);
    void add_rule();

    std::string text() const;

private:
    std::string line(const std::vector<std::string>& cells) const;

    std::vector<Column> columns_;
    std::vector<size_t> widths_;
    std::vector<std::vector<std::string>> rows_;  // an empty one is a rule
};

}  // namespace dusknet::cli
