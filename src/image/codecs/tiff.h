#pragma once

#include "image/codecs/cursor.h"
#include "image/codecs/survey.h"
#include "image/image.h"

namespace dusknet {

void survey_tiff(Cursor file, Survey& survey);

/// The first page, in grey or in colour as it is stored.
Image decode_tiff(const Survey& survey);

}  // namespace dusknet
