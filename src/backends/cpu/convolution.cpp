#include "backends/cpu/convolution.h"

namespace dusknet::cpu {

std::vector<Candidate> candidates_for(const ConvolutionSite& site, const Machine& machine) {
    std::vector<Candidate> candidates;
    propose_direct(site, machine, candidates);
    propose_depthwise(site, machine, candidates);
    if (!site.is_link()) propose_winograd(site, machine, candidates);
    return candidates;
}

}  // namespace dusknet::cpu
