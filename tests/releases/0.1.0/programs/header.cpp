// Uses every name of the header, to which the manual sends its readers.

#include <dusknet.h>

#include <iostream>

using namespace dusknet::api;

namespace {

void print(const Result& result) {
    std::cout << result.width << "x" << result.height << " " << result.objects.size();
    for (const Object& object : result.objects) {
        const RelativeBox& box = object.box;
        std::cout << " " << object.class_id << " " << object.score << " " << object.raw_score << " " << object.left
                  << " " << object.top << " " << object.right << " " << object.bottom << " " << box.x << " " << box.y
                  << " " << box.width << " " << box.height << " " << (object.box_id >= 0);
    }
    std::cout << "\n";
}

bool has_times(const Timings& timings) {
    const LayerTime& first = timings.layers.at(0);
    return timings.read_ms + timings.resize_ms + timings.forward_ms + timings.boxes_ms + timings.nms_ms >= first.ms &&
           first.layers.at(0) == 0 && !first.kind.empty() && first.channels * first.height * first.width > 0;
}

}  // namespace

int main() {
    const Options options{false, 32, 32, 1, 1, "cpu", 0, false, "project/model.names"};
    const Detector detector("project/model.cfg", "tiny.weights", options);
    std::cout << detector.input_width() << "x" << detector.input_height() << " " << detector.class_names().at(1) << " "
              << detector.warnings().size() << "\n";

    const Request request{0.25F, 0.45F, false, {1}, 5, true, true};
    const std::filesystem::path photo = "project/images/valid/c.png";
    const Result result = detector.detect(photo, request);
    print(result);
    std::cout << has_times(result.timings) << " " << !result.picture.empty() << "\n";

    const std::vector<std::uint8_t> black(32 * 32 * 4);
    std::vector<Input> images{photo};
    for (const PixelFormat format :
         {PixelFormat::grey, PixelFormat::rgb, PixelFormat::bgr, PixelFormat::rgba, PixelFormat::bgra}) {
        images.emplace_back(Pixels{black.data(), 32, 32, format, 128});
    }
    for (const Result& each : detector.detect_all(images)) std::cout << each.objects.size();
    const std::optional<NearMiss> miss = detector.detect(photo, {1.0F}).near_miss;
    std::cout << " " << miss.value().class_id << " " << miss.value().score << "\n";

    detector.detect_each(
        {std::filesystem::path("missing.png"), photo}, {},
        [](std::size_t index, const Result&) { std::cout << "result " << index << "\n"; },
        [](std::size_t index, const Error&) { std::cout << "error " << index << "\n"; });
    try {
        const Detector unknown("no such model");
    } catch (const std::runtime_error&) {
        std::cout << "refused\n";
    }
}
