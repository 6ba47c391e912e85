#include <algorithm>
#include <array>
#include <cmath>

#include "backends/plain/dropout_mask.h"
#include "backends/plain/elements.h"
#include "backends/plain/formulas.h"

#include "core/error.h"

#include "graph/derivative.h"

namespace dusknet {
namespace {

/// Calls `visit(y, x)` for the pixels of a rectangle.
template <class Visit>
void for_pixels(Range rows, Range columns, const Visit& visit) {
    for (int y = rows.begin; y < rows.end; ++y) {
        for (int x = columns.begin; x < columns.end; ++x) visit(y, x);
    }
}

template <class Visit>
void for_pixels(Shape shape, const Visit& visit) {
    for_pixels({0, shape.height}, {0, shape.width}, visit);
}

void clear(View view) {
    for_pixels(view.shape, [&](int y, int x) {
        for (int channel = 0; channel < view.shape.channels; ++channel) view.at(channel, y, x) = 0;
    });
}

Kernel training_kernel_for(const Load& op, const Operands& operands) {
    const View output = operands.output.floats();
    const bool is_dense = output.channel_stride == 1 && output.pixel_stride == op.shape.channels;
    const auto run = [=](const Call& call) {
        const View target = View::nhwc(is_dense ? call.output.floats().data : call.shared_scratch, op.shape);
        call.batch->ends.load(call.batch->image, target);
        if (!is_dense) copy(target, call.output.floats());
    };
    return {.name = "load", .run = run, .shared_scratch_size = is_dense ? 0 : static_cast<size_t>(op.shape.count())};
}

Kernel training_kernel_for(const LossGradient& op, const Operands& /*operands*/) {
    return {"loss", [op](const Call& call) {
                clear(call.output.floats());
                call.batch->ends.loss_gradient(op.output, call.batch->image, call.input(0), call.output.floats());
            }};
}

Kernel training_kernel_for(const Dropout& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        const DropoutMask mask(op.share, call.batch->ends.seed, op.mask, call.batch->image);
        const Shape shape = call.output.shape;
        const uint32_t place = (y * shape.width + x) * shape.channels + channel;
        return mask.keeps(place) ? call.input(0).at(channel, y, x) * mask.scale : 0;
    });
}

Kernel training_kernel_for(const ActivationGradient& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        return through_activation<ScalarMath>(op.activation, call.input(1).at(channel, y, x),
                                              call.input(0).at(channel, y, x));
    });
}

Kernel training_kernel_for(const ChannelNormGradient& op, const Operands& /*operands*/) {
    return {"plain", [op](const Call& call) {
                const ConstView delta = call.input(0);
                const ConstView output = call.input(2);
                for_pixels(delta.shape, [&](int y, int x) {
                    float sum = 0;
                    for (int c = 0; c < delta.shape.channels; ++c) sum += output.at(c, y, x) * delta.at(c, y, x);
                    for (int c = 0; c < delta.shape.channels; ++c) {
                        float slope = output.at(c, y, x);  // of the numerator, over the denominator
                        if (op.of_relu && slope > 0) slope /= call.input(1).at(c, y, x);
                        call.output.floats().at(c, y, x) = slope * (delta.at(c, y, x) - sum);
                    }
                });
            }};
}

/// With n the normalised input: (delta - its mean - n * the mean of delta * n) / deviation
Kernel training_kernel_for(const LayerNormGradient& op, const Operands& /*operands*/) {
    return {"plain", [op](const Call& call) {
                const ConstView delta = call.input(0);
                const ConstView input = call.input(1);
                const View output = call.output.floats();
                const int channels = delta.shape.channels;
                for_pixels(delta.shape, [&](int y, int x) {
                    const PixelMoments moments =
                        moments_of(channels, op.epsilon, [&](int c) { return input.at(c, y, x); });
                    double plain = 0;
                    double weighted = 0;
                    for (int c = 0; c < channels; ++c) {
                        plain += delta.at(c, y, x);
                        weighted += delta.at(c, y, x) * moments.normalised(input.at(c, y, x));
                    }
                    for (int c = 0; c < channels; ++c) {
                        const double shared = (plain + weighted * moments.normalised(input.at(c, y, x))) / channels;
                        output.at(c, y, x) = static_cast<float>(delta.at(c, y, x) - shared) * moments.inverse_deviation;
                    }
                });
            }};
}

