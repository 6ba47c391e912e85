#include "dataset/import/inspect.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/thread_pool.h"
#include "dataset/duplicates.h"
#include "formats/files/checksum.h"
#include "formats/files/input_file.h"
#include "image/codecs/decode.h"

namespace dusknet {
namespace {

constexpr int hashed_side = 64;
constexpr double rounding_slack = 1e-4;  // of the image

/// From fractions of the image as it is stored, for the EXIF orientations 5 to 8, which swap its sides.
Outline turned_upright(const Outline& box, int orientation) {
    const auto x = [&](double stored_y) { return orientation == 6 || orientation == 7 ? 1 - stored_y : stored_y; };
    const auto y = [&](double stored_x) { return orientation == 7 || orientation == 8 ? 1 - stored_x : stored_x; };
    Outline upright = outline_of(box.class_id, {x(box.top), y(box.left), x(box.bottom), y(box.right)});
    upright.kind = box.kind;
    return upright;
}

/// The size that the labels state shows whether their tool heeded EXIF, and whether the image was scaled since.
void to_fractions(Photo& photo, const ReducedImage& image, std::vector<Diagnostic>& warnings) {
    const Size upright = image.full_size;
    const Size stated = photo.size.width > 0 && photo.size.height > 0 ? photo.size : upright;
    const bool is_sideways = int64_t{stated.width - stated.height} * (upright.width - upright.height) < 0;
    const bool turn = is_sideways && image.orientation >= 5;
    if (turn) {
        warnings.push_back({{photo.file.string()}, "was labelled without its EXIF rotation, so its boxes are turned"});
    } else if (stated != upright) {
        warnings.push_back({{photo.file.string()},
                            "is not of the size that its labels state, so its boxes are scaled",
                            "see that they fit, with `detector check`"});
    }
    for (Outline& box : photo.outlines) {
        box = {box.class_id,
               box.left / stated.width,
               box.top / stated.height,
               box.right / stated.width,
               box.bottom / stated.height,
               box.kind};
        if (turn) box = turned_upright(box, image.orientation);
    }
}

void clip(Photo& photo, std::vector<Diagnostic>& warnings) {
    constexpr double least_side = 1e-5;  // label files have six decimals
    const auto inside = [](double edge) { return std::clamp(edge, 0.0, 1.0); };
    std::vector<Outline> kept;
    std::set<Outline> seen;
    for (const Outline& box : photo.outlines) {
        const Outline clipped{box.class_id,      inside(box.left),   inside(box.top),
                              inside(box.right), inside(box.bottom), box.kind};
        if (std::min(clipped.width(), clipped.height()) < least_side) {
            warnings.push_back({{photo.label_file}, "a box with no area inside its image is left out"});
            photo.lost_labels = true;
            continue;
        }
        if (!seen.insert(box).second) {
            warnings.push_back({{photo.label_file}, "repeats a box, and the duplicate is left out"});
            continue;
        }
        if (std::max({-box.left, -box.top, box.right - 1, box.bottom - 1}) > rounding_slack) {
            warnings.push_back({{photo.label_file}, "a box that reaches outside its image is clipped"});
        }
        kept.push_back(clipped);
    }
    photo.outlines = std::move(kept);
}

/// Empties the photo's `file` if it cannot be decoded.
std::vector<Diagnostic> inspect(Photo& photo) {
    std::vector<Diagnostic> warnings;
    try {
        const ReducedImage image = load_reduced_image(photo.file, 1, hashed_side);
        if (photo.in_pixels) to_fractions(photo, image, warnings);
        clip(photo, warnings);
        photo.in_pixels = false;
        photo.size = image.full_size;
        photo.hash = perceptual_hash(image.image);
    } catch (const Error& error) {
        warnings.push_back(error.diagnostic());
        warnings.back().problem += ", so it is left out";
        photo.file.clear();
    }
    return warnings;
}

}  // namespace

void inspect(Collection& collection, int threads) {
    std::vector<std::vector<Diagnostic>> warnings(collection.photos.size());
    ThreadPool(threads).for_each(static_cast<int>(warnings.size()), [&](int index, int /*worker*/) {
        warnings[index] = inspect(collection.photos[index]);
    });
    for (const std::vector<Diagnostic>& of_photo : warnings) {
        for (const Diagnostic& warning : of_photo) collection.warnings.add(warning);
    }
    std::erase_if(collection.photos, [](const Photo& photo) { return photo.file.empty(); });
}

void identify(std::span<Photo> photos, int threads) {
    ThreadPool(threads).for_each(static_cast<int>(photos.size()), [&](int index, int /*worker*/) {
        constexpr size_t piece = 1 << 16;
        InputFile file(photos[index].file, "an image");
        Checksum checksum;
        for (std::string bytes; !(bytes = file.read(piece)).empty();) checksum.add_values(bytes);
        photos[index].identity = static_cast<uint64_t>(file.size()) << 32 | checksum.value();
    });
}

}  // namespace dusknet
