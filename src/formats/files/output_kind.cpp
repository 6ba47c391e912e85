#include "formats/files/output_kind.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "formats/text.h"
#include "formats/weights.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

std::string_view up_to(std::string_view text, char end) { return text.substr(0, text.find(end)); }

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool holds_first_floats_of(const WeightsFile& part, const WeightsFile& whole, int64_t count) {
    if (whole.bytes_with(count) > whole.bytes()) return false;
    constexpr int64_t piece = 1 << 16;
    for (int64_t first = 0; first < count; first += piece) {
        std::vector<float> ours(std::min(piece, count - first));
        std::vector<float> theirs(ours.size());
        part.read(first, ours);
        whole.read(first, theirs);
        if (ours != theirs) return false;
    }
    return true;
}

}  // namespace

void OutputKind::require_replaceable(const fs::path& path) const {
    for (const std::string_view extension : words_of(misleading_extensions)) {
        if (has_extension(path, extension))
            throw Error({path.string()}, fmt::format("is to be {}, so it cannot end in {}", name, extension),
                        "choose another name");
    }
    std::error_code failure;
    if (!recognises || !fs::is_regular_file(path, failure)) return;
    constexpr size_t telling_bytes = 4096;
    InputFile file(path, "an earlier output");
    const std::string start = file.read(telling_bytes);
    if (start.empty() || recognises(start, file)) return;
    throw Error({path.string()}, fmt::format("exists, and is not {}", name), "choose another name, or remove it first");
}

bool starts_unspaced_with(std::string_view text, std::string_view wanted) {
    std::string unspaced(text);
    std::erase_if(unspaced, [](char letter) { return mentions(" \t\r\n", {&letter, 1}); });
    return unspaced.starts_with(wanted);
}

namespace output_kinds {

OutputKind fixed_name() { return {}; }

OutputKind raw_output() {
    return {"a .npy file",
            [](std::string_view start, const InputFile& /*file*/) { return start.starts_with("\x93NUMPY"); }};
}

OutputKind tensor() {
    return {"a tensor as dump writes them", [](std::string_view start, const InputFile& /*file*/) {
                const std::string_view header = up_to(start, ')');
                const size_t shape = header.find("{'descr': '<f4', 'fortran_order': False, 'shape': (");
                return start.starts_with("\x93NUMPY") && shape != std::string_view::npos &&
                       split(header.substr(header.rfind('(')), ',').size() == 3;
            }};
}

OutputKind int8_model() {
    return {"an int8 model",
            [](std::string_view start, const InputFile& /*file*/) { return has_int8_signature(start); },
            ".onnx .tflite .engine .pt"};
}

OutputKind onnx_export() {
    return {"an ONNX file that Dusknet exported",
            [](std::string_view start, const InputFile& /*file*/) {
                return start.find("\x12\007dusknet") == 2;  // the producer's name, after the version of the format
            },
            ".int8 .tflite .engine .xml .pt"};
}

OutputKind report() {
    return {"a report that Dusknet wrote", [](std::string_view start, const InputFile& /*file*/) {
                return start.starts_with("<!DOCTYPE html>") && mentions(start, "<title>Dusknet</title>\n<style>");
            }};
}

OutputKind voc_detections() {
    return {"a list of detections as valid writes them", [](std::string_view start, const InputFile& /*file*/) {
                // An image, a score and four corners, which count from 1 where a label's numbers are fractions.
                const std::vector<std::string_view> words = words_of(up_to(start, '\n'));
                const auto is_corner = [](std::string_view word) { return parse_real(word).value_or(0) >= 1; };
                return words.size() == 6 && mentions(words[1], ".") && parse_real(words[1]) &&
                       std::all_of(words.begin() + 2, words.end(), is_corner);
            }};
}

OutputKind coco_detections() {
    return {"a list of detections as valid writes them", [](std::string_view start, const InputFile& /*file*/) {
                return starts_unspaced_with(start, "[]") ||
                       (starts_unspaced_with(start, R"([{"image_id":)") && mentions(start, R"(], "score":)"));
            }};
}

OutputKind first_layers(fs::path source, std::vector<int64_t> layer_ends) {
    return {"a copy of this network's first layers",
            [source = std::move(source), ends = std::move(layer_ends)](std::string_view start, const InputFile& file) {
                constexpr std::string_view header("\0\0\0\0\2\0\0\0\5\0\0\0\0\0\0\0\0\0\0\0", 20);
                if (!start.starts_with(header)) return false;
                const WeightsFile old(file.where().file);
                const auto end =
                    std::ranges::find(ends, old.bytes(), [&](int64_t floats) { return old.bytes_with(floats); });
                // Some published weights say that they have seen nothing, so a whole network may be such work.
                return end != ends.end() &&
                       (*end < ends.back() || holds_first_floats_of(old, WeightsFile(source), *end));
            }};
}

}  // namespace output_kinds
}  // namespace dusknet
