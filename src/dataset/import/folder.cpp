#include "dataset/import/folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/collect_error.h"
#include "dataset/label_sources.h"
#include "formats/image_list.h"
#include "formats/labels.h"
#include "formats/text.h"
#include "image/codecs/decode.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

bool is_clutter(const std::string& name) {
    // The last two hold PASCAL VOC's masks, which are named as its photos are.
    return name.starts_with('.') || name == "__MACOSX" || name == "SegmentationClass" || name == "SegmentationObject";
}

bool says_only_the_kind(std::string_view folder) {
    static const std::set<std::string_view> kinds{"images", "image",       "img",        "imgs", "jpegimages", "labels",
                                                  "label",  "annotations", "annotation", "xml",  "xmls"};
    return kinds.contains(folder);
}

/// A folder's share of a place: "/train" for train and train_labels, and nothing for labels.
std::string without_the_kind(const std::string& folder) {
    std::vector<std::string> parts = name_parts(folder);
    if (std::erase_if(parts, says_only_the_kind) == 0)
        return folder.empty() || folder == "." ? "" : "/" + lower_case(folder);
    std::string place;
    for (const std::string& part : parts) place += (place.empty() ? "/" : "_") + part;
    return place;
}

/// Of several files in the place of an image, those that `map` and `train` would find are the usual ones.
void keep_the_usual(const fs::path& image, std::vector<fs::path>& usual, std::vector<fs::path>& others) {
    if (usual.size() < 2) return;
    const std::vector<fs::path> found = label_files_in(label_folders(image.parent_path()), image);
    const auto rest = std::stable_partition(usual.begin(), usual.end(), [&](const fs::path& file) {
        std::error_code ignored;
        return std::ranges::any_of(found, [&](const fs::path& other) { return fs::equivalent(file, other, ignored); });
    });
    if (rest == usual.begin()) return;
    others.insert(others.end(), rest, usual.end());
    usual.erase(rest, usual.end());
}

/// Links to folders are followed, but not back into one that is being walked.
void walk(const fs::path& folder, std::vector<fs::path>& ancestors, std::vector<fs::path>& files) {
    std::error_code code;
    const fs::path real = fs::canonical(folder, code);
    if (std::ranges::find(ancestors, real) != ancestors.end()) return;
    const fs::directory_iterator entries(folder, code);
    if (code)
        throw Error({folder.string()}, "cannot be read as a folder: " + code.message(), "unpack any archive first");
    ancestors.push_back(real);
    for (const fs::directory_entry& entry : entries) {
        if (is_clutter(entry.path().filename().string())) continue;
        if (entry.is_directory(code)) walk(entry.path(), ancestors, files);
        if (entry.is_regular_file(code)) files.push_back(entry.path());
    }
    ancestors.pop_back();
}

/// The place itself, and then what follows each of its slashes.
std::vector<std::string> endings_of(const std::string& place) {
    std::vector<std::string> endings{place};
    for (size_t at = place.find('/'); at != std::string::npos; at = place.find('/', at + 1)) {
        endings.push_back(place.substr(at + 1));
    }
    return endings;
}

}  // namespace

