#pragma once

#include <string>

#include "video/frame.h"

namespace dusknet::video {

// Just enough of Matroska (RFC 9559) to give ffmpeg bare pixels with their times.

/// The start of a stream of frames like `first`.
std::string matroska_header(const VideoFrame& first);

/// What goes before a frame's pixels.
std::string matroska_frame_header(const VideoFrame& frame);

}  // namespace dusknet::video
