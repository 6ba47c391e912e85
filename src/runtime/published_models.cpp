#include <fmt/core.h>
#include <sha2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <list>
#include <string_view>
#include <utility>

#include "api/dusknet/pull.h"
#include "core/error.h"
#include "core/subprocess.h"
#include "formats/cfg/suggest.h"
#include "formats/files/input_file.h"
#include "formats/files/output_file.h"
#include "formats/model_cache.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

struct PublishedFile {
    std::string_view name;
    size_t bytes = 0;
    std::string_view sha256;
};

struct Publication {
    std::string_view name;
    std::string_view summary;
    std::string_view address;  // of the folder that holds its files
    PublishedFile cfg;         // or the ONNX file, which is then the only one
    PublishedFile weights;
    PublishedFile names;

    bool is_onnx() const { return weights.name.empty(); }
};

constexpr std::string_view yolo_fastest_address =
    "https://raw.githubusercontent.com/dog-qiuqiu/Yolo-Fastest/96a2900d163196c396e73f3fdab04ca4dd9a2f70/"
    "ModelZoo/yolo-fastest-1.1_coco";
constexpr PublishedFile coco_names{"coco.names", 625,
                                   "634a1132eb33f8091d60f2c346ababe8b905ae08387037aed883953b7329af84"};

constexpr std::string_view yolox_address = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0";

// An address with /raw/ leads to the file itself, and not to its Git LFS pointer.
constexpr std::string_view yunet_address =
    "https://github.com/opencv/opencv_zoo/raw/966be4cb6eefc2a4f586ed0581bf4bbaa2533070/models/face_detection_yunet";

constexpr std::array publications{
    Publication{
        .name = "yolo-fastest-1.1",
        .summary = "COCO's 80 classes at 320x320, by dog-qiuqiu",
        .address = yolo_fastest_address,
        .cfg = {"yolo-fastest-1.1.cfg", 9685, "f6df5775c1e862998cf69046eba9265be3ae84dfe8b2caab7529823f0795bf70"},
        .weights = {"yolo-fastest-1.1.weights", 1'384'268,
                    "1c445c42bbd6df63edea2cc69f99667b5650d663ca11e34b116240740cd42890"},
        .names = coco_names},
    Publication{
        .name = "yolo-fastest-1.1-xl",
        .summary = "The same network, wider: slower and more accurate",
        .address = yolo_fastest_address,
        .cfg = {"yolo-fastest-1.1-xl.cfg", 9696, "c458427acc4fbeabceff4528ef7b65b066c0308ce599460f8ba299eba63abad3"},
        .weights = {"yolo-fastest-1.1-xl.weights", 3'693'964,
                    "fac5fb41786c1f38f04972a658443b189f48720d7d117f9a044100e98a35b0c5"},
        .names = coco_names},
    Publication{
        .name = "yolox-nano",
        .summary = "COCO's 80 classes at 416x416, by Megvii (Apache-2.0)",
        .address = yolox_address,
        .cfg = {"yolox_nano.onnx", 3'659'407, "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d"}},
    Publication{
        .name = "yolox-tiny",
        .summary = "The same, larger: slower and more accurate",
        .address = yolox_address,
        .cfg = {"yolox_tiny.onnx", 20'219'662, "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7"}},
    Publication{
        .name = "yolox-s",
        .summary = "Larger again, at 640x640: the most accurate of these",
        .address = yolox_address,
        .cfg = {"yolox_s.onnx", 35'858'002, "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063"}},
    Publication{.name = "yunet",
                .summary = "Faces with five landmarks, by Shiqi Yu and others (MIT)",
                .address = yunet_address,
                .cfg = {"face_detection_yunet_2023mar.onnx", 232'589,
                        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"}}};

const Publication& publication_named(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Publication& model : publications) {
        if (model.name == name) return model;
        names.push_back(model.name);
    }
    throw Error("no model is called " + in_quotes(name), suggest(name, names));
}

/// Without a slash at its end, and with its spaces escaped, which curl would refuse.
std::string mirror_address(std::string_view given) {
    if (!given.starts_with("https://") && !given.starts_with("http://") && !given.starts_with("file://")) {
        throw Error(fmt::format("the mirror {} is not a URL", in_quotes(given)), "start it with https:// or file://");
    }
    if (given.ends_with('/')) given.remove_suffix(1);
    std::string address;
    for (const char letter : given) address += letter == ' ' ? "%20" : std::string(1, letter);
    return address;
}

bool is_genuine(std::string_view bytes, const PublishedFile& file) {
    std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
    return SHA256Data(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digits.data()) == file.sha256;
}

bool is_genuine_copy(const fs::path& path, const PublishedFile& file) {
    std::error_code failure;
    return fs::is_regular_file(path, failure) &&
           is_genuine(InputFile(path, "a model's file").read(file.bytes + 1), file);
}

// A program does the downloading, because its library would slow the start of every command.
std::string download(std::string_view address, const PublishedFile& file) {
    const std::string url = fmt::format("{}/{}", address, file.name);
    ProgramResult curl = run_program({"curl", "--silent", "--show-error", "--fail", "--location", "--globoff",
                                      "--connect-timeout", "30", "--speed-time", "60", "--url", url},
                                     file.bytes + 1);
    if (!curl.succeeded && curl.output.size() <= file.bytes) {
        throw Error({url}, "cannot be downloaded: " + curl.complaint, "check the connection, or the mirror");
    }
    if (!is_genuine(curl.output, file)) {
        throw Error({url}, fmt::format("is not the published file, whose SHA-256 is {}", file.sha256),
                    "nothing was kept, so try again or use another mirror");
    }
    return std::move(curl.output);
}

}  // namespace

std::vector<PublishedModel> api::published_models() {
    std::vector<PublishedModel> models(publications.size());
    std::ranges::transform(publications, models.begin(), [](const Publication& model) {
        return PublishedModel{.name = std::string(model.name),
                              .summary = std::string(model.summary),
                              .bytes = model.is_onnx() ? model.cfg.bytes : model.weights.bytes,
                              .is_pulled = find_cached_model(model.name).has_value()};
    });
    return models;
}

fs::path api::model_cache() {
    if (const std::optional<fs::path> folder = model_cache_folder()) return *folder;
    throw Error("there is no folder for the cache of models", "set XDG_CACHE_HOME or HOME to an absolute path");
}

PullResult api::pull(const PullOptions& options, Listener& listener) try {
    const Publication& model = publication_named(options.name);
    const std::string address = options.mirror ? mirror_address(*options.mirror) : std::string(model.address);
    const CachedModel cached =
        (model.is_onnx() ? onnx_model_in : model_in)(create_output_folder(model_cache()), model.name);
    std::list<OutputFile> outputs;
    for (const auto& [path, file] : {std::pair(cached.cfg, model.cfg), std::pair(cached.names, model.names),
                                     std::pair(cached.weights, model.weights)}) {
        if (path.empty() || is_genuine_copy(path, file)) continue;
        listener.stage(fmt::format("Downloading {}", file.name));
        outputs.emplace_back(path).write(download(address, file));
    }
    for (OutputFile& output : outputs) output.commit();
    return {cached.cfg, cached.weights, cached.names, static_cast<int>(outputs.size())};
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
