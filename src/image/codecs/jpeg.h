#pragma once

#include "image/codecs/cursor.h"
#include "image/codecs/survey.h"
#include "image/image.h"

namespace dusknet {

void survey_jpeg(Cursor file, Survey& survey);

struct JpegRequest {
    int channels = 3;    // CMYK comes out in colour all the same
    int least_side = 0;  // if the shorter side is at least twice this, the fewest eighths of the size that keep it
    int orientation = 1;
    int threads = 1;
};

/// Decodes through libjpeg-turbo, to the pixels that Pillow gives.
Image decode_jpeg(const Survey& survey, const JpegRequest& request);

}  // namespace dusknet
