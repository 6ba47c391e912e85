#pragma once

#include "image/cursor.h"
#include "image/survey.h"

namespace dusknet {

/// Walks a JPEG's markers. It throws for a missing scan or restart interval too, whose pixels stb_image would make up.
void survey_jpeg(Cursor file, Survey& survey);

}  // namespace dusknet
