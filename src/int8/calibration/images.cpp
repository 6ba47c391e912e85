#include "int8/calibration/images.h"

#include <algorithm>
#include <cmath>

#include "core/collect_error.h"
#include "image/codecs/decode.h"

namespace dusknet {

constexpr float brightest = UINT8_MAX;

void CalibrationImage::copy_to(View input, const Normalization& normalization) const {
    const int64_t pixels = input.shape.pixels();
    for (int channel = 0; channel < input.shape.channels; ++channel) {
        const int colour = std::min(channel, 2);  // the tests' inputs may have more channels than an image
        const float mean = normalization.mean[colour];
        const float deviation = normalization.deviation[colour];
        std::ranges::transform(std::span(levels).subspan(channel * pixels, pixels), input.data + channel * pixels,
                               [&](uint8_t level) { return (static_cast<float>(level) - mean) / deviation; });
    }
}

std::vector<CalibrationImage> load_calibration_images(const std::vector<std::string>& files, int count, Shape input,
                                                      const Preprocessing& preprocessing, ThreadPool& thread_pool,
                                                      std::vector<Diagnostic>& failures) {
    require_image_channels(input.channels);
    Preprocessing to_unit_range = preprocessing;
    to_unit_range.normalization = {.blue_first = preprocessing.normalization.blue_first};
    std::vector<CalibrationImage> images(std::min<size_t>(count, files.size()));
    std::vector<std::vector<Diagnostic>> faults(images.size());
    thread_pool.for_each(static_cast<int>(images.size()), [&](int index, int /*worker*/) {
        collect_error(faults[index], [&] {
            const Image image = load_image(files[index * files.size() / images.size()], input.channels);
            Tensor resized(input);
            ThreadPool alone(1);
            Resizer().resize(image, to_unit_range, resized.view(), alone);
            images[index].levels.resize(resized.values.size());
            std::ranges::transform(resized.values, images[index].levels.begin(),
                                   [](float value) { return static_cast<uint8_t>(std::lrint(value * brightest)); });
        });
    });
    for (const std::vector<Diagnostic>& fault : faults) failures.insert(failures.end(), fault.begin(), fault.end());
    std::erase_if(images, [](const CalibrationImage& image) { return image.levels.empty(); });
    return images;
}

}  // namespace dusknet