Kernel training_kernel_for(const AttentionGradient& op, const Operands& operands) {
    return plain_attention_kernel(op, operands.output.shape);
}

Kernel training_kernel_for(const ResizeGradient& op, const Operands& /*operands*/) {
    return {"plain", [op](const Call& call) {
                const ConstView delta = call.input(0);
                const View output = call.output.floats();
                clear(output);
                for_pixels(delta.shape, [&](int y, int x) {
                    const auto give = [&](int row, int column, float share) {
                        for (int c = 0; share > 0 && c < op.shape.channels; ++c)
                            output.at(c, row, column) += share * delta.at(c, y, x);
                    };
                    const auto [top, bottom, down] = op.resize.row(y, op.shape.size());
                    const auto [left, right, across] = op.resize.column(x, op.shape.size());
                    give(top, left, (1 - down) * (1 - across));
                    give(top, right, (1 - down) * across);
                    give(bottom, left, down * (1 - across));
                    give(bottom, right, down * across);
                });
            }};
}

void unpool(const PoolGradient& op, ConstView delta, ConstView input, View output) {
    for_pixels(delta.shape, [&](int y, int x) {
        const Range rows = op.window.y.reach({y, y + 1}, input.shape.height);
        const Range columns = op.window.x.reach({x, x + 1}, input.shape.width);
        const float share = delta.at(0, y, x) / static_cast<float>(rows.size() * columns.size());
        std::pair winner{rows.begin, columns.begin};
        for_pixels(rows, columns, [&](int row, int column) {
            if (!op.of_max) output.at(0, row, column) += share;
            if (input.at(0, row, column) > input.at(0, winner.first, winner.second)) winner = {row, column};
        });
        if (op.of_max) output.at(0, winner.first, winner.second) += delta.at(0, y, x);
    });
}

Kernel training_kernel_for(const PoolGradient& op, const Operands& /*operands*/) {
    return {"plain", [op](const Call& call) {
                clear(call.output.floats());
                for (int c = 0; c < call.output.shape.channels; ++c) {
                    unpool(op, call.input(0).channels(c, 1), call.input(1).channels(c, 1),
                           call.output.floats().channels(c, 1));
                }
            }};
}

Kernel training_kernel_for(const Reduce& op, const Operands& operands) {
    const Shape whole = operands.inputs[0].shape;
    return element_by_element([op, whole](const Call& call, int channel, int y, int x) {
        const auto along = [](int index, int kept, int all) {
            return kept == 1 ? Range{0, all} : Range{index, index + 1};
        };
        const Range channels = along(channel, op.shape.channels, whole.channels);
        double sum = 0;
        for_pixels(along(y, op.shape.height, whole.height), along(x, op.shape.width, whole.width),
                   [&](int row, int column) {
                       for (int c = channels.begin; c < channels.end; ++c) {
                           sum += call.input(0).at(c, row, column) *
                                  (call.inputs.size() > 1 ? call.input(1).at(c, row, column) : 1);
                       }
                   });
        return static_cast<float>(sum);
    });
}

Kernel training_kernel_for(const Broadcast& /*op*/, const Operands& /*operands*/) {
    return element_by_element([](const Call& call, int channel, int, int) { return call.input(0).at(channel, 0, 0); });
}

Kernel training_kernel_for(const DepthToSpace& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        const int phase = y % op.rows * op.columns + x % op.columns;
        return call.input(0).at(phase * op.shape.channels + channel, y / op.rows, x / op.columns);
    });
}

