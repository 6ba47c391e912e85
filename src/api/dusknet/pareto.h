#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "listener.h"

namespace dusknet {
inline namespace api {

/// A lower cost and a higher gain are better.
struct TradeOff {
    std::optional<double> cost;
    std::optional<double> gain;
};

/// The front of each point, from 1, or 0 if it lacks a value.
///
/// One point beats another if it is no worse in both ways and better in one. Front 1 has the points that nothing
/// beats, and front N those that nothing beats once the earlier fronts are gone.
DUSKNET_API std::vector<int> pareto_fronts(const std::vector<TradeOff>& points);

struct ParetoOptions {
    std::filesystem::path table;  // a CSV file, as a spreadsheet or a script saved it
    std::string cost;             // the names of two of its columns
    std::string gain;
    int fronts = 1;
};

struct ParetoRow {
    int front = 0;
    double cost = 0;
    double gain = 0;
    std::vector<std::string> cells;
};

struct ParetoResult {
    std::vector<std::string> header;
    char separator = ',';
    std::vector<ParetoRow> rows;  // by front, and then by cost
};

/// The rows of a table that are on its first fronts. Rows that lack a number, and closing totals, are left out with a
/// note.
DUSKNET_API ParetoResult pareto(const ParetoOptions& options, Listener& listener = no_listener());

}  // namespace api
}  // namespace dusknet