Folder::Folder(const Path& root) : root_(root) {
    std::vector<Path> ancestors;
    std::vector<Path> files;
    walk(root, ancestors, files);
    // Frames must follow each other: 9 comes before 10.
    std::ranges::sort(files, [](const Path& a, const Path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    for (Path& file : files) {
        (has_image_extension(file) ? images_ : others_[lower_case(file.extension().string())])
            .push_back(std::move(file));
    }
    if (images_.empty()) throw Error({root.string()}, "holds no images", "export the images along with the labels");
    for (size_t image = 0; image < images_.size(); ++image) {
        const std::string place = place_of(images_[image]);
        for (const std::string& ending : endings_of(place)) images_by_ending_[ending].push_back(image);
        for (size_t at = 0; at != std::string::npos; at = place.find('/', at + 1))
            image_places_.insert(place.substr(0, at));
    }
}

const std::vector<fs::path>& Folder::files(const std::string& extension) const {
    static const std::vector<Path> none;
    const auto found = others_.find(extension);
    return found == others_.end() ? none : found->second;
}

Folder::Match Folder::match(const Path& label_file) const {
    const std::string place = place_of_folder(label_file.parent_path());
    Path beside = root_;
    for (const Path& part : label_file.parent_path().lexically_relative(root_)) {
        if (!is_label_folder(part.native())) beside /= part;
    }
    for (const std::string& name : image_names_for(label_file)) {
        if (std::vector<size_t> images = images_at(fmt::format("{}/{}", place, name), label_file); !images.empty())
            return {images, true};
        std::vector<size_t> images = images_at(place_of_folder(beside) + "/" + name, label_file);
        // Where the file's own place has images, its image is missing, and a namesake elsewhere is another photo.
        if (!images.empty() && !has_images_under(place)) return {images};
        images = images_at(name, label_file);
        if (images.size() == 1 && (!has_images_under(place) || place_of(images_[images[0]]).starts_with(place + "/"))) {
            return {images};
        }
    }
    return {};
}

std::vector<size_t> Folder::images_at(const std::string& ending, const Path& label_file) const {
    const auto found = images_by_ending_.find(ending);
    if (found == images_by_ending_.end()) return {};
    std::vector<size_t> images = found->second;
    if (images.size() == 1) return images;
    const Path stem = label_file.stem();
    std::erase_if(images,
                  [&](size_t image) { return images_[image].stem() != stem && images_[image].filename() != stem; });
    return images;
}

std::vector<fs::path> Folder::label_files(const std::string& extension, Collection& collection) const {
    std::vector<std::vector<Path>> usual(images_.size());
    std::vector<std::vector<Path>> others(images_.size());
    for (const Path& file : files(extension)) {
        const auto [images, is_in_place] = match(file);
        for (const size_t image : images) (is_in_place ? usual : others)[image].push_back(file);
    }
    std::vector<Path> labels(images_.size());
    for (size_t image = 0; image < labels.size(); ++image) {
        if (usual[image].empty() && others[image].empty()) continue;
        keep_the_usual(images_[image], usual[image], others[image]);
        labels[image] = (usual[image].empty() ? others : usual)[image].front();
        if (!collection.errors.empty()) continue;  // two folders that disagree do so many times
        collect_error(collection.errors,
                      [&] { labels[image] = choose_label_file(usual[image], others[image], collection.warnings); });
    }
    return labels;
}

std::optional<size_t> Folder::find_image(std::string_view written, const Path& referrer,
                                         std::string_view subfolder) const {
    Path path = Path(unix_spelling(written)).relative_path();
    if (!has_image_extension(path)) path += ".any";  // a bare name, which may have dots of its own
    const Path folder = referrer.parent_path();
    const std::string place = place_of(folder / path);
    std::vector<std::string> endings = endings_of(place);
    endings.insert(endings.begin() + 1, place_of(folder / subfolder / path));
    // A list in ImageSets/Main speaks of the images two folders up.
    endings.insert(endings.begin() + 2, place_of(folder / "../.." / path));
    for (const std::string& ending : endings) {
        if (images_by_ending_.contains(ending)) return only_image(ending, path.filename());
    }
    return {};
}

std::optional<size_t> Folder::only_image(const std::string& ending, const Path& name) const {
    std::vector<size_t> fitting = images_by_ending_.at(ending);
    if (fitting.size() > 1)
        std::erase_if(fitting, [&](size_t image) {
            return images_[image].filename() != name && (images_[image].stem() += ".any") != name;
        });
    return fitting.size() == 1 ? std::optional(fitting.front()) : std::nullopt;
}

std::string Folder::place_of_folder(const Path& folder) const {
    std::string place;
    for (const Path& part : folder.lexically_relative(root_).lexically_normal()) place += without_the_kind(part);
    return place;
}

std::string Folder::place_of(const Path& file) const {
    return place_of_folder(file.parent_path()) + "/" + plain_name(file);
}

}  // namespace dusknet
