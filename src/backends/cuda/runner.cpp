#include "backends/cuda/runner.h"

#include <algorithm>
#include <map>

#include "backends/cuda/box_finder.h"
#include "backends/cuda/schedule.h"

namespace dusknet::cuda {
namespace {

/// A value of the arena as planar floats, on the device and on the host.
class Mirror {
public:
    Mirror(const Device& device, const DeviceView& value)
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

class StreamRunner : public DeviceRunner {
public:
    explicit StreamRunner(const DeviceSchedule& schedule)
        : schedule_(schedule),
          arena_(schedule.device->allocate(schedule.arena.bytes())),
          scratch_(schedule.device->allocate(schedule.summary.scratch_bytes)),
          stream_(schedule.device->make_stream()),
          input_(*schedule.device, view(Graph::input)),
          boxes_(schedule, arena_.get(), *stream_) {
        for (const ValueId value : schedule.graph.outputs) outputs_.try_emplace(value, *schedule.device, view(value));
        for (const DeviceSchedule::Entry& entry : schedule.entries) {
            steps_.emplace_back([&entry, site = schedule.site(entry.node, *stream_, arena_.get(), scratch_.get())] {
                entry.routine.enqueue(site);
            });
        }
        stream_->clear(arena_.get(), schedule.arena.bytes());
        pass_ = stream_->record(steps_, false);
    }

    const Device& device() const override { return *schedule_.device; }
    View input_of(int slot) override { return input_.on_host(slot); }
    ConstView output_of(ValueId value, int slot) const override { return outputs_.at(value).on_host(slot); }

    void run(Team& /*team*/, std::span<double> /*step_ms*/) override {
        input_.upload(*stream_);
        pass_->replay();
        download_outputs();
    }

    void time_steps(std::span<double> step_ms) override {
        if (!timed_pass_) timed_pass_ = stream_->record(steps_, true);
        timed_pass_->replay();
        stream_->wait();
        for (size_t step = 0; step < step_ms.size(); ++step) step_ms[step] = timed_pass_->step_ms(step);
    }

    void set_image(int slot, const ImageView& image, Size fitted, Fit fit) override {
        const std::span<const uint8_t> bytes(image.row(0), image.row_bytes() * image.size().height);
        if (bytes.size() > image_capacity_) {
            image_ = device().allocate(bytes.size());
            image_capacity_ = bytes.size();
        }
        stream_->copy(image_.get(), bytes.data(), bytes.size());
        const DeviceView target = view(Graph::input).image(slot);
        stream_->fill(target, Resized{.pixels = reinterpret_cast<const uint8_t*>(image_.get()),
                                      .source = {image.channels(), image.size().height, image.size().width},
                                      .columns = {fitted.width, target.shape.width, fit},
                                      .rows = {fitted.height, target.shape.height, fit}});
        stream_->wait();
    }

    void infer() override {
        pass_->replay();
        stream_->wait();
    }

    void download_outputs() override {
        for (const auto& [value, mirror] : outputs_) mirror.download(*stream_);
        stream_->wait();
    }

    std::vector<Detection> find_boxes(int slot, float threshold, Scoring scoring) override {
        return boxes_.find(slot, threshold, scoring);
    }
    std::optional<Detection> find_best_box(int slot) override { return boxes_.find_best(slot); }

private:
    DeviceView view(ValueId value) const { return schedule_.arena.view(value, arena_.get()); }

    const DeviceSchedule& schedule_;
    Memory arena_;
    Memory scratch_;
    std::unique_ptr<Stream> stream_;
    Mirror input_;
    std::map<ValueId, Mirror> outputs_;
    DeviceBoxFinder boxes_;
    Memory image_;
    size_t image_capacity_ = 0;
    std::vector<Work> steps_;
    std::unique_ptr<Recording> pass_;
    std::unique_ptr<Recording> timed_pass_;
};

}  // namespace

std::unique_ptr<DeviceRunner> make_device_runner(const DeviceSchedule& schedule) {
    return std::make_unique<StreamRunner>(schedule);
}

}  // namespace dusknet::cuda
