#include <algorithm>
#include <map>
#include <vector>

#include "backends/cuda/box_finder.h"
#include "backends/cuda/program.h"
#include "core/random.h"
#include "core/stopwatch.h"
#include "image/placement.h"

namespace dusknet::cuda {
namespace {

/// A value of the arena as planar floats, on the device and on the host.
class StagingBuffer {
public:
    StagingBuffer(const Device& device, const DeviceView& value)
        : value_(value),
          planar_(DeviceView::planar(nullptr, false, value.images, value.shape)),
          on_device_(device.allocate(planar_.bytes())),
          on_host_(device.allocate_pinned(planar_.bytes())) {
        planar_.data = on_device_.get();
        std::fill_n(on_host_.get(), planar_.bytes(), std::byte{0});
    }

    View on_host(int slot) const {
        return View::nchw(reinterpret_cast<float*>(on_host_.get()) + slot * planar_.image_stride, planar_.shape);
    }

    void upload(Stream& stream) const {
        stream.copy(planar_.data, on_host_.get(), planar_.bytes());
        stream.fill(value_, Mapped{planar_});
    }

    void download(Stream& stream) const {
        stream.fill(planar_, Mapped{value_});
        stream.copy(on_host_.get(), planar_.data, planar_.bytes());
    }

private:
    DeviceView value_;
    DeviceView planar_;
    Memory on_device_;
    Memory on_host_;
};

DeviceRates peak_rates(const Device& device, Stream& stream, bool half) {
    constexpr int longest_side = 4096;
    constexpr double long_enough_ms = 1;
    constexpr int repeats = 3;
    Random random(0);
    for (int side = 256;; side *= 2) {
        // Zeros flip no bits, so a GPU would draw less power and keep a higher clock than on any network.
        std::vector<float> values(size_t{1} * side * side);
        std::ranges::generate(values, [&] { return random.uniform(-1, 1); });
        Initializers initializers(device, stream);
        const Matrices factor{initializers.add(values, {1, side, side}, half).data, side, 1};
        const size_t bytes = sizeof(float) * values.size();
        const Memory products = device.allocate(bytes);
        const MatrixProduct product{side, side, side, 1, half, factor, factor, {products.get(), side, 1}};
        const Work multiply = [&] { stream.multiply(product); };
        const double product_ms = time_ms(stream, multiply, repeats);
        if (product_ms < long_enough_ms && side < longest_side) continue;

        const Memory copied = device.allocate(bytes);
        const Work copy = [&] { stream.copy(copied.get(), products.get(), bytes); };
        return {2.0 * side * side * side / product_ms, 2.0 * bytes / time_ms(stream, copy, repeats)};
    }
}

/// Given tensors, a pass takes them up and brings its outputs down. Given images, bytes go up and only boxes come down,
/// with any output that is then asked for.
class DeviceRunner : public Runner {
public:
    explicit DeviceRunner(const DeviceProgram& program)
        : program_(program),
          arena_(program.device->allocate(program.arena.bytes())),
          scratch_(program.device->allocate(program.totals.scratch_bytes)),
          stream_(program.device->make_stream()),
          input_(*program.device, view(Graph::input)),
          boxes_(program, arena_.get(), *stream_) {
        for (const ValueId value : program.graph.outputs) outputs_.try_emplace(value, *program.device, view(value));
        for (const DeviceProgram::Entry& entry : program.entries) {
            steps_.emplace_back([&entry, context = program.context(entry.node, *stream_, arena_.get(),
                                                                   scratch_.get())] { entry.kernel.enqueue(context); });
        }
        downloaded_.reserve(outputs_.size());
        stream_->clear(arena_.get(), program.arena.bytes());
        pass_ = stream_->record(steps_, false);
    }

    View input(int slot) override {
        takes_tensors_ = true;
        return input_.on_host(slot);
    }

    void run(ThreadPool& /*thread_pool*/, std::span<double> /*step_ms*/) override {
        if (takes_tensors_) input_.upload(*stream_);
        pass_->replay();
        downloaded_.clear();
        if (takes_tensors_) {
            for (const auto& [value, buffer] : outputs_) download(value);
        }
        stream_->wait();
    }

    ConstView output(ValueId value, int slot) const override {
        if (std::ranges::count(downloaded_, value) == 0) {
            download(value);
            stream_->wait();
        }
        return outputs_.at(value).on_host(slot);
    }

    void time_steps(std::span<double> step_ms) override {
        if (!timed_pass_) timed_pass_ = stream_->record(steps_, true);
        timed_pass_->replay();
        stream_->wait();
        for (size_t step = 0; step < step_ms.size(); ++step) step_ms[step] = timed_pass_->step_ms(step);
    }

    void set_image(int slot, const ImageView& image, const Preprocessing& preprocessing,
                   ThreadPool& thread_pool) override {
        const DeviceView target = view(Graph::input).image(slot);
        const int channels = target.shape.channels;
        if (!image.is_plain(channels)) return set_image(slot, image.copy(channels), preprocessing, thread_pool);
        takes_tensors_ = false;
        const ImagePlacement placement = placement_of(image.size(), target.shape.size(), preprocessing);
        const std::span<const uint8_t> bytes(image.row(0), image.row_bytes() * image.size().height);
        if (bytes.size() > image_capacity_) {
            image_ = device().allocate(bytes.size());
            image_capacity_ = bytes.size();
        }
        stream_->copy(image_.get(), bytes.data(), bytes.size());
        stream_->fill(target, Resized{.pixels = reinterpret_cast<const uint8_t*>(image_.get()),
                                      .source = {image.channels(), image.size().height, image.size().width},
                                      .columns = placement.columns,
                                      .rows = placement.rows,
                                      .preprocessing = preprocessing});
        stream_->wait();
    }

    std::vector<Detection> find_boxes(const Graph& /*graph*/, int slot, float threshold, Scoring scoring) override {
        return boxes_.find(slot, threshold, scoring);
    }

    std::optional<Detection> find_best_box(const Graph& /*graph*/, int slot) override { return boxes_.find_best(slot); }

    std::optional<DeviceRates> measure_rates() override {
        return peak_rates(device(), *stream_, view(Graph::input).half);
    }

    std::optional<double> measure_joules(double duration_ms) override {
        const std::optional<double> before = device().joules();
        if (!before) return std::nullopt;
        int passes = 0;
        for (const Stopwatch stopwatch; passes == 0 || stopwatch.elapsed_ms() < duration_ms; ++passes) {
            pass_->replay();
            stream_->wait();
        }
        const std::optional<double> after = device().joules();
        return after ? std::optional((*after - *before) / passes) : std::nullopt;
    }

private:
    void download(ValueId value) const {
        outputs_.at(value).download(*stream_);
        downloaded_.push_back(value);
    }

    const Device& device() const { return *program_.device; }
    DeviceView view(ValueId value) const { return program_.arena.view(value, arena_.get()); }

    const DeviceProgram& program_;
    Memory arena_;
    Memory scratch_;
    std::unique_ptr<Stream> stream_;
    StagingBuffer input_;
    std::map<ValueId, StagingBuffer> outputs_;
    DeviceBoxFinder boxes_;
    Memory image_;
    size_t image_capacity_ = 0;
    std::vector<Work> steps_;
    std::unique_ptr<Recording> pass_;
    std::unique_ptr<Recording> timed_pass_;
    bool takes_tensors_ = true;
    mutable std::vector<ValueId> downloaded_;  // of the last pass
};

}  // namespace

std::unique_ptr<Runner> DeviceProgram::make_runner() const { return std::make_unique<DeviceRunner>(*this); }

}  // namespace dusknet::cuda