/// One image's part of a LocalGradient, for one channel of the input.
void local_gradient(const LocalGradient& op, const Call& call, int image, int channel) {
    const Batch& batch = *call.batch;
    const ConstView delta = batch.of(image, call.inputs[0]).floats();
    const ConstView input = batch.of(image, call.inputs[1]).floats();
    const View output = batch.of(image, call.output).floats();
    const std::span<const float> weights = batch.store.array(op.weights);
    const std::span<float> gradient = batch.store.gradient(op.weights);
    const Slide& down = op.window.y;
    const Slide& across = op.window.x;
    clear(output.channels(channel, 1));
    for_pixels(delta.shape, [&](int y, int x) {
        for (int filter = 0; filter < delta.shape.channels; ++filter) {
            const int64_t row = (int64_t{y} * delta.shape.width + x) * delta.shape.channels + filter;
            const int64_t first = (row * input.shape.channels + channel) * op.window.taps();
            for_pixels(down.reach({y, y + 1}, input.shape.height), across.reach({x, x + 1}, input.shape.width),
                       [&](int at_y, int at_x) {
                           const int64_t weight = first + (at_y - down.start(y)) * across.taps + at_x - across.start(x);
                           gradient[weight] += delta.at(filter, y, x) * input.at(channel, at_y, at_x);
                           output.at(channel, at_y, at_x) += delta.at(filter, y, x) * weights[weight];
                       });
        }
    });
}

Kernel training_kernel_for(const LocalGradient& op, const Operands& /*operands*/) {
    const auto run = [op](const Call& call) {
        call.thread_pool.for_each(call.output.shape.channels, [&](int channel, int /*worker*/) {
            for (int image = 0; image < call.batch->images; ++image) local_gradient(op, call, image, channel);
        });
    };
    return {.name = "plain", .run = run, .spans_batch = true};
}

Kernel training_kernel_for(const ArrayGradient& op, const Operands& /*operands*/) {
    const auto run = [op](const Call& call) {
        const Shape shape = call.inputs[0].shape;
        const View gradient = View::nchw(call.batch->store.gradient(op.array).data(), shape);
        for (int image = 0; image < call.batch->images; ++image) {
            const ConstView delta = call.batch->of(image, call.inputs[0]).floats();
            for_pixels(shape, [&](int y, int x) {
                for (int c = 0; c < shape.channels; ++c) gradient.at(c, y, x) += delta.at(c, y, x);
            });
        }
    };
    return {.name = "array gradient", .run = run, .spans_batch = true};
}

Kernel training_kernel_for(const WeightGradient& /*op*/, const Operands& /*operands*/) {
    throw Error("each backend brings its own convolutions");
}

// The six steps of batch norm. The two that span the batch serve every host backend.

using Statistic = BatchStatistics::Row;

template <class Term>
double sum_over(Shape shape, const Term& term) {
    double sum = 0;
    for_pixels(shape, [&](int y, int x) { sum += term(y, x); });
    return sum;
}

/// Both kinds of table start with the factor and the offset.
float normalised(float input, ConstView table, int channel) {
    return table.at(channel, Statistic::factor, 0) * input + table.at(channel, Statistic::offset, 0);
}

/// For the inputs (delta, x, table).
float delta_before(Activation activation, const Call& call, int channel, int y, int x) {
    return through_activation<ScalarMath>(activation,
                                          normalised(call.input(1).at(channel, y, x), call.input(2), channel),
                                          call.input(0).at(channel, y, x));
}

/// The sum over the images of `term(one row of the first input)`.
template <class Term>
double sum_of_row(const Call& call, int channel, int row, const Term& term) {
    double sum = 0;
    for (int image = 0; image < call.batch->images; ++image) {
        sum += term(call.batch->of(image, call.inputs[0]).floats().at(channel, row, 0));
    }
    return sum;
}

double sum_of_row(const Call& call, int channel, int row) {
    return sum_of_row(call, channel, row, [](float value) { return value; });
}

/// A kernel that gives every image the table whose column for a channel is `column(call, channel)`.
template <class Column>
Kernel table_kernel(const char* name, Column column) {
    const auto run = [column](const Call& call) {
        for (int channel = 0; channel < call.output.shape.channels; ++channel) {
            int row = 0;
            for (const double value : column(call, channel))
                call.output.floats().at(channel, row++, 0) = static_cast<float>(value);
        }
        for (int image = 1; image < call.batch->images; ++image)
            copy(call.output.floats(), call.batch->of(image, call.output).floats());
    };
    return {.name = name, .run = run, .spans_batch = true};
}

