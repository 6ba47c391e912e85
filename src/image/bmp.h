#pragma once

#include "image/cursor.h"
#include "image/image.h"
#include "image/survey.h"

namespace dusknet {

void survey_bmp(Cursor file, Survey& survey);

/// The two kinds of BMP that stb_image does not read: RLE4 and RLE8.
Image decode_run_length_bmp(const Survey& survey);

}  // namespace dusknet
