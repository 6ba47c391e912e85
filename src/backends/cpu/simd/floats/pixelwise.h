#pragma once

#include "backends/cpu/simd/floats/vector_math.h"
#include "backends/cpu/training_microkernels.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// Sets each vector of the output to `result(the input's vector, the offset of the other's)`.
template <class Function>
DUSKNET_INLINE void map_vectors(PixelwiseJob job, const Function& result) {
    const auto dense = [&](ptrdiff_t stride) { return stride == job.channels; };
    if (dense(job.input.stride) && dense(job.output.stride) && (job.other.data == nullptr || dense(job.other.stride))) {
        job.channels *= job.pixels;
        job.pixels = 1;
    }
    for (ptrdiff_t pixel = 0; pixel < job.pixels; ++pixel) {
        const float* input = job.input.data + pixel * job.input.stride;
        float* output = job.output.data + pixel * job.output.stride;
        for (int channel = 0; channel < job.channels; channel += lanes) {
            store_up_to(output + channel, result(load(input + channel), pixel * job.other.stride + channel),
                        job.channels - channel);
        }
    }
}

/// `count` vectors, `stride` floats apart, of which each has `channels` to write.
template <Activation Kind>
DUSKNET_INLINE void activate_vectors(Pixels<const float> input, Pixels<float> output, int count, int channels) {
    for (; count > 0; count -= Bundle::count) {
        Bundle values;
        DUSKNET_UNROLL
        for (int i = 0; i < Bundle::count; ++i) values.parts[i] = load(input.data + min(i, count - 1) * input.stride);
        values = dusknet::activate<VectorMath>(Kind, values);
        DUSKNET_UNROLL
        for (int i = 0; i < Bundle::count; ++i) {
            if (i < count) store_up_to(output.data + i * output.stride, values.parts[i], channels);
        }
        input.data += Bundle::count * input.stride;
        output.data += Bundle::count * output.stride;
    }
}

/// Dense pixels are one long run of vectors. Otherwise each vector of channels is a run down the pixels.
template <Activation Kind>
[[gnu::flatten]] void activate_all(PixelwiseJob job) {
    if (job.input.stride == job.channels && job.output.stride == job.channels) {
        const int floats = job.pixels * job.channels;
        const int whole = floats / lanes;
        activate_vectors<Kind>({job.input.data, lanes}, {job.output.data, lanes}, whole, lanes);
        job = {{job.input.data + whole * lanes}, {job.output.data + whole * lanes}, 1, floats % lanes};
    }
    for (int channel = 0; channel < job.channels; channel += lanes) {
        activate_vectors<Kind>({job.input.data + channel, job.input.stride},
                               {job.output.data + channel, job.output.stride}, job.pixels, job.channels - channel);
    }
}

inline void affine(const PixelwiseJob& job, float factor, float offset) {
    map_vectors(job, [=](Vector x, ptrdiff_t) { return x * factor + offset; });
}

inline void round_to_grid(const PixelwiseJob& job, QuantParams qparams) {
    constexpr float rounder = 0x1.8p23F;  // adding it drops the fraction
    const Vector lowest = broadcast(static_cast<float>(-qparams.zero_point));
    const Vector highest = lowest + QuantParams::highest_byte;
    map_vectors(job, [=, inverse = 1 / qparams.scale](Vector x, ptrdiff_t) {
        return (min(max(x * inverse, lowest), highest) + rounder - rounder) * qparams.scale;
    });
}

inline void add(const PixelwiseJob& job) {
    map_vectors(job, [other = job.other.data](Vector x, ptrdiff_t offset) { return x + load(other + offset); });
}

inline void multiply(const PixelwiseJob& job) {
    map_vectors(job, [other = job.other.data](Vector x, ptrdiff_t offset) { return x * load(other + offset); });
}

/// Sets each vector of the output to `result(the input's vector, its pixel, its first channel)`.
template <class Function>
DUSKNET_INLINE void map_channels(PixelwiseJob job, const Function& result) {
    for (ptrdiff_t pixel = 0; pixel < job.pixels; ++pixel) {
        const float* input = job.input.data + pixel * job.input.stride;
        float* output = job.output.data + pixel * job.output.stride;
        for (int channel = 0; channel < job.channels; channel += lanes) {
            store_up_to(output + channel, result(load(input + channel), pixel, channel), job.channels - channel);
        }
    }
}

