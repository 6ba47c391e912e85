#pragma once

#include <optional>
#include <span>
#include <string>

#include "api/dusknet/geometry.h"
#include "core/error.h"
#include "image/paint.h"

namespace dusknet {

/// A frame with a caption.
struct Annotation {
    Rectangle frame;
    Colour colour{};
    std::string name;                     // UTF-8; shortened if the picture is too narrow for it
    std::string score;                    // follows the name, and is never shortened
    int class_id = -1;                    // stands for a name that no font can show; without it, a question mark does
    std::span<const Point> corners = {};  // if there are any, their outline takes the place of the frame
    std::span<const Keypoint> keypoints = {};
    const Mask* mask = nullptr;
};

/// Draws on a colour image, with lines and text in proportion to its size. Earlier annotations lie on top and get the
/// first choice of place for their captions, which stay inside the picture. In a crowd, a caption that would hide
/// another or an object is left out, and so are all once they cover a quarter of the picture.
void annotate(Image& image, std::span<const Annotation> annotations);

/// A note for the user, if `annotate` would draw a number for any of these names.
std::optional<Diagnostic> note_on_fonts(std::span<const std::string> names);

}  // namespace dusknet
