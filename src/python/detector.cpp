#include <nanobind/ndarray.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <variant>

#include "api/dusknet.h"
#include "python/arrays.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;

/// Rows × columns × channels, with no gaps within a row, and whether blue comes first.
using PixelArray = std::pair<nb::ndarray<const uint8_t, nb::ndim<3>, nb::device::cpu>, bool>;
using Source = std::variant<PixelArray, fs::path>;

PixelFormat format_of(size_t channels, bool blue_first) {
    if (channels == 1) return PixelFormat::grey;
    if (channels == 3) return blue_first ? PixelFormat::bgr : PixelFormat::rgb;
    return blue_first ? PixelFormat::bgra : PixelFormat::rgba;
}

Input input_of(const Source& source) {
    if (const auto* file = std::get_if<fs::path>(&source)) return *file;
    const auto& [array, blue_first] = std::get<PixelArray>(source);
    const auto length = [](size_t pixels) { return static_cast<int>(std::min<size_t>(pixels, INT_MAX)); };
    const ptrdiff_t stride = array.shape(0) > 1 ? array.stride(0) : 0;  // that of a lone row may be anything
    return Pixels{array.data(), length(array.shape(1)), length(array.shape(0)), format_of(array.shape(2), blue_first),
                  stride};
}

/// The keypoints and the corners, both flat, and the runs of each mask.
nb::tuple shapes_of(const Result& result) {
    std::vector<float> keypoints;
    std::vector<float> corners;
    nb::list masks;
    for (const Object& object : result.objects) {
        for (const auto& [x, y, score] : object.keypoints) keypoints.insert(keypoints.end(), {x, y, score});
        for (const auto& [x, y] : object.corners) corners.insert(corners.end(), {x, y});
        if (object.mask) masks.append(array_of(object.mask->runs, {object.mask->runs.size()}));
    }
    const auto flat = [](const std::vector<float>& values) {
        return values.empty() ? nb::none() : array_of(values, {values.size()});
    };
    return nb::make_tuple(flat(keypoints), flat(corners), masks);
}

using Runs = nb::ndarray<const uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

Mask mask_of(const Runs& runs, int width = 0, int height = 0) {
    return {width, height, {runs.data(), runs.data() + runs.size()}};
}

nb::object mask_pixels(const Runs& runs, int width, int height) {
    std::vector<uint8_t> pixels = without_gil([&] { return mask_of(runs, width, height).pixels(); });
    const size_t count = pixels.size();
    return array_of(std::move(pixels), {count});
}

nb::tuple tuple_of(const Result& result) {
    std::vector<float> edges;
    std::vector<float> scores;
    std::vector<int64_t> classes;
    for (const Object& object : result.objects) {
        edges.insert(edges.end(), {object.left, object.top, object.right, object.bottom});
        scores.push_back(object.score);
        classes.push_back(object.class_id);
    }
    const size_t count = result.objects.size();
    return nb::make_tuple(array_of(std::move(edges), {count, 4}), array_of(std::move(scores), {count}),
                          array_of(std::move(classes), {count}), result.width, result.height,
                          timings_tuple(result.timings), shapes_of(result));
}

nb::list texts_of(const std::vector<std::string>& strings) {
    nb::list texts;
    for (const std::string& each : strings) texts.append(text_of(each));
    return texts;
}

void load(Detector* place, const fs::path& cfg, const fs::path& weights, const std::optional<fs::path>& names,
          const OptionalSize& size, bool letterbox, int threads, size_t batch, const std::string& backend, int gpu,
          bool fp16, bool int16, bool tile, std::optional<int> tile_size) {
    const Size wanted = size_of(size).value_or(Size{});
    const Options options{.letterbox = letterbox,
                          .width = wanted.width,
                          .height = wanted.height,
                          .threads = threads,
                          .batch = batch,
                          .backend = backend,
                          .gpu = gpu,
                          .fp16 = fp16,
                          .names = names.value_or(""),
                          .int16 = int16,
                          .tile = tile,
                          .tile_size = tile_size};
    without_gil([&] { new (place) Detector(cfg, weights, options); });
}

void make_request(Request* place, float threshold, std::optional<float> max_overlap, bool agnostic, int top,
                  bool layer_times) {
    new (place) Request{.threshold = threshold,
                        .max_overlap = max_overlap,
                        .agnostic = agnostic,
                        .top = top,
                        .layer_times = layer_times};
}

nb::tuple detect(const Detector& detector, const Source& source, const Request& request) {
    const auto run = [&](const auto& image) { return without_gil([&] { return detector.detect(image, request); }); };
    return tuple_of(std::visit(run, input_of(source)));
}

nb::list detect_all(const Detector& detector, const std::vector<Source>& sources, const Request& request) {
    std::vector<Input> images(sources.size());
    std::ranges::transform(sources, images.begin(), input_of);
    nb::list results;
    for (const Result& result : without_gil([&] { return detector.detect_all(images, request); })) {
        results.append(tuple_of(result));
    }
    return results;
}

}  // namespace

nb::tuple timings_tuple(const Timings& timings) {
    nb::list layers;
    for (const LayerTime& row : timings.layers) {
        layers.append(
            nb::make_tuple(row.layers, row.kind, nb::make_tuple(row.channels, row.height, row.width), row.ms));
    }
    return nb::make_tuple(timings.read_ms, timings.resize_ms, timings.forward_ms, timings.boxes_ms, timings.nms_ms,
                          layers);
}

void bind_detector(nb::module_& module) {
    module.def("mask_pixels", mask_pixels);
    module.def("mask_counts", [](const Runs& runs) { return mask_of(runs).coco_counts(); });
    nb::class_<Request>(module, "Request")
        .def("__init__", make_request, "threshold"_a, "max_overlap"_a.none(), "agnostic"_a, "top"_a, "layer_times"_a);
    nb::class_<Detector>(module, "Detector")
        .def("__init__", load, "cfg"_a, "weights"_a, "names"_a.none(), "size"_a.none(), "letterbox"_a, "threads"_a,
             "batch"_a, "backend"_a, "gpu"_a, "fp16"_a, "int16"_a, "tile"_a, "tile_size"_a.none())
        .def("detect", detect)
        .def("detect_all", detect_all)
        .def("size", [](const Detector& self) { return std::pair(self.input_width(), self.input_height()); })
        .def("class_names", [](const Detector& self) { return texts_of(self.class_names()); })
        .def("keypoint_count", &Detector::keypoint_count)
        .def("has_corners", &Detector::has_corners)
        .def("has_masks", &Detector::has_masks)
        .def("tile_note", &Detector::tile_note)
        .def("warnings", [](const Detector& self) { return texts_of(self.warnings()); });
}

}  // namespace dusknet::python
