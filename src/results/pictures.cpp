#include "results/pictures.h"

#include <fmt/core.h>

#include <utility>

#include "formats/text.h"
#include "image/codecs/decode.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

// A comment segment: its marker, its length and its text. It follows the JFIF header, which must come first.
constexpr std::string_view picture_mark("\xFF\xFE\0\022Drawn by Dusknet", 20);
constexpr size_t jfif_header_bytes = 20;

/// A link counts both where it is and where it leads.
bool lies_in(const fs::path& file, const fs::path& folder) {
    std::error_code failure;
    return fs::equivalent(fs::absolute(file).parent_path(), folder, failure) ||
           fs::equivalent(real_path(file).parent_path(), folder, failure);
}

}  // namespace

OutputKind picture_kind() {
    return {"a picture that Dusknet drew", [](std::string_view start, const InputFile& /*file*/) {
                return start.find(picture_mark) == jfif_header_bytes;
            }};
}

std::string marked_picture(std::string jpeg) { return std::move(jpeg.insert(jfif_header_bytes, picture_mark)); }

PictureFolder::PictureFolder(const fs::path& folder) {
    std::error_code ignored;
    if (has_image_extension(folder) && !fs::exists(folder, ignored))
        throw Error({folder}, "is the name of a picture, but pictures are drawn into a folder", "name a folder");
    folder_ = create_output_folder(folder);
}

void PictureFolder::admit(size_t index, const fs::path& image, const Inputs& inputs) {
    if (lies_in(image, folder_)) {
        throw Error({folder_},
                    fmt::format("holds the input {}, so pictures drawn there could replace photos", image.string()),
                    "draw into another folder");
    }
    const std::string stem = image.stem();
    std::string name = stem;
    while (!taken_.try_emplace(name, 1).second) name = fmt::format("{}-{}", stem, ++taken_[stem]);
    name += ".jpg";
    std::error_code failure;
    if (fs::is_regular_file(folder_ / name, failure)) inputs.check(folder_ / name, picture_kind());
    chosen_[index] = name;
}

void PictureFolder::write(size_t index, const std::string& jpeg, const Inputs& inputs) {
    inputs.write(folder_ / chosen_.at(index), picture_kind(), marked_picture(jpeg));
    chosen_.erase(index);
    ++written_;
}

FramePictures::FramePictures(std::string prefix, const Inputs& inputs) : prefix_(std::move(prefix)), inputs_(inputs) {
    inputs.check(path_of(1), picture_kind());
    // Nobody knows yet how many frames there are, so every picture that one of them could replace counts.
    std::error_code failure;
    for (const fs::directory_entry& entry : fs::directory_iterator(fs::absolute(path_of(1)).parent_path(), failure)) {
        const std::string stem = entry.path().stem();
        const int64_t number = parse_integer(stem.substr(stem.rfind('_') + 1)).value_or(0);
        if (number > 1 && path_of(number).filename() == entry.path().filename() && entry.is_regular_file(failure)) {
            inputs.check(path_of(number), picture_kind());
        }
    }
}

void FramePictures::write(size_t frame_id, const std::string& jpeg) const {
    inputs_.write(path_of(frame_id), picture_kind(), marked_picture(jpeg));
}

fs::path FramePictures::path_of(size_t frame_id) const { return fmt::format("{}_{:08}.jpg", prefix_, frame_id); }

}  // namespace dusknet
