#pragma once

#include "image/codecs/cursor.h"
#include "image/codecs/survey.h"
#include "image/image.h"

namespace dusknet {

void survey_webp(Cursor file, Survey& survey);

/// In colour. Of an animation, the first frame.
Image decode_webp(const Survey& survey);

}  // namespace dusknet
