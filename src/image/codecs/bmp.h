#pragma once

#include "image/codecs/cursor.h"
#include "image/codecs/survey.h"
#include "image/image.h"

namespace dusknet {

void survey_bmp(Cursor file, Survey& survey);

/// The two kinds of BMP that stb_image does not read: RLE4 and RLE8.
Image decode_run_length_bmp(const Survey& survey);

}  // namespace dusknet
