#pragma once

#include "backends/cpu/simd/floats/vector_math.h"
#include "backends/cpu/training_microkernels.h"
#include "graph/derivative.h"
#include "graph/training_ops.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// One vector of channels at a few pixels in a row, as a Bundle.
template <bool Whole>
struct Spot {
    const TableJob& job;
    ptrdiff_t pixel;
    int channel;

    DUSKNET_INLINE bool has(int part) const { return Whole || pixel + part < job.pixels; }

    DUSKNET_INLINE Bundle read(Pixels<const float> from) const {
        Bundle values;
        DUSKNET_UNROLL
        for (int i = 0; i < Bundle::count; ++i)
            values.parts[i] = load(from.data + (pixel + (has(i) ? i : 0)) * from.stride + channel);
        return values;
    }

    DUSKNET_INLINE Bundle table(int row) const { return read({job.table.data + row * job.table.stride, 0}); }
    DUSKNET_INLINE Bundle normalised(const Bundle& x) const {
        return x * table(BatchStatistics::factor) + table(BatchStatistics::offset);
    }

    DUSKNET_INLINE void write(const Bundle& values) const {
        DUSKNET_UNROLL
        for (int i = 0; i < Bundle::count; ++i) {
            if (has(i))
                store_up_to(job.output.data + (pixel + i) * job.output.stride + channel, values.parts[i],
                            job.channels - channel);
        }
    }

    DUSKNET_INLINE void add_to_sum(int row, const Bundle& values) const {
        Vector sum = values.parts[0];
        DUSKNET_UNROLL
        for (int i = 1; i < Bundle::count; ++i) sum += has(i) ? values.parts[i] : Vector{};
        float* const total = job.output.data + row * job.output.stride + channel;
        store(total, load(total) + sum);
    }
};

/// Calls `step(spot)` all over the image, in the order of its memory.
template <class Step>
DUSKNET_INLINE void sweep(const TableJob job, const Step& step) {
    int pixel = 0;
    for (; pixel + Bundle::count <= job.pixels; pixel += Bundle::count) {
        for (int channel = 0; channel < job.channels; channel += lanes) step(Spot<true>{job, pixel, channel});
    }
    for (int channel = 0; pixel < job.pixels && channel < job.channels; channel += lanes) {
        step(Spot<false>{job, pixel, channel});
    }
}

/// Calls `step(spot, activation)`. The two commonest activations get loops of their own; beside the formula of any
/// other, choosing it anew at each spot costs little.
template <class Step>
DUSKNET_INLINE void sweep_activated(const TableJob& job, const Step& step) {
    if constexpr (!is_fallback) {
        if (job.activation == Activation::leaky)
            return sweep(job, [&](const auto& spot) { step(spot, Activation::leaky); });
        if (job.activation == Activation::linear)
            return sweep(job, [&](const auto& spot) { step(spot, Activation::linear); });
    }
    sweep(job, [&](const auto& spot) { step(spot, spot.job.activation); });
}

template <class AnySpot>
DUSKNET_INLINE Bundle delta_before(Activation activation, const AnySpot& spot, const Bundle& x) {
    return through_activation<VectorMath>(activation, x, spot.read(spot.job.delta));
}

[[gnu::flatten]] inline void sum_deviations(const TableJob& job) {
    sweep(job, [](const auto& spot) {
        const Bundle deviation = spot.read(spot.job.input) - spot.table(0);
        spot.add_to_sum(0, deviation);
        spot.add_to_sum(1, deviation * deviation);
    });
}

[[gnu::flatten]] inline void sum_products(const TableJob& job) {
    sweep(job, [](const auto& spot) { spot.add_to_sum(0, spot.read(spot.job.delta) * spot.read(spot.job.input)); });
}

[[gnu::flatten]] inline void normalise(const TableJob& job) {
    sweep_activated(job, [](const auto& spot, Activation activation) {
        spot.write(dusknet::activate<VectorMath>(activation, spot.normalised(spot.read(spot.job.input))));
    });
}

[[gnu::flatten]] inline void norm_sums(const TableJob& job) {
    sweep_activated(job, [](const auto& spot, Activation activation) {
        const Bundle x = spot.read(spot.job.input);
        const Bundle delta = delta_before(activation, spot, spot.normalised(x));
        spot.add_to_sum(NormSums::plain, delta);
        spot.add_to_sum(NormSums::weighted, delta * (x - spot.table(BatchStatistics::mean)));
    });
}

[[gnu::flatten]] inline void norm_gradient(const TableJob& job) {
    sweep_activated(job, [](const auto& spot, Activation activation) {
        const Bundle x = spot.read(spot.job.input);
        spot.write(delta_before(activation, spot, spot.normalised(x)) * spot.table(NormTerms::factor) +
                   (x * spot.table(NormTerms::per_input) + spot.table(NormTerms::constant)));
    });
}

[[gnu::flatten]] inline void activation_gradient(const TableJob& job) {
    sweep_activated(job, [](const auto& spot, Activation activation) {
        spot.write(delta_before(activation, spot, spot.read(spot.job.input)));
    });
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
