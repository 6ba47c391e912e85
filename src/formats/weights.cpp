#include "formats/weights.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

namespace dusknet {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written in the machine's byte order");

// Three words of version, then the count of images seen in training, which grew to 64 bits in version 0.2.
constexpr int64_t version_bytes = 12;
constexpr int64_t short_header_bytes = 16;
constexpr int64_t long_header_bytes = 20;

// The oldest files have the learning rate and the momentum in place of the version: as integers, floats are huge.
constexpr int32_t largest_version = 1000;

constexpr int64_t window_bytes = 1 << 16;
constexpr int64_t small_read_bytes = window_bytes / 8;

bool is_text(std::string_view bytes) {
    return std::ranges::none_of(bytes, [](char byte) { return static_cast<unsigned char>(byte) < '\t'; });
}

void refuse_other_than_weights(const InputFile& file, std::string_view start) {
    if (start.empty()) throw Error(file.where(), "is empty", "download or copy it again");
    file.refuse_failed_download(start);
    if (has_int8_signature(start)) throw not_for_int8(file.where());
    if (start.starts_with("PK\3\4") || start.starts_with("\x1F\x8B\x08")) {
        throw Error(file.where(), "is an archive or a PyTorch checkpoint, not a .weights file",
                    "unpack it, or give weights saved by Darknet");
    }
    if (file.where().file.ends_with(".onnx")) {
        throw Error(file.where(), "is an ONNX model, and not the weights of a cfg",
                    "give it alone, or give the cfg the model.weights that `detector import` writes");
    }
    if (is_text(start)) {
        throw Error(file.where(), "is text, not a .weights file",
                    "check the order of the files: the cfg comes before the weights");
    }
    if (std::ssize(start) < short_header_bytes) {
        throw Error(file.where(), "ends inside its header", "download or copy it again");
    }
}

}  // namespace

WeightsFile::WeightsFile(const std::filesystem::path& path) : file_(path, "a .weights file") {
    constexpr int64_t telling_bytes = 1024;
    const std::string start = file_.read(std::min(file_.size(), telling_bytes));
    refuse_other_than_weights(file_, start);

    std::array<int32_t, 2> version{};
    std::memcpy(version.data(), start.data(), sizeof(version));
    is_ancient_ = version[0] > largest_version || version[1] > largest_version;
    header_bytes_ = !is_ancient_ && int64_t{version[0]} * 10 + version[1] >= 2 ? long_header_bytes : short_header_bytes;
    std::memcpy(&seen_, start.data() + version_bytes,
                std::min<int64_t>(header_bytes_, std::ssize(start)) - version_bytes);
}

void WeightsFile::read(int64_t first, std::span<float> values) const {
    const std::span<std::byte> wanted = std::as_writable_bytes(values);
    const int64_t start = bytes_with(first);
    const int64_t end = start + std::ssize(wanted);
    if (end - start > small_read_bytes || end > bytes()) return file_.read_at(start, wanted);

    const std::scoped_lock lock(mutex_);
    if (start < window_start_ || end > window_start_ + std::ssize(window_)) {
        std::vector<std::byte> window = std::exchange(window_, {});  // so that a failed read leaves nothing stale
        window_start_ = std::max<int64_t>(0, start - small_read_bytes);
        window.resize(std::min(window_bytes, bytes() - window_start_));
        file_.read_at(window_start_, window);
        window_ = std::move(window);
    }
    std::copy_n(window_.begin() + (start - window_start_), wanted.size(), wanted.begin());
}

void write_weights_header(OutputFile& file, int64_t seen) {
    file.write_values<int32_t>(std::array{0, 2, 5});
    file.write_values<int64_t>(std::array{seen});
}

bool has_int8_signature(std::string_view start) {
    return start.starts_with(std::string_view(int8_signature.data(), int8_signature.size()));
}

bool is_int8_file(const std::filesystem::path& path) {
    std::error_code ignored;
    std::string start(int8_signature.size(), '\0');
    return std::filesystem::is_regular_file(path, ignored) &&
           std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)) && has_int8_signature(start);
}

Error not_for_int8(Location file) {
    return {std::move(file), "is an int8 file, which no longer has the weights as they were trained",
            "give the .weights file that it was made from"};
}

}  // namespace dusknet
