#include "dataset/clips.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "dataset/label_sources.h"
#include "image/codecs/decode.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;
using Parts = std::vector<std::string>;

bool is_counter(const std::string& part) { return part.front() >= '0' && part.front() <= '9'; }
bool says_frame(const std::string& part) { return part.ends_with("frame") || part == "frames" || part == "frm"; }

/// "mp" is what `name_parts` leaves of mp4.
bool says_film(const std::string& part) {
    static const std::set<std::string_view> words{"clip", "clips",    "video", "videos",    "vid",
                                                  "seq",  "sequence", "mp",    "sequences", "mov",
                                                  "avi",  "mkv",      "webm",  "mvi",       "movie"};
    return words.contains(part) || says_frame(part);
}

/// Without what Roboflow adds, which turns a.jpg into a_jpg.rf.HASH.jpg.
Parts parts_of_original(const fs::path& file) {
    const fs::path shorter = file.stem().stem();
    if (shorter.extension() != ".rf") return name_parts(file.stem().native());
    Parts parts = name_parts(shorter.stem().native());
    if (!parts.empty() && has_image_extension("a." + parts.back())) parts.pop_back();
    return parts;
}

/// Files that differ only in a counter.
struct Series {
    std::string name;
    bool is_film = false;      // by a word in its path
    bool is_numbered = false;  // as GOPR0042_000017 is, and IMG_0017 is not
};

Series series_of(const fs::path& file) {
    Parts parts = parts_of_original(file);
    auto counter = std::ranges::adjacent_find(
        parts, [](const std::string& word, const std::string& next) { return says_frame(word) && is_counter(next); });
    if (counter == parts.end())
        counter = std::find_if(parts.rbegin(), parts.rend(), is_counter).base();
    else
        counter += 2;
    if (counter == parts.begin()) return {};
    const Parts before(parts.begin(), counter - 1);
    Parts after(counter, parts.end());
    if (std::ranges::none_of(after, says_film)) after.clear();  // a time, or the tag of an augmented copy
    return {fmt::format("{}/{} {}", file.parent_path().native(), fmt::join(before, " "), fmt::join(after, " ")),
            std::ranges::any_of(parts, says_film) ||
                std::ranges::any_of(name_parts(file.parent_path().native()), says_film),
            std::ranges::any_of(before, is_counter) && !std::ranges::all_of(before, is_counter)};
}

/// The names of the folders round all the photos say nothing about any one.
fs::path common_folder(std::span<const Photo> photos) {
    fs::path folder = photos.empty() ? fs::path() : photos.front().file.parent_path();
    for (const Photo& photo : photos) {
        while (folder.has_relative_path() && !photo.file.native().starts_with((folder / "").native())) {
            folder = folder.parent_path();
        }
    }
    return folder;
}

}  // namespace

std::vector<std::string> find_clips(std::span<const Photo> photos) {
    const fs::path root = common_folder(photos);
    std::vector<Series> series;
    std::set<std::string> numbered;
    std::map<int, std::set<std::string>> series_by_class;
    for (const Photo& photo : photos) {
        const Series& own = series.emplace_back(series_of(photo.file.lexically_relative(root)));
        if (own.is_numbered) numbered.insert(own.name);
        for (const Outline& outline : photo.outlines) series_by_class[outline.class_id].insert(own.name);
    }
    // Numbered series are taken for clips if there are several, unless they go by class, as class1_001 does.
    constexpr size_t least_series = 3;
    if (numbered.size() < least_series) numbered.clear();
    for (const auto& [id, names] : series_by_class) {
        if (names.size() == 1) numbered.erase(*names.begin());
    }
    std::vector<std::string> clips;
    clips.reserve(series.size());
    for (const Series& own : series) clips.push_back(own.is_film || numbered.contains(own.name) ? own.name : "");
    return clips;
}

}  // namespace dusknet