Kernel training_kernel_for(const Moments& /*op*/, const Operands& /*operands*/) {
    return element_by_element([](const Call& call, int channel, int row, int /*column*/) {
        const ConstView in = call.input(0);
        const auto pixels = static_cast<double>(in.shape.pixels());
        const double mean = sum_over(in.shape, [&](int y, int x) { return in.at(channel, y, x); }) / pixels;
        const auto square = [&](int y, int x) { return std::pow(in.at(channel, y, x) - mean, 2); };
        return static_cast<float>(row == Moments::mean ? mean : sum_over(in.shape, square) / pixels);
    });
}

Kernel training_kernel_for(const BatchStatistics& op, const Operands& /*operands*/) {
    return table_kernel("batch statistics", [op](const Call& call, int channel) {
        const Batch& batch = *call.batch;
        const double mean = sum_of_row(call, channel, Moments::mean) / batch.images;
        const double between =
            sum_of_row(call, channel, Moments::mean, [&](float own) { return (own - mean) * (own - mean); });
        const double variance = (sum_of_row(call, channel, Moments::variance) + between) / batch.images;

        const auto roll = [&](ParameterId id, double now) {
            float& rolling = batch.store.array(id)[channel];
            rolling = static_cast<float>(rolling + batch.rolling_share * (now - rolling));
        };
        const auto count = static_cast<double>(op.pixels * batch.images);
        roll(op.norm.mean, mean);
        roll(op.norm.variance, variance * count / std::max(count - 1, 1.0));

        const double inverse_deviation = 1 / std::sqrt(variance + BatchNorm::epsilon);
        const double factor = batch.store.array(op.norm.scale)[channel] * inverse_deviation;
        return std::array{factor, batch.store.array(op.norm.bias)[channel] - factor * mean, mean, inverse_deviation};
    });
}

Kernel training_kernel_for(const Normalise& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        return activate<ScalarMath>(op.activation, normalised(call.input(0).at(channel, y, x), call.input(1), channel));
    });
}

Kernel training_kernel_for(const NormSums& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int row, int /*column*/) {
        const float mean = call.input(2).at(channel, Statistic::mean, 0);
        return static_cast<float>(sum_over(call.inputs[0].shape, [&](int y, int x) {
            const float weight = row == NormSums::plain ? 1 : call.input(1).at(channel, y, x) - mean;
            return weight * delta_before(op.activation, call, channel, y, x);
        }));
    });
}

Kernel training_kernel_for(const NormTerms& op, const Operands& /*operands*/) {
    return table_kernel("norm terms", [op](const Call& call, int channel) {
        const auto statistic = [&](Statistic row) -> double { return call.input(1).at(channel, row, 0); };
        const double at_bias = sum_of_row(call, channel, NormSums::plain);
        const double at_scale = sum_of_row(call, channel, NormSums::weighted) * statistic(Statistic::inverse_deviation);
        call.batch->store.gradient(op.norm.bias)[channel] += static_cast<float>(at_bias);
        call.batch->store.gradient(op.norm.scale)[channel] += static_cast<float>(at_scale);

        // Each input also moves the mean and the variance, and through them all outputs.
        const double factor = statistic(Statistic::factor);
        const double each = -factor / static_cast<double>(op.pixels * call.batch->images);
        const double per_input = each * at_scale * statistic(Statistic::inverse_deviation);
        return std::array{factor, statistic(Statistic::offset), per_input,
                          each * at_bias - per_input * statistic(Statistic::mean)};
    });
}

Kernel training_kernel_for(const NormGradient& op, const Operands& /*operands*/) {
    return element_by_element([op](const Call& call, int channel, int y, int x) {
        const auto term = [&](NormTerms::Row row) { return call.input(2).at(channel, row, 0); };
        return term(NormTerms::factor) * delta_before(op.activation, call, channel, y, x) +
               term(NormTerms::per_input) * call.input(1).at(channel, y, x) + term(NormTerms::constant);
    });
}

}  // namespace

Kernel plain_training_kernel(const TrainingOp& op, const Operands& operands) {
    return std::visit([&](const auto& kind) { return training_kernel_for(kind, operands); }, op);
}

}  // namespace dusknet
