#pragma once

#include <optional>

#include "image/codecs/cursor.h"
#include "image/codecs/survey.h"
#include "image/image.h"

namespace dusknet {

void survey_png(Cursor file, Survey& survey);

/// Decodes the usual PNG, with 8-bit samples and no palette or interlacing, through libdeflate. That is much faster
/// than stb_image, which is left the other kinds, and the damaged files.
std::optional<Image> decode_plain_png(const Survey& survey);

}  // namespace dusknet
