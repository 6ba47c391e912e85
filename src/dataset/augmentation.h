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
};

}  // namespace dusknet
