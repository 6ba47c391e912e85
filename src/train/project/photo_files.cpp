#include "train/project/photo_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/thread_pool.h"
#include "dataset/dataset.h"
#include "formats/files/output_file.h"
#include "formats/text.h"
#include "image/codecs/decode.h"
#include "image/codecs/encode.h"
#include "image/tiles.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

std::string label_line(const Outline& box) {
    return fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}", box.class_id, (box.left + box.right) / 2,
                       (box.top + box.bottom) / 2, box.width(), box.height());
}

/// `stem` is the path of the files, without their extensions.
void write_photo_labels(const Photo& photo, const std::string& stem) {
    std::map<std::string, std::vector<std::string>> lines{{".txt", {}}};
    for (const Outline& box : photo.outlines) lines[".txt"].push_back(label_line(box));
    for (const Outline& box : photo.ignored) {
        lines[box.kind == BoxKind::crowd ? crowd_extension : difficult_extension].push_back(label_line(box));
    }
    for (const auto& [extension, of_file] : lines) write_lines(stem + extension, of_file);
}

/// Some file systems, such as exFAT, have no links.
void link_or_copy(const fs::path& image, const fs::path& link) {
    std::error_code code;
    fs::create_symlink(real_path(image), link, code);
    if (code) copy_output(image, link);
}

/// Gives images from different folders different names, even where case does not count.
class UniqueNames {
public:
    std::string stem_for(const fs::path& image) {
        std::string stem = image.stem().string();
        std::ranges::replace_if(
            stem, [](char letter) { return letter == '\n' || letter == '\r'; }, '_');
        int& uses = uses_[lower_case(stem)];
        if (++uses == 1) return stem;
        return stem_for(fmt::format("{}-{}.any", stem, uses));
    }

private:
    std::unordered_map<std::string, int> uses_;
};

class PhotoWriter {
public:
    explicit PhotoWriter(fs::path folder) : folder_(std::move(folder)) {}

    /// Writes its labels, and returns the path of its image in the project. A tile's image waits for `write_tiles`.
    std::string add(const Photo& photo, const char* side) {
        const fs::path place = photo.tile ? tiles_folder_name : side;
        const auto [names, is_first] = names_.try_emplace(place);
        if (is_first) {
            for (const char* kind : {"images", "labels"}) create_output_folder(folder_ / kind / place);
        }
        const fs::path name =
            photo.tile
                ? fs::path(fmt::format("{}_{}_{}.jpg", photo.file.stem().string(), photo.tile->left, photo.tile->top))
                : photo.file;
        const std::string stem = names->second.stem_for(name);
        const fs::path image = "images" / place / (stem + name.extension().string());
        write_photo_labels(photo, folder_ / "labels" / place / stem);
        if (photo.tile) {
            if (sources_.empty() || sources_.back().file != photo.file) sources_.push_back({photo.file});
            sources_.back().tiles.emplace_back(*photo.tile, image);
        } else {
            link_or_copy(photo.file, folder_ / image);
        }
        return image;
    }

    void write_tiles(int threads) const {
        ThreadPool(threads).for_each(static_cast<int>(sources_.size()), [&](int index, int /*worker*/) {
            const Image image = load_image(sources_[index].file);
            for (const auto& [place, path] : sources_[index].tiles) {
                OutputFile file(folder_ / path);
                file.write(encode_jpeg(cropped(image, place)));
                file.commit();
            }
        });
    }

private:
    struct TileSource {
        fs::path file;
        std::vector<std::pair<Rectangle, fs::path>> tiles = {};
    };

    fs::path folder_;
    std::map<fs::path, UniqueNames> names_;  // by the folder under images/
    std::vector<TileSource> sources_;
};

}  // namespace

void write_lines(const fs::path& path, const std::vector<std::string>& lines) {
    OutputFile file(path);
    for (const std::string& line : lines) file.write(line + "\n");
    file.commit();
}

void write_photo_files(const Import& import, const Collection& training, const fs::path& folder, int threads) {
    PhotoWriter writer(folder);
    std::map<fs::path, std::string> links;
    const auto write_side = [&](const Collection& collection, Subset subset, const char* side) {
        std::vector<std::string> list;
        for (const Photo& photo : collection.photos) {
            if (photo.subset != subset) continue;
            const std::string image = writer.add(photo, side);
            if (!photo.tile) links[photo.file] = image;
            list.push_back("./" + image);
        }
        write_lines(folder / fmt::format("{}.txt", side), list);
    };
    write_side(training, Subset::train, "train");
    write_side(import.collection, Subset::valid, "valid");
    writer.write_tiles(threads);

    std::vector<PhotoRecord> records;
    for (const Photo& photo : import.collection.photos)
        records.push_back(
            {real_path(photo.file), links[photo.file], photo.subset, photo.identity, photo.hash, photo.is_background});
    for (PhotoRecord record : import.absent) {
        record.link.clear();
        record.is_background = false;  // or it would be asked for again
        records.push_back(std::move(record));
    }
    write_photo_records(folder / photo_records_name, records);
}

}  // namespace dusknet