inline void multiply_pixels(const PixelwiseJob& job) {
    map_channels(job,
                 [other = job.other](Vector x, ptrdiff_t pixel, int) { return x * other.data[pixel * other.stride]; });
}

inline void scale_channels(const PixelwiseJob& job, const float* table) {
    map_channels(job, [table, offsets = table + job.channels](Vector x, ptrdiff_t, int channel) {
        return x * load(table + channel) + load(offsets + channel);
    });
}

inline void prelu(const PixelwiseJob& job, const float* table) {
    map_channels(job, [table](Vector x, ptrdiff_t, int channel) { return x > 0 ? x : x * load(table + channel); });
}

inline void layer_norm(const PixelwiseJob& job, const float* table, float epsilon) {
    IntegerVector lane_numbers{};
    for (int lane = 0; lane < lanes; ++lane) lane_numbers[lane] = lane;
    const int channels = job.channels;
    const float share = 1 / static_cast<float>(channels);
    for (ptrdiff_t pixel = 0; pixel < job.pixels; ++pixel) {
        const float* input = job.input.data + pixel * job.input.stride;
        const auto mean_of = [&](const auto& term) {
            Vector sum{};
            for (int channel = 0; channel < channels; channel += lanes) {
                sum += lane_numbers < channels - channel ? term(load(input + channel)) : Vector{};
            }
            return sum_of_lanes(sum) * share;
        };
        const Vector mean = mean_of([](Vector x) { return x; });
        const float variance = mean_of([&](Vector x) { return (x - mean) * (x - mean); })[0];
        const float inverse_deviation = 1 / __builtin_sqrtf(variance + epsilon);
        map_channels({{input, 0}, {job.output.data + pixel * job.output.stride, 0}, 1, channels},
                     [&](Vector x, ptrdiff_t, int channel) {
                         return (x - mean) * inverse_deviation * load(table + channel) +
                                load(table + channels + channel);
                     });
    }
}

inline void drop(const PixelwiseJob& job, const DropoutMask& mask, uint32_t place, uint32_t pixel_places) {
    using Places [[gnu::vector_size(sizeof(Vector))]] = uint32_t;
    Places first{};
    for (int lane = 0; lane < lanes; ++lane) first[lane] = place + lane;
    PixelwiseJob placed = job;
    placed.other = {job.input.data, pixel_places};  // never read: its offsets are the places
    map_vectors(placed, [first, mask](Vector x, ptrdiff_t offset) {
        return mask.keeps(first + static_cast<uint32_t>(offset)) ? x * mask.scale : Vector{};
    });
}

inline void rgb_to_nhwc(const float* planes, ptrdiff_t plane_stride, int pixels, float factor, float offset,
                        float* output) {
#pragma omp simd
    for (ptrdiff_t pixel = 0; pixel < pixels; ++pixel) {
        output[3 * pixel] = planes[pixel] * factor + offset;
        output[3 * pixel + 1] = planes[plane_stride + pixel] * factor + offset;
        output[3 * pixel + 2] = planes[2 * plane_stride + pixel] * factor + offset;
    }
}

inline void activate(const PixelwiseJob& job, Activation activation) {
    with_constant<0, activation_count - 1>(static_cast<int>(activation),
                                           [&]<int Kind>() { activate_all<Activation{Kind}>(job); });
}

inline void gather_phases(PointGrid<const float> input, int points_y, int points_x, int stride, float* output) {
    const int run = static_cast<int>(input.point_stride);
    const int pixel_size = round_up(stride * run, lanes);
    IntegerVector channels{};
    for (int lane = 0; lane < lanes; ++lane) channels[lane] = lane;
    // Each vector is put together in a register, because stores that straddle cache lines are slow.
    for (int first = 0; first < pixel_size; first += lanes, channels += lanes) {
        float* target = output + first;
        for (ptrdiff_t y = 0; y < points_y; ++y) {
            const float* source = input.data + y * stride * input.row_stride + first;
            for (int x = 0; x < points_x; ++x, source += run, target += pixel_size) {
                Vector value = channels >= run ? load(source + input.row_stride - run) : load(source);
                for (int phase = 2; phase < stride; ++phase) {
                    value = channels >= phase * run ? load(source + phase * (input.row_stride - run)) : value;
                }
                store(target, value);
            }
        }
    }
}

}  // namespace
}  // namespace dusknet::cpu::DUSKNET_ISA
