#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "core/shape.h"
#include "dataset/remarks.h"
#include "image/rectangle.h"

namespace dusknet {

enum class Subset { train, valid, test, none };

/// What a box stands for. The official measures count a difficult object or a crowd neither for nor against.
enum class BoxKind { object, difficult, crowd };

/// A labelled object by its edges.
struct Outline {
    int class_id = 0;
    double left = 0;
    double top = 0;
    double right = 0;
    double bottom = 0;
    BoxKind kind = BoxKind::object;

    double width() const { return right - left; }
    double height() const { return bottom - top; }

    auto operator<=>(const Outline&) const = default;  // NOLINT(modernize-use-nullptr): misfires on <=>
};

/// The box round the points x0, y0, x1, y1 and so on, of which there is at least one.
Outline outline_of(int class_id, const std::vector<double>& points);

/// The box round `box` once that is turned about its centre. It must be in pixels.
Outline outline_of_turned(const Outline& box, double degrees);

struct Photo {
    std::filesystem::path file;
    std::string label_file;  // empty if it has none
    std::vector<Outline> outlines;
    std::vector<Outline> ignored;  // those that do not count, once the import is done
    bool lost_labels = false;      // some gave no box, so it may show something even if it has no outlines
    bool in_pixels = false;        // else in fractions of the image, as all outlines are after `inspect`
    Size size;                     // as the labels state it, if they do; after `inspect`, that of the upright image
    Subset subset = Subset::none;
    uint64_t hash = 0;  // see `perceptual_hash`

    uint64_t identity = 0;               // see `identify`
    bool keeps_side = false;             // its subset is settled, so a split leaves it there
    bool is_background = false;          // from a folder of them, and not from the labelled one
    std::optional<Rectangle> tile = {};  // the part of the file that it is, if not all; its size is then the part's
};

/// A labelled folder, in the same terms whichever tool exported it.
struct Collection {
    std::string format;
    std::vector<std::filesystem::path> name_files;  // where the names came from, if not from the labels
    std::vector<std::string> names;
    std::vector<Photo> photos;
    std::vector<Diagnostic> errors;  // labels that cannot be read
    Remarks warnings;

    /// The number of the class `name`, which is added if it is new.
    int class_id(std::string_view name);

    /// Class i becomes `new_ids[i]`, or loses its outlines if that is negative.
    void renumber(const std::vector<int>& new_ids, std::vector<std::string> new_names);

    int64_t count(Subset subset) const;
    std::vector<int64_t> boxes_per_class(Subset subset) const;
};

}  // namespace dusknet
