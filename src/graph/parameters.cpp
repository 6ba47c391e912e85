#include "graph/parameters.h"

#include <bit>
#include <cmath>
#include <utility>

#include "core/random.h"

namespace dusknet {
namespace {

struct Uniform {
    float centre;
    float radius;
};

Uniform distribution_of(const ParameterSpec& spec) {
    switch (spec.role) {
        case ParameterRole::weights: return {0, std::sqrt(3.0F / static_cast<float>(spec.columns))};
        case ParameterRole::scale:
        case ParameterRole::variance: return {1, 0.2F};
        default: return {0, 0.1F};
    }
}

}  // namespace

// On the bits and without an early exit, so that it vectorises.
bool all_finite(std::span<const float> values) {
    constexpr uint32_t exponent = 0x7F800000;
    constexpr uint32_t exponent_unit = 0x00800000;
    uint32_t carries = 0;
    for (const float value : values) carries |= (std::bit_cast<uint32_t>(value) & exponent) + exponent_unit;
    return carries >> 31 == 0;
}

RandomParameters::RandomParameters(std::vector<ParameterSpec> specs, uint64_t seed)
    : specs_(std::move(specs)), seed_(seed) {}

void RandomParameters::read(ParameterId id, int64_t first, std::span<float> values) const {
    const auto [centre, radius] = distribution_of(specs_.at(id));
    Random random((seed_ << 32) + id);
    random.skip(first);
    for (float& value : values) value = random.uniform(centre - radius, centre + radius);
}

}  // namespace dusknet
