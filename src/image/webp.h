#pragma once

#include "image/cursor.h"
#include "image/image.h"
#include "image/survey.h"

namespace dusknet {

void survey_webp(Cursor file, Survey& survey);

/// In colour. Of an animation, the first frame.
Image decode_webp(const Survey& survey);

}  // namespace dusknet
