#include "backends/cpu/convolution.h"

namespace dusknet::cpu {

std::vector<Candidate> candidates_for(const ConvolutionSite& site, const Machine& machine) {
    std::vector<Candidate> candidates;
    propose_direct(site, machine, candidates);
    propose_depthwise(site, machine, candidates);
    if (site.band_rows == 0) propose_winograd(site, machine, candidates);
    return candidates;
}

}  // namespace dusknet::cpu
