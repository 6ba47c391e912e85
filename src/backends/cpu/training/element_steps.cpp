#include "backends/cpu/training/kernels.h"

#include <algorithm>

#include "backends/cpu/attention.h"
#include "backends/cpu/pixels.h"
#include "backends/cpu/training_microkernels.h"

// Threads that share an image split its channels, so that no sum depends on how many there are.

namespace dusknet::cpu {
namespace {

/// Some of the channels of a call's tensors.
struct Share {
    const Call& call;
    Range channels;
    float* scratch;

    Pixels<const float> input(size_t index) const { return pixels_of(call.input(index), 0, channels.begin); }
    Pixels<float> output() const { return pixels_of(call.output.floats(), 0, channels.begin); }

    TableJob job(Activation activation = Activation::linear) const {
        return {.output = output(),
                .pixels = static_cast<int>(call.inputs[0].shape.pixels()),
                .channels = channels.size(),
                .activation = activation};
    }

    /// For the inputs (delta, x) and perhaps a table.
    TableJob backward_job(Activation activation = Activation::linear) const {
        TableJob result = job(activation);
        result.delta = input(0);
        result.input = input(1);
        result.table = input(call.inputs.size() - 1);
        return result;
    }

    /// Runs a summing microkernel, and makes its sums the output.
    void sum(void (&microkernel)(const TableJob&), TableJob whole) const {
        constexpr int longest_run = 1024;  // a float sum rounds more the longer it gets
        const int rows = call.output.shape.height;
        const ptrdiff_t stride = round_up(channels.size(), cache_line_floats);
        for (int row = 0; row < rows; ++row) std::fill_n(output().data + row * output().stride, channels.size(), 0.0F);
        for (int first = 0; first < whole.pixels; first += longest_run) {
            TableJob run = whole;
            if (run.delta.data != nullptr) run.delta.data += first * run.delta.stride;
            run.input.data += first * run.input.stride;
            run.pixels = std::min(longest_run, whole.pixels - first);
            run.output = {scratch, stride};
            std::fill_n(scratch, rows * stride, 0.0F);
            microkernel(run);
            for (int row = 0; row < rows; ++row) {
                float* const total = output().data + row * output().stride;
                for (int c = 0; c < channels.size(); ++c) total[c] += scratch[row * stride + c];
            }
        }
    }
};

class ElementStepMaker {
public:
    ElementStepMaker(const Operands& operands, const Machine& machine) : operands_(operands), machine_(machine) {}

    std::optional<Kernel> operator()(const Moments& /*op*/) const {
        return over_channels("moments", [steps = steps_](const Share& share) {
            // Measured from one of the values, the squares do not drown the variance in a large mean.
            const Shape shape = share.call.inputs[0].shape;
            TableJob job = share.job();
            job.input = share.input(0);
            job.table = {share.call.input(0).pixel(shape.height / 2, shape.width / 2) + share.channels.begin};
            share.sum(steps->sum_deviations, job);
            float* const means = share.output().data;
            float* const variances = means + share.output().stride;
            const float each = 1 / static_cast<float>(job.pixels);
            for (int c = 0; c < job.channels; ++c) {
                const float shift = means[c] * each;
                variances[c] = std::max(variances[c] * each - shift * shift, 0.0F);
                means[c] = job.table.data[c] + shift;
            }
        });
    }

    std::optional<Kernel> operator()(const Normalise& op) const {
        return over_channels("normalise", [op, steps = steps_](const Share& share) {
            TableJob job = share.job(op.activation);
            job.input = share.input(0);
            job.table = share.input(1);
            steps->normalise(job);
        });
    }

    std::optional<Kernel> operator()(const NormSums& op) const {
        return over_channels("norm sums", [op, steps = steps_](const Share& share) {
            share.sum(steps->norm_sums, share.backward_job(op.activation));
        });
    }

    std::optional<Kernel> operator()(const NormGradient& op) const {
        return over_channels("norm gradient", [op, steps = steps_](const Share& share) {
            steps->norm_gradient(share.backward_job(op.activation));
        });
    }

    std::optional<Kernel> operator()(const ActivationGradient& op) const {
        return over_channels("activation gradient", [op, steps = steps_](const Share& share) {
            steps->activation_gradient(share.backward_job(op.activation));
        });
    }

    std::optional<Kernel> operator()(const Dropout& op) const {
        return over_channels("dropout", [op, steps = steps_](const Share& share) {
            const Batch& batch = *share.call.batch;
            steps->drop({share.input(0), share.output(), share.job().pixels, share.channels.size()},
                        {op.share, batch.ends.seed, op.mask, batch.image}, share.channels.begin,
                        share.call.output.shape.channels);
        });
    }

