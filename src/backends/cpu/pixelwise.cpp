#include "backends/cpu/pixelwise.h"

#include <algorithm>
#include <string>
#include <utility>

#include "backends/cpu/attention.h"
#include "backends/cpu/permutation.h"
#include "backends/cpu/pixels.h"
#include "backends/plain/kernels.h"

namespace dusknet::cpu {
namespace {

/// Row `row` of the part of `whole` that lies on the op's lattice.
template <class SliceOrPad>
Pixels<std::byte> on_lattice(const SliceOrPad& op, const TensorView& whole, int row) {
    return {whole.pixel(op.y.first + row * op.y.step, op.x.first) + op.channel.first * whole.channel_stride,
            op.x.step * whole.pixel_stride};
}

/// Only floats may have a step between their channels.
void copy_channels(const VectorUnit& unit, const CopyJob& job, int input_step, int output_step) {
    if (input_step == 1 && output_step == 1) return unit.kernels->copy(job);
    unit.floats->copy_spaced({{reinterpret_cast<const float*>(job.input.data), job.input.stride / word_bytes},
                              {reinterpret_cast<float*>(job.output.data), job.output.stride / word_bytes},
                              job.pixels,
                              job.channels},
                             input_step, output_step);
}

/// For row `y` of the output.
PoolJob pool_job(const Call& call, const Window& window, int y) {
    const Shape input = call.inputs[0].shape;
    const Range rows = window.y.reach({y, y + 1}, input.height);
    return {pool_row(window.x, input.width, rows.size(), input.channels),
            pixels_of(call.inputs[0], rows.begin * input.width), pixels_of(call.output, y * call.output.shape.width)};
}

/// Tasks for a job that moves `floats` through the second-level cache, and has `most` parts.
int tasks_for(const Machine& machine, int64_t floats, int64_t most) {
    const int tasks = machine.tasks_for(static_cast<double>(floats) * Machine::level2_cycles_per_float);
    return static_cast<int>(std::min<int64_t>(tasks, most));
}

/// Cuts `count` pixels or rows into tasks, which call `body(call, some of them, worker)`.
template <class Body>
Kernel shared_out(std::string name, int count, int tasks, Body body) {
    return {std::move(name), [=](const Call& call) {
                call.thread_pool.for_each(
                    tasks, [&](int task, int worker) { body(call, share_of(count, tasks, task), worker); });
            }};
}

/// Makes the kernel of one node. `std::visit` picks the overload.
/// Only the ops that move values, and the mean, may have tensors of bytes.
class PixelwiseMaker {
public:
    PixelwiseMaker(const Operands& operands, const Machine& machine) : operands_(operands), machine_(machine) {}

    std::optional<Kernel> operator()(const Activate& op) const {
        return over_pixels("activate", [op, kernels = floats_](const Call& call, Range pixels) {
            kernels->activate(job_for(call, pixels), op.activation);
        });
    }

    std::optional<Kernel> operator()(const Quantize& op) const {
        const FloatMicrokernels* widest = machine_.units.front().floats;
        return over_pixels("round", [op, widest](const Call& call, Range pixels) {
            widest->round_to_grid(job_for(call, pixels), op.qparams);
        });
    }

    std::optional<Kernel> operator()(const FusedAdd& op) const {
        return over_pixels("add", [op, kernels = floats_](const Call& call, Range pixels) {
            PixelwiseJob job = job_for(call, pixels);
            job.other = pixels_of(call.input(1), pixels.begin);
            kernels->add(job);
            job.input = {job.output.data, job.output.stride};
            if (op.activation != Activation::linear) kernels->activate(job, op.activation);
        });
    }

