// The files that the evaluation tools of PASCAL VOC and COCO read. No two images or classes ever share an id in them.

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <set>

#include "evaluate/evaluation.h"
#include "formats/image_list.h"
#include "formats/json.h"
#include "formats/json_array.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

template <class Id>
bool are_distinct(std::vector<Id> ids) {
    std::sort(ids.begin(), ids.end());
    return std::adjacent_find(ids.begin(), ids.end()) == ids.end();
}

/// Replaces `unwanted` characters with underscores, and appends its index to an id that is already taken.
std::vector<std::string> cleaned_and_distinct(std::vector<std::string> ids, std::string_view unwanted) {
    std::set<std::string> taken;
    for (size_t place = 0; place < ids.size(); ++place) {
        std::string& id = ids[place];
        std::replace_if(
            id.begin(), id.end(), [&](char c) { return unwanted.find(c) != std::string_view::npos; }, '_');
        while (!taken.insert(id).second) id += "_" + std::to_string(place);
    }
    return ids;
}

/// The file names without their extensions or, if those collide, the paths. A space would split a record.
std::vector<std::string> voc_image_ids(const std::vector<std::string>& images) {
    std::vector<std::string> stems(images.size());
    std::ranges::transform(images, stems.begin(), [](const fs::path& image) { return image.stem().string(); });
    return cleaned_and_distinct(are_distinct(stems) ? stems : images, " \t");
}

/// The number that ends each file name, as in 000042.jpg or COCO_val2014_000042.jpg, if each has one of its own.
std::optional<std::vector<int64_t>> coco_image_ids(std::span<const std::string> images) {
    std::vector<int64_t> ids;
    for (const fs::path image : images) {
        const std::string stem = image.stem();
        const std::string digits = stem.substr(stem.rfind('_') + 1);
        const std::optional<int64_t> id = parse_integer(digits);
        if (!id || digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
        ids.push_back(*id);
    }
    return are_distinct(ids) ? std::optional(ids) : std::nullopt;
}

/// COCO's own numbers, which have gaps, for its 80 classes. Other classes count from 1.
std::vector<int> coco_category_ids(std::span<const std::string> names) {
    const std::set<int> retired{12, 26, 29, 30, 45, 66, 68, 69, 71, 83};
    const bool is_coco = names.size() == 80 && (names.back() == "toothbrush" || names.back() == "79");
    std::vector<int> ids;
    for (int id = 1; ids.size() < names.size(); ++id) {
        if (!is_coco || !retired.contains(id)) ids.push_back(id);
    }
    return ids;
}

/// Left, top, right and bottom, in pixels that count from `origin`, clipped to the image.
std::array<float, 4> clipped_edges(const Box& relative, Size image, float origin) {
    const Box box = relative.scaled(image.width, image.height);
    const auto clip = [&](float value, float limit) { return std::clamp(value + origin, origin, limit); };
    return {clip(box.left(), image.width), clip(box.top(), image.height), clip(box.right(), image.width),
            clip(box.bottom(), image.height)};
}

/// As "%f". The files have millions of numbers, and fmt takes several times as long over each.
std::string six_decimals(float value) {
    std::array<char, 48> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 6).ptr};
}

/// The usual soft limit is 1,024, and some data sets have more classes than that.
void allow_open_files(size_t count) {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || count < limit.rlim_cur / 2) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

DetectionFiles::Format detection_format(const DataFile& data, Listener& listener) {
    const std::string format = data.text("eval").value_or("voc");
    if (format == "coco") return DetectionFiles::Format::coco;
    const Diagnostic fault{data.location_of("eval"), fmt::format("eval={} is not supported", format),
                           "use voc or coco"};
    if (format == "imagenet" || format == "bdd" || format == "kitti") throw Error(fault);
    if (format != "voc") {
        listener.warn(
            {fault.where, fmt::format("eval {} is unknown, and so means voc", in_quotes(format)), fault.remedy});
    }
    return DetectionFiles::Format::voc;
}

struct DetectionWriter {
    Network& network;
    Listener& listener;
    Request request;
    std::vector<std::string> images;
    std::vector<std::string> names;
    std::string prefix;  // of the files' paths
    OutputKind kind;

