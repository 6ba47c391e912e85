#include "api/dusknet/pareto.h"

#include <algorithm>
#include <climits>

#include "cli/command.h"
#include "cli/console.h"
#include "formats/csv.h"

namespace dusknet::cli::pareto_command {
namespace {

constexpr Flag cost_flag{"cost", "COLUMN", "The column in which less is better"};
constexpr Flag gain_flag{"gain", "COLUMN", "The column in which more is better"};
constexpr Flag fronts_flag{"fronts", "N", "How many fronts to print (default: 1)"};

/// With `front` in place of any column of that name, as in this command's own output.
std::string line_with_front(const ParetoResult& table, std::vector<std::string> cells, const std::string& front) {
    const size_t place = std::ranges::find(table.header, "front") - table.header.begin();
    cells.resize(std::max(cells.size(), place + 1));
    cells[place] = front;
    return csv_line(cells, table.separator);
}

bool run(const Arguments& arguments) {
    expect_operands(arguments.operands, {"CSV"});
    ConsoleListener console;
    const ParetoResult table = pareto({.table = arguments.operands.front(),
                                       .cost = arguments.required(cost_flag),
                                       .gain = arguments.required(gain_flag),
                                       .fronts = arguments.integer(fronts_flag, {1, INT_MAX}).value_or(1)},
                                      console);
    std::string text = line_with_front(table, table.header, "front");
    for (const ParetoRow& row : table.rows) text += line_with_front(table, row.cells, std::to_string(row.front));
    print(text);
    return true;
}

}  // namespace

Command describe() {
    return {.name = "pareto",
            .operands = "CSV -cost COLUMN -gain COLUMN",
            .summary = "Prints the rows of a table that no other row beats",
            .details =
                "A row beats another if it is no worse in both columns and better in one. Front 2 is what nothing\n"
                "beats once front 1 is gone, and so on. Rows come by front and then by cost, with a 'front' column.",
            .example = "results.csv -cost latency_ms -gain nwot -fronts 2",
            .flags = {cost_flag, gain_flag, fronts_flag},
            .run = run};
}

}  // namespace dusknet::cli::pareto_command