    std::optional<Kernel> operator()(const Multiply& /*op*/) const {
        const Shape other = operands_.inputs[1].shape;
        const auto multiply = [kernel =
                                   other.channels == shape_.channels ? &floats_->multiply : &floats_->multiply_pixels](
                                  const Call& call, Range pixels, const float* factors, bool repeats) {
            PixelwiseJob job = job_for(call, pixels);
            job.other = {factors, repeats ? 0 : call.input(1).pixel_stride};
            kernel(job);
        };
        if (other.pixels() == 1 || other.size() == shape_.size()) {
            return over_pixels("multiply", [=, repeats = other.pixels() == 1](const Call& call, Range pixels) {
                multiply(call, pixels, pixels_of(call.input(1), repeats ? 0 : pixels.begin).data, repeats);
            });
        }
        return over_rows("multiply", [=, width = shape_.width](const Call& call, int y) {
            multiply(call, {y * width, (y + 1) * width}, call.input(1).pixel(std::min(y, other.height - 1), 0),
                     other.width == 1);
        });
    }

    std::optional<Kernel> operator()(const BatchNorm& op) const {
        return with_table("scale", op, [kernels = floats_](const PixelwiseJob& job, const float* table) {
            kernels->scale_channels(job, table);
        });
    }

    std::optional<Kernel> operator()(const Prelu& op) const {
        return with_table("prelu", op, [kernels = floats_](const PixelwiseJob& job, const float* table) {
            kernels->prelu(job, table);
        });
    }

    std::optional<Kernel> operator()(const LayerNorm& op) const {
        return with_table("layer norm", op, [op, kernels = floats_](const PixelwiseJob& job, const float* table) {
            kernels->layer_norm(job, table, op.epsilon);
        });
    }

    std::optional<Kernel> operator()(const Attention& op) const { return attention_kernel(op, shape_, machine_); }

    std::optional<Kernel> operator()(const Permute& op) const {
        const auto loops = Permutation::of(op, operands_.inputs[0].floats(), operands_.output.floats(), machine_);
        if (!loops) return std::nullopt;
        return shared_out(loops->name(), loops->rows(), tasks_for(machine_, 3 * shape_.count(), loops->rows()),
                          [loops = *loops](const Call& call, Range rows, int /*worker*/) {
                              for (int row = rows.begin; row < rows.end; ++row)
                                  loops.move_row(row, call.input(0).data, call.output.floats().data);
                          });
    }

    std::optional<Kernel> operator()(const Concat& /*op*/) const {
        return over_pixels("copy", [kernels = kernels_](const Call& call, Range pixels) {
            int channel = 0;
            for (const TensorView& part : call.inputs) {
                const CopyJob job{pixels_of(part, pixels.begin), pixels_of(call.output, pixels.begin, channel),
                                  pixels.size(), part.shape.channels};
                const bool written_in_place = job.input.data == job.output.data;
                if (!written_in_place) kernels->copy(job);
                channel += part.shape.channels;
            }
        });
    }

    std::optional<Kernel> operator()(const Upsample& op) const {
        return over_rows("upsample", [op, kernels = kernels_](const Call& call, int y) {
            const TensorView& input = call.inputs[0];
            for (int phase = 0; phase < op.factor; ++phase) {
                kernels->copy({{input.pixel(y / op.factor, 0), input.pixel_stride},
                               {call.output.pixel(y, phase), op.factor * call.output.pixel_stride},
                               input.shape.width,
                               input.shape.channels});
            }
        });
    }

    std::optional<Kernel> operator()(const Resize& op) const {
        const Size input = operands_.inputs[0].shape.size();
        std::vector<ResizeTaps> columns(op.size.width);
        for (int x = 0; x < op.size.width; ++x) columns[x] = op.column(x, input);
        return over_rows("resize", [=, kernels = floats_, words = words_.channels](const Call& call, int y) {
            const auto row = [](const TensorView& view, int index) {
                return Pixels<float>{reinterpret_cast<float*>(view.pixel(index, 0)), view.pixel_stride / word_bytes};
            };
            const auto [top, bottom, fraction] = op.row(y, input);
            const Pixels<float> upper = row(call.inputs[0], top);
            kernels->resize({{upper.data, upper.stride},
                             row(call.inputs[0], bottom).data,
                             fraction,
                             op.mode == Resize::Mode::bilinear,
                             columns.data(),
                             row(call.output, y),
                             op.size.width,
                             words});
        });
    }