    /// Throws if no image can be read, so that empty files do not replace earlier results.
    void for_each_detection(const std::function<void(size_t image, Size size, const Detection&)>& visit) const {
        bool any_read = false;
        detect_files(network.detector(images.size()), images, request, listener, [&](size_t at, const Result& result) {
            any_read = true;
            for (const Detection& each : detections_of(result)) visit(at, {result.width, result.height}, each);
        });
        if (any_read) return;
        throw Error(network.required_data().location_of("valid"), "no image of this list could be read",
                    "'detector check' shows what is wrong with a data set");
    }

    std::vector<fs::path> write_voc() const {
        allow_open_files(names.size());
        std::vector<std::unique_ptr<OutputFile>> files;
        std::vector<fs::path> paths;
        for (const std::string& name : cleaned_and_distinct(names, "/")) {
            paths.emplace_back(prefix + name + ".txt");
            files.push_back(network.inputs().create(paths.back(), kind));
        }
        const std::vector<std::string> ids = voc_image_ids(images);
        for_each_detection([&](size_t image, Size size, const Detection& found) {
            const auto [left, top, right, bottom] = clipped_edges(found.box, size, 1);
            files[found.class_id]->write(fmt::format("{} {} {} {} {} {}\n", ids[image], six_decimals(found.score),
                                                     six_decimals(left), six_decimals(top), six_decimals(right),
                                                     six_decimals(bottom)));
        });
        for (const std::unique_ptr<OutputFile>& file : files) file->commit();
        return paths;
    }

    std::vector<fs::path> write_coco() const {
        JsonArray file(network.inputs().create(prefix + ".json", kind));
        const std::vector<int> categories = coco_category_ids(names);
        const std::optional<std::vector<int64_t>> ids = coco_image_ids(images);
        if (!ids) {
            listener.note(
                "the images' names do not end in numbers of their own, so image_id counts from 1 in list order");
        }
        for_each_detection([&](size_t image, Size size, const Detection& found) {
            const auto [left, top, right, bottom] = clipped_edges(found.box, size, 0);
            const std::string id = ids ? std::to_string((*ids)[image])
                                       : fmt::format(R"({}, "file_name":{})", image + 1, json_text(images[image]));
            file.add(fmt::format(R"({{"image_id":{}, "category_id":{}, "bbox":[{}, {}, {}, {}], "score":{}}})", id,
                                 categories[found.class_id], six_decimals(left), six_decimals(top),
                                 six_decimals(right - left), six_decimals(bottom - top), six_decimals(found.score)));
        });
        file.commit();
        return {file.path()};
    }
};

}  // namespace

DetectionFiles api::write_detection_files(const DetectionFilesOptions& options, Listener& listener) try {
    Network network(options.model, options.data, options.options, listener);
    require_boxes(network.model());
    const DataFile& data = network.required_data();
    const DetectionFiles::Format format = detection_format(data, listener);
    const bool coco = format == DetectionFiles::Format::coco;
    const fs::path list = data.file("valid");
    const fs::path folder = data.results_folder();
    if (options.prefix && !options.prefix->empty()) refuse_dash(*options.prefix);
    const OutputKind kind = coco ? output_kinds::coco_detections() : output_kinds::voc_detections();
    const float max_overlap = options.max_overlap.value_or(network.model().selection().max_overlap.value_or(0.6F));
    const DetectionWriter writer{.network = network,
                                 .listener = listener,
                                 .request = {.threshold = 0.001F,
                                             .max_overlap = max_overlap,
                                             .agnostic = options.agnostic,
                                             .overlap_in_pixels = true,
                                             .masks = false},
                                 .images = read_image_list(list),
                                 .names = network.class_names(),
                                 .prefix = folder / options.prefix.value_or(coco ? "coco_results" : "comp4_det_test_"),
                                 .kind = options.prefix ? kind : output_kinds::fixed_name()};
    for (const std::string& image : writer.images) network.inputs().add_with_labels(image);
    create_output_folder(fs::path(writer.prefix).parent_path());
    return {format, writer.prefix, coco ? writer.write_coco() : writer.write_voc()};
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
