#include <algorithm>

#include "backends/plain/elements.h"
#include "backends/plain/formulas.h"

namespace dusknet {
namespace {

template <class Float>
Float& at_pixel(const BasicView<Float>& view, int channel, int pixel) {
    return view.data[channel * view.channel_stride + pixel * view.pixel_stride];
}

/// Sets `weights` to how much `query` attends to each pixel of `area`.
void weigh_keys(const Attention& op, ConstView input, int head, int query, Range area, float* weights) {
    const auto read = [&](int channel, int pixel) { return at_pixel(input, channel, pixel); };
    for (int i = 0; i < area.size(); ++i) weights[i] = attention_logit(op, head, query, area.begin + i, read);
    normalise(
        Softmax{}, {area.size(), 1, 1}, 0, [&](int64_t i) { return weights[i]; },
        [&](int64_t i, float weight) { weights[i] = weight; });
}

/// Adds to `output` what passes back through one query. `scratch` holds two floats for each pixel of the area.
void pass_back(const Attention& op, const Call& call, int head, int query, Range area, float* scratch) {
    const ConstView input = call.input(1);
    const View output = call.output.floats();
    float* const weights = scratch;
    float* const at_weights = scratch + area.size();
    weigh_keys(op, input, head, query, area, weights);
    double mean = 0;
    for (int i = 0; i < area.size(); ++i) {
        at_weights[i] = 0;
        for (int c = 0; c < op.value_size; ++c) {
            const float delta = at_pixel(call.input(0), head * op.value_size + c, query);
            at_weights[i] += delta * at_pixel(input, op.values(head) + c, area.begin + i);
            at_pixel(output, op.values(head) + c, area.begin + i) += delta * weights[i];
        }
        mean += weights[i] * at_weights[i];
    }
    for (int i = 0; i < area.size(); ++i) {
        const float at_product = weights[i] * (at_weights[i] - static_cast<float>(mean)) * op.scale;
        for (int c = 0; c < op.key_size; ++c) {
            const int of_query = op.queries(head) + c;
            const int of_key = op.keys(head) + c;
            at_pixel(output, of_query, query) += at_product * at_pixel(input, of_key, area.begin + i);
            at_pixel(output, of_key, area.begin + i) += at_product * at_pixel(input, of_query, query);
        }
    }
}

}  // namespace

Kernel plain_attention_kernel(const Attention& op, Shape shape) {
    const auto run = [=](const Call& call) {
        call.thread_pool.for_each(static_cast<int>(shape.pixels()), [&](int query, int worker) {
            const ConstView input = call.input(0);
            const Range area = op.area_around(query, shape);
            float* const weights = call.scratch(worker);
            for (int head = 0; head < op.heads; ++head) {
                weigh_keys(op, input, head, query, area, weights);
                for (int c = 0; c < op.value_size; ++c) {
                    double sum = 0;
                    for (int i = 0; i < area.size(); ++i)
                        sum += weights[i] * at_pixel(input, op.values(head) + c, area.begin + i);
                    at_pixel(call.output.floats(), head * op.value_size + c, query) = static_cast<float>(sum);
                }
            }
        });
    };
    return {.name = "plain", .run = run, .worker_scratch_size = static_cast<size_t>(op.area_pixels(shape))};
}

Kernel plain_attention_kernel(const AttentionGradient& gradient, Shape shape) {
    const auto run = [op = gradient.attention, shape](const Call& call) {
        fill_output(call, [](int, int, int) { return 0.0F; });
        call.thread_pool.for_each(op.heads, [&](int head, int worker) {
            for (int query = 0; query < shape.pixels(); ++query)
                pass_back(op, call, head, query, op.area_around(query, shape), call.scratch(worker));
        });
    };
    return {.name = "plain", .run = run, .worker_scratch_size = size_t{2} * gradient.attention.area_pixels(shape)};
}

}  // namespace dusknet
