#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/error.h"

namespace dusknet {

/// Warnings, of which each kind is given once, with a count.
class Remarks {
public:
    void add(Diagnostic remark);
    std::vector<Diagnostic> list() const;

private:
    std::vector<Diagnostic> firsts_;
    std::map<std::string, int64_t> counts_;  // by problem
};

}  // namespace dusknet