    std::optional<Kernel> operator()(const Slice& op) const {
        return over_rows("copy", [op, unit = unit_](const Call& call, int y) {
            copy_channels(unit,
                          {on_lattice(op, call.inputs[0], y), pixels_of(call.output, y * op.shape.width),
                           op.shape.width, op.shape.channels},
                          op.channel.step, 1);
        });
    }

    std::optional<Kernel> operator()(const Pad& op) const {
        return over_rows("copy", [op, unit = unit_](const Call& call, int y) {
            const TensorView& input = call.inputs[0];
            const int row = (y - op.y.first) / op.y.step;
            const bool has_input = y >= op.y.first && op.y.first + row * op.y.step == y && row < input.shape.height;
            const bool fills_pixels = has_input && op.x.step == 1 && input.shape.channels == op.shape.channels;
            const Range filled{op.x.first, op.x.first + (fills_pixels ? input.shape.width : 0)};
            for (int x = 0; x < op.shape.width; ++x) {
                if (!filled.contains(x)) std::fill_n(call.output.floats().pixel(y, x), op.shape.channels, 0.0F);
            }
            if (!has_input) return;
            copy_channels(unit,
                          {pixels_of(input, row * input.shape.width), on_lattice(op, call.output, row),
                           input.shape.width, input.shape.channels},
                          1, op.channel.step);
        });
    }

    std::optional<Kernel> operator()(const Affine& op) const {
        const ConstView source = operands_.inputs[0].floats();
        if (source.channel_stride == 1) {
            return over_pixels("affine", [op, kernels = floats_](const Call& call, Range pixels) {
                kernels->affine(job_for(call, pixels), op.factor, op.offset);
            });
        }
        const bool planar_rgb = source.shape.channels == 3 && source.pixel_stride == 1;
        if (!planar_rgb || operands_.output.floats().pixel_stride != 3) return std::nullopt;
        return over_pixels("interleave", [op, kernels = machine_.units.front().floats](const Call& call, Range pixels) {
            const ConstView input = call.input(0);
            kernels->rgb_to_nhwc(input.data + pixels.begin, input.channel_stride, pixels.size(), op.factor, op.offset,
                                 pixels_of(call.output.floats(), pixels.begin).data);
        });
    }

    std::optional<Kernel> operator()(const Pool& op) const {
        if (op.kind == Pool::Kind::max) return max_pool(op.window);
        if (op.window == Window::covering(operands_.inputs[0].shape)) return global_mean();
        const auto run = [window = op.window, kernels = floats_](const Call& call, Range rows, int /*worker*/) {
            for (int y = rows.begin; y < rows.end; ++y) kernels->mean_pool(pool_job(call, window, y));
        };
        return shared_out("mean", shape_.height, row_tasks(op.window.taps()), run);
    }

    template <class RareOp>
    std::optional<Kernel> operator()(const RareOp& /*op*/) const {
        return std::nullopt;
    }

private:
    static PixelwiseJob job_for(const Call& call, Range pixels) {
        return {pixels_of(call.input(0), pixels.begin), pixels_of(call.output.floats(), pixels.begin), pixels.size(),
                call.output.shape.channels};
    }

    template <class Body>
    Kernel over_pixels(std::string name, Body body) const {
        return kernel_over_pixels(std::move(name), words_, machine_,
                                  [body](const Call& call, Range pixels, int /*worker*/) { body(call, pixels); });
    }

    /// `body(job, table)` gets what `fold` gives for the op.
    template <class Kind, class Body>
    Kernel with_table(std::string name, const Kind& op, Body body) const {
        const auto run = [body](const Call& call, Range pixels) {
            body(job_for(call, pixels), call.weights_as<float>());
        };
        return with_channel_table(over_pixels(std::move(name), run), op, shape_.channels);
    }

