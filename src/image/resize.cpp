#include "image/resize.h"

#include <algorithm>
#include <climits>
#include <vector>

#include "image/resample.h"

namespace dusknet {
namespace {

void centre(Axis& axis, int source, int fitted, int target, Fit fit, int step) {
    const auto [frame, shown] = Centring(fitted, target, fit);
    axis.lay_out(source, frame, shown, step);
}

int in_proportion(int length, int numerator, int denominator) {
    return static_cast<int>(std::clamp<int64_t>(int64_t{length} * numerator / denominator, 1, INT_MAX / 2));
}

}  // namespace

Size fitted_size(Size image, Size network, Fit fit) {
    if (fit == Fit::stretch) return network;
    const auto with_width = [&](int width) { return Size{width, in_proportion(image.height, width, image.width)}; };
    const auto with_height = [&](int height) { return Size{in_proportion(image.width, height, image.height), height}; };
    if (fit == Fit::centre_crop)
        return image.width < image.height ? with_width(network.width) : with_height(network.width);
    const bool is_wider = int64_t{network.width} * image.height < int64_t{network.height} * image.width;
    return is_wider ? with_width(network.width) : with_height(network.height);
}

class Resizer::Workspace {
public:
    void resize(const ImageView& image, Fit fit, View target, ThreadPool& thread_pool) {
        const Size fitted = fitted_size(image.size(), target.shape.size(), fit);
        centre(columns_, image.size().width, fitted.width, target.shape.width, fit, image.pixel_bytes());
        centre(rows_, image.size().height, fitted.height, target.shape.height, fit, 1);
        resamplers_.resize(thread_pool.size());
        for (RowResampler& resampler : resamplers_) resampler.reset(target.shape);

        constexpr int band = 16;
        thread_pool.for_each(divide_up(target.shape.height, band), [&](int task, int worker) {
            const int end = std::min((task + 1) * band, target.shape.height);
            for (int y = task * band; y < end; ++y) fill_row(image, y, target, resamplers_[worker]);
        });
    }

private:
    void fill_row(const ImageView& image, int y, View target, RowResampler& resampler) const {
        const Range covered = rows_.covered.contains(y) ? columns_.covered : Range{};
        for (int channel = 0; channel < target.shape.channels; ++channel) {
            float* out = &target.at(channel, y, 0);
            std::fill(out, out + covered.begin, padding_grey);
            std::fill(out + covered.end, out + target.shape.width, padding_grey);
        }
        if (covered.size() == 0) return;
        resampler.resample(image, columns_, rows_, y, &target.at(0, y, covered.begin), target.channel_stride);
    }

    Axis columns_;
    Axis rows_;
    std::vector<RowResampler> resamplers_;
};

Resizer::Resizer() : workspace_(std::make_unique<Workspace>()) {}

Resizer::~Resizer() = default;

void Resizer::resize(const ImageView& image, Fit fit, View target, ThreadPool& thread_pool) {
    workspace_->resize(image, fit, target, thread_pool);
}

}  // namespace dusknet
