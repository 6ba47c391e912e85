#pragma once

namespace dusknet {

/// How training images are varied. The names are those of the cfg's keys, and the defaults change nothing.
struct Augmentation {
    float jitter = 0;
    float resize = 1;
    bool flip = false;
    float hue = 0;
    float saturation = 1;
    float exposure = 1;
    bool mosaic = false;
    bool mixup = false;
    int blur = 0;
    int gaussian_noise = 0;
    int decoys = 0;         // the most in a sample
    float min_visible = 0;  // the share of a box that must show for it to stay a label
};

}  // namespace dusknet