    int row_tasks(int reads_per_output) const {
        return tasks_for(machine_, (2 + reads_per_output) * words_.count(), shape_.height);
    }

    template <class Body>
    Kernel over_rows(std::string name, Body body) const {
        return shared_out(std::move(name), shape_.height, row_tasks(1),
                          [body](const Call& call, Range rows, int /*worker*/) {
                              for (int y = rows.begin; y < rows.end; ++y) body(call, y);
                          });
    }

    Kernel max_pool(const Window& window) const {
        // Windows that overlap much share the maxima of their columns.
        const bool by_columns = window.x.taps > 3 * window.x.stride && shape_.width > 1;
        const int reads = by_columns ? window.y.taps * window.x.stride + window.x.taps : window.taps();
        const Shape input = operands_.inputs[0].shape;
        const auto run = [=, kernels = kernels_, words = words_.channels](const Call& call, Range output_rows,
                                                                          int worker) {
            for (int y = output_rows.begin; y < output_rows.end; ++y) {
                PoolJob job = pool_job(call, window, y);
                if (by_columns) {
                    const Pixels<Word> columns{call.scratch<Word>(worker), words};
                    kernels->max_pool({pool_row({}, input.width, job.row.rows, input.channels), job.input, columns});
                    job.input = columns;
                    job.row.rows = 1;
                }
                kernels->max_pool(job);
            }
        };
        Kernel kernel = shared_out("maxpool", shape_.height, row_tasks(reads), run);
        if (by_columns) kernel.worker_scratch_size = size_t{1} * input.width * words_.channels;
        return kernel;
    }

    /// Each band has its own partial sum, so the result does not depend on who took which band.
    Kernel global_mean() const {
        const Shape input = operands_.inputs[0].shape;
        const QuantParams qparams = operands_.inputs[0].byte_qparams().value_or(QuantParams{});
        const Microkernels* reader = machine_.unit_for(input.channels, operands_.inputs[0].element).kernels;
        const int pixels = static_cast<int>(input.pixels());
        constexpr int longest_band = 512;  // keeps both sums short, and so their rounding small
        const int bands = std::max(tasks_for(machine_, input.count(), pixels), divide_up(pixels, longest_band));
        const ptrdiff_t stride = round_up(input.channels, cache_line_floats);
        const auto run = [=, kernels = kernels_](const Call& call) {
            call.thread_pool.for_each(bands, [&](int band, int /*worker*/) {
                const Range run_of_pixels = share_of(pixels, bands, band);
                reader->sum_pixels({pixels_of(call.inputs[0], run_of_pixels.begin), call.shared_scratch + band * stride,
                                    run_of_pixels.size(), input.channels, qparams.scale, qparams.zero_point});
            });
            kernels->sum_pixels({{call.shared_scratch, stride},
                                 call.output.floats().data,
                                 bands,
                                 input.channels,
                                 1 / static_cast<float>(pixels)});
        };
        return {.name = "mean", .run = run, .shared_scratch_size = static_cast<size_t>(bands * stride)};
    }

    const Operands& operands_;
    const Machine& machine_;
    Shape shape_ = operands_.output.shape;
    Shape words_{words_of_pixel(operands_.output), shape_.height, shape_.width};
    const VectorUnit& unit_ = machine_.unit_for(words_.channels, operands_.output.element);
    const Microkernels* kernels_ = unit_.kernels;
    const FloatMicrokernels* floats_ = unit_.floats;
};

}  // namespace

Kernel kernel_over_pixels(std::string name, Shape shape, const Machine& machine,
                          const std::function<void(const Call&, Range, int)>& body) {
    const int pixels = static_cast<int>(shape.pixels());
    return shared_out(std::move(name), pixels, tasks_for(machine, 3 * shape.count(), pixels), body);
}

std::optional<Kernel> pixelwise_kernel(const Op& op, const Operands& operands, const Machine& machine) {
    return std::visit(PixelwiseMaker(operands, machine), op);
}

}  // namespace dusknet::cpu
