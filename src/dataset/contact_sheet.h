#pragma once

#include <span>
#include <string>

#include "core/shape.h"
#include "dataset/audit.h"
#include "dataset/augmentation.h"
#include "image/image.h"

namespace dusknet {

/// A dozen faultless images, of as many classes as possible, as a network with this `input` sees them. Each is shown
/// plain, and augmented below that, with its labels drawn. There must be such an image, and a name for each class.
Image draw_contact_sheet(const Dataset& dataset, const Audit& audit, const Augmentation& augmentation,
                         Preprocessing preprocessing, Shape input, std::span<const std::string> names);

}  // namespace dusknet
