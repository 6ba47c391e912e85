#pragma once

#include <cstdint>
#include <vector>

#include "api/dusknet/detector.h"
#include "detect/box_index.h"
#include "image/rectangle.h"

namespace dusknet {

/// Makes an image's objects of those that were found in overlapping windows on it.
///
/// Two windows have seen the same object if its boxes agree in the part of the image that both show. So a piece that a
/// border cut matches the whole object, or the next piece, and a small object inside a large one does not.
class Stitcher {
public:
    explicit Stitcher(Size image) : image_(image) {}

    /// `objects` are in the window's own terms.
    void add(Rectangle window, std::vector<Object> objects);

    /// Best first.
    std::vector<Object> finish(const Request& request) &&;

private:
    /// An object in the image's terms, and what was in view when it was found.
    struct Sighting {
        Object object;
        Rectangle view;
        int window = 0;
        bool is_of_pieces = false;  // then even a whole box may lack a corner of its mask
    };

    bool is_cut(const Sighting& sighting) const;
    void absorb(Sighting& sighting, Sighting other) const;
    /// In fractions of the image.
    Box place_of(const Sighting& sighting) const;
    /// Takes every free sighting of the same object. `index` has their places.
    void absorb_all(Sighting& sighting, const BoxIndex& index, bool agnostic);

    Size image_;
    std::vector<Rectangle> windows_;
    std::vector<Sighting> sightings_;
    std::vector<uint8_t> is_taken_;  // by sighting
};

}  // namespace dusknet
