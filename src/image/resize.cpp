#include "image/resize.h"

#include <algorithm>
#include <vector>

#include "image/antialias.h"
#include "image/resample.h"

namespace dusknet {

class Resizer::Workspace {
public:
    void resize(const ImageView& image, const Preprocessing& preprocessing, View target, ThreadPool& thread_pool) {
        preprocessing_ = preprocessing;
        placement_ = placement_of(image.size(), target.shape.size(), preprocessing);
        const auto [columns, rows] = placement_;
        workers_.resize(thread_pool.size());
        if (antialiases()) {
            column_filter_.lay_out(image.size().width, columns);
            row_filter_.lay_out(image.size().height, rows);
        } else {
            const Interpolation interpolation = preprocessing.interpolation;
            columns_.lay_out(image.size().width, columns.frame, columns.shown, image.pixel_bytes(), interpolation);
            rows_.lay_out(image.size().height, rows.frame, rows.shown, 1, interpolation);
            for (Worker& worker : workers_)
                worker.resampler.reset(target.shape, preprocessing.normalization, gives_whole_levels(interpolation));
        }

        constexpr int band = 16;
        thread_pool.for_each(divide_up(target.shape.height, band), [&](int task, int worker) {
            const int end = std::min((task + 1) * band, target.shape.height);
            for (int y = task * band; y < end; ++y) fill_row(image, y, target, workers_[worker]);
        });
    }

private:
    struct Worker {
        RowResampler resampler;
        std::vector<float> blended;
    };

    bool antialiases() const { return preprocessing_.interpolation == Interpolation::pillow; }

    void fill_row(const ImageView& image, int y, View target, Worker& worker) const {
        const Range shown = placement_.rows.shown.contains(y) ? placement_.columns.shown : Range{};
        for (int channel = 0; channel < target.shape.channels; ++channel) {
            const float padding = preprocessing_.normalization.value_of(preprocessing_.padding_level, channel);
            float* out = &target.at(channel, y, 0);
            std::fill(out, out + shown.begin, padding);
            std::fill(out + shown.end, out + target.shape.width, padding);
        }
        if (shown.size() == 0) return;
        float* const out = &target.at(0, y, shown.begin);
        if (!antialiases()) return worker.resampler.resample(image, columns_, rows_, y, out, target.channel_stride);
        antialias_row(image, column_filter_, row_filter_, y - placement_.rows.shown.begin, preprocessing_.normalization,
                      target.shape.channels, out, target.channel_stride, worker.blended);
    }

    Preprocessing preprocessing_;
    ImagePlacement placement_;
    Axis columns_;
    Axis rows_;
    FilterAxis column_filter_;
    FilterAxis row_filter_;
    std::vector<Worker> workers_;
};

Resizer::Resizer() : workspace_(std::make_unique<Workspace>()) {}

Resizer::~Resizer() = default;

void Resizer::resize(const ImageView& image, const Preprocessing& preprocessing, View target, ThreadPool& thread_pool) {
    workspace_->resize(image, preprocessing, target, thread_pool);
}

}  // namespace dusknet
