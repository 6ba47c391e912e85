#include "dataset/remarks.h"

#include <fmt/core.h>

#include <utility>

namespace dusknet {

void Remarks::add(Diagnostic remark) {
    if (counts_[remark.problem]++ == 0) firsts_.push_back(std::move(remark));
}

std::vector<Diagnostic> Remarks::list() const {
    std::vector<Diagnostic> remarks = firsts_;
    for (Diagnostic& remark : remarks) {
        const int64_t others = counts_.at(remark.problem) - 1;
        if (others > 0) remark.problem += fmt::format(" (and {} more like it)", others);
    }
    return remarks;
}

}  // namespace dusknet