    std::optional<Kernel> operator()(const Reduce& op) const {
        if (op.shape != Shape{operands_.inputs[0].shape.channels, 1, 1}) return std::nullopt;
        return over_channels("reduce", [kernels = kernels_, steps = steps_](const Share& share) {
            if (share.call.inputs.size() > 1) return share.sum(steps->sum_products, share.backward_job());
            kernels->sum_pixels({share.input(0), share.output().data, share.job().pixels, share.channels.size()});
        });
    }

    std::optional<Kernel> operator()(const Broadcast& op) const {
        return over_channels("spread", [op, kernels = kernels_](const Share& share) {
            kernels->copy(
                {{share.input(0).data, 0}, share.output(), static_cast<int>(op.shape.pixels()), share.channels.size()});
        });
    }

    std::optional<Kernel> operator()(const DepthToSpace& op) const {
        return over_channels("depth to space", [op, kernels = kernels_](const Share& share) {
            const ConstView input = share.call.input(0);
            const View output = share.call.output.floats();
            for (int y = 0; y < op.shape.height; ++y) {
                for (int x = 0; x < std::min(op.columns, op.shape.width); ++x) {
                    const int first = (y % op.rows * op.columns + x) * op.shape.channels + share.channels.begin;
                    kernels->copy({{input.pixel(y / op.rows, 0) + first, input.pixel_stride},
                                   {output.pixel(y, x) + share.channels.begin, op.columns * output.pixel_stride},
                                   divide_up(op.shape.width - x, op.columns),
                                   share.channels.size()});
                }
            }
        });
    }

    std::optional<Kernel> operator()(const PoolGradient& op) const {
        if (!op.of_max) return std::nullopt;
        return over_channels("unpool", [window = op.window, kernels = kernels_, steps = steps_](const Share& share) {
            const ConstView delta = share.call.input(0);
            const ConstView input = share.call.input(1);
            const auto row = [&](const auto& view, int y) {
                return pixels_of(view, y * view.shape.width, share.channels.begin);
            };
            // Rows are cleared just before the first window reaches them, while they can stay in the cache.
            std::fill_n(share.scratch, share.channels.size(), 0.0F);
            for (int y = 0, cleared = 0; y < delta.shape.height; ++y) {
                const Range rows = window.y.reach({y, y + 1}, input.shape.height);
                const int needed = y + 1 < delta.shape.height ? rows.end : input.shape.height;
                kernels->copy({{share.scratch, 0},
                               row(share.call.output.floats(), cleared),
                               (needed - cleared) * input.shape.width,
                               share.channels.size()});
                cleared = needed;
                steps->unpool({.row = pool_row(window.x, input.shape.width, rows.size(), share.channels.size()),
                               .input = row(input, rows.begin),
                               .delta = row(delta, y),
                               .sums = row(share.call.output.floats(), rows.begin)});
            }
        });
    }

    std::optional<Kernel> operator()(const AttentionGradient& op) const {
        return attention_kernel(op, operands_.output.shape, machine_);
    }

    template <class RareOp>
    std::optional<Kernel> operator()(const RareOp& /*op*/) const {
        return std::nullopt;
    }

private:
    template <class Body>
    Kernel over_channels(const char* name, Body body) const {
        const int lines = divide_up(channels_, cache_line_floats);
        const auto floats = static_cast<double>(operands_.inputs[0].shape.count() + operands_.output.shape.count());
        const int tasks =
            std::min({lines, machine_.threads, machine_.tasks_for(floats * Machine::level2_cycles_per_float)});
        const auto run = [=, channels = channels_](const Call& call) {
            call.thread_pool.for_each(tasks, [&](int task, int worker) {
                const auto [begin, end] = share_of(lines, tasks, task);
                body(Share{call,
                           {begin * cache_line_floats, std::min(end * cache_line_floats, channels)},
                           call.scratch(worker)});
            });
        };
        return {.name = name, .run = run, .worker_scratch_size = size_t{2} * lines * cache_line_floats};
    }

    const Operands& operands_;
    const Machine& machine_;
    int channels_ = operands_.output.shape.channels;
    VectorUnit unit_ = machine_.unit_for(channels_);
    const Microkernels* kernels_ = unit_.kernels;
    const TrainingMicrokernels* steps_ = &unit_.training();
};

}  // namespace

std::optional<Kernel> element_step_kernel(const TrainingOp& op, const Operands& operands, const Machine& machine) {
    return std::visit(ElementStepMaker(operands, machine), op);
}

}  // namespace dusknet::cpu
