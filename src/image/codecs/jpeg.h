#pragma once

#include "image/codecs/cursor.h"
#include "image/codecs/survey.h"
#include "image/image.h"

namespace dusknet {

void survey_jpeg(Cursor file, Survey& survey);

/// Decodes through libjpeg-turbo, to the pixels that Pillow gives. CMYK comes out in colour, whatever `channels` is. If
/// `least_side` is not 0, a JPEG whose shorter side is at least twice that comes out at the fewest eighths of its size
/// that keep that side.
Image decode_jpeg(const Survey& survey, int channels, int least_side);

}  // namespace dusknet
