#include "backends/cpu/simd/entry_points.h"
#include "backends/cpu/simd/vector_math.h"

namespace dusknet::cpu::DUSKNET_ISA {
namespace {

/// Walks over the vectors of a run of pixels.
struct Cursor {
    const PixelwiseJob& job;
    ptrdiff_t pixel = 0;
    int channel = 0;

    bool done() const { return pixel == job.pixels; }
    Vector read() const { return load(job.input.data + pixel * job.input.stride + channel); }
    void write(Vector value) const {
        store_up_to(job.output.data + pixel * job.output.stride + channel, value, job.channels - channel);
    }
    void next() {
        channel += lanes;
        if (channel < job.channels) return;
        channel = 0;
        ++pixel;
    }
};

template <Activation Kind>
[[gnu::flatten]] void activate_all(const PixelwiseJob job) {
    for (Cursor reader{job}, writer{job}; !reader.done();) {
        Bundle values = 0;
        DUSKNET_UNROLL
        for (Vector& part : values.parts) {
            if (reader.done()) break;
            part = reader.read();
            reader.next();
        }
        values = dusknet::activate<VectorMath>(Kind, values);
        DUSKNET_UNROLL
        for (const Vector& part : values.parts) {
            if (writer.done()) break;
            writer.write(part);
            writer.next();
        }
    }
}

}  // namespace

void activate(const PixelwiseJob& job, Activation activation) {
    with_constant<0, activation_count - 1>(static_cast<int>(activation),
                                           [&]<int Kind>() { activate_all<Activation{Kind}>(job); });
}

}  // namespace dusknet::cpu::DUSKNET_ISA
