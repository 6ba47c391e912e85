#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/evaluation.h"
#include "cli/flags.h"
#include "cli/result_ids.h"
#include "cli/wording.h"
#include "formats/image_list.h"
#include "formats/json_array.h"
#include "formats/text.h"

namespace dusknet::cli {
namespace {

namespace fs = std::filesystem;

constexpr Flag out_flag{"out", "NAME", "How the files' names start (default: comp4_det_test_, or coco_results)"};

struct Corners {
    float left;
    float top;
    float right;
    float bottom;
};

/// In pixels that count from `origin`, clipped to the image.
Corners corners_of(const Box& relative, Size image, float origin) {
    const Box box = relative.scaled(image.width, image.height);
    const auto clip = [&](float value, float limit) { return std::clamp(value + origin, origin, limit); };
    return {clip(box.left(), image.width), clip(box.top(), image.height), clip(box.right(), image.width),
            clip(box.bottom(), image.height)};
}

/// As "%f". The files have millions of numbers, and fmt takes several times as long over each.
std::string decimal(float value) {
    std::array<char, 48> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 6).ptr};
}

struct Job {
    Network& network;
    std::vector<std::string> images;
    std::vector<std::string> names;
    std::string prefix;  // of the files' paths
    OutputKind kind;

    /// Throws if no image can be read, so that empty files do not replace earlier results.
    bool for_each_detection(const std::function<void(size_t image, Size size, const Detection&)>& visit) const {
        bool any_read = false;
        const bool all_read = network.run(images, request_for_valid(), [&](size_t index, const Result& result) {
            any_read = true;
            for (const Detection& each : detections_of(result)) visit(index, {result.width, result.height}, each);
        });
        if (!any_read)
            throw Error(network.data()->location_of("valid"), "no image of this list could be read",
                        "'detector check' shows what is wrong with a data set");
        return all_read;
    }
};

/// The usual soft limit is 1,024, and some data sets have more classes than that.
void allow_all_open_files() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

bool write_voc(const Job& job) {
    allow_all_open_files();
    std::vector<std::unique_ptr<OutputFile>> files;
    for (const std::string& name : voc_class_ids(job.names))
        files.push_back(job.network.inputs().create(job.prefix + name + ".txt", job.kind));
    const std::vector<std::string> ids = voc_image_ids(job.images);
    const bool all_read = job.for_each_detection([&](size_t image, Size size, const Detection& detection) {
        const Corners box = corners_of(detection.box, size, 1);
        files[detection.class_id]->write(fmt::format("{} {} {} {} {} {}\n", ids[image], decimal(detection.score),
                                                     decimal(box.left), decimal(box.top), decimal(box.right),
                                                     decimal(box.bottom)));
    });
    for (const std::unique_ptr<OutputFile>& file : files) file->commit();
    announce("a file for each class", job.prefix + "*.txt");
    return all_read;
}

bool write_coco(const Job& job) {
    JsonArray file(job.network.inputs().create(job.prefix + ".json", job.kind));
    const std::vector<int> categories = coco_category_ids(job.names);
    const std::optional<std::vector<int64_t>> ids = coco_image_ids(job.images);
    if (!ids) note("the images' names do not end in numbers of their own, so image_id counts from 1 in list order");
    const bool all_read = job.for_each_detection([&](size_t image, Size size, const Detection& detection) {
        const Corners box = corners_of(detection.box, size, 0);
        const std::string id = ids ? std::to_string((*ids)[image])
                                   : fmt::format(R"({}, "file_name":{})", image + 1, json_string(job.images[image]));
        file.add(fmt::format(R"({{"image_id":{}, "category_id":{}, "bbox":[{}, {}, {}, {}], "score":{}}})", id,
                             categories[detection.class_id], decimal(box.left), decimal(box.top),
                             decimal(box.right - box.left), decimal(box.bottom - box.top), decimal(detection.score)));
    });
    file.commit();
    announce("the boxes", file.path());
    return all_read;
}

bool wants_coco(const DataFile& data) {
    const std::string format = data.text("eval").value_or("voc");
    if (format == "voc" || format == "coco") return format == "coco";
    const Diagnostic fault{data.location_of("eval"), fmt::format("eval={} is not supported", format),
                           "use voc or coco"};
    if (format == "imagenet" || format == "bdd" || format == "kitti") throw Error(fault);
    warn({fault.where, fmt::format("eval {} is unknown, and so means voc", in_quotes(format)), fault.remedy});
    return false;
}

bool run(const Arguments& arguments) {
    Network network = network_to_evaluate(arguments);
    const DataFile& data = *network.data();
    const bool coco = wants_coco(data);
    const fs::path list = data.file("valid");
    const fs::path folder = data.results_folder();
    if (arguments.has(out_flag)) refuse_dash(arguments.required(out_flag));
    const OutputKind kind = coco ? output_kinds::coco_detections() : output_kinds::voc_detections();
    const Job job{network, read_image_list(list), network.class_names(),
                  folder / arguments.text(out_flag).value_or(coco ? "coco_results" : "comp4_det_test_"),
                  arguments.has(out_flag) ? kind : output_kinds::fixed_name()};
    for (const std::string& image : job.images) network.inputs().add_with_labels(image);
    create_output_folder(fs::path(job.prefix).parent_path());
    return coco ? write_coco(job) : write_voc(job);
}

}  // namespace

Command valid_command() {
    return {
        .name = "valid",
        .operands = evaluation_operands,
        .summary = "Writes detections for the VOC or COCO evaluation tools",
        .details =
            "Runs the images of DATA's valid list, which need no labels. DATA's eval is voc (the default) or coco,\n"
            "and its results is the folder to write to (default: results).",
        .example = "coco.data yolov4-tiny.cfg yolov4-tiny.weights",
        .flags = with_evaluation_flags({out_flag, names_flag, agnostic_flag}),
        .run = run};
}

}  // namespace dusknet::cli
