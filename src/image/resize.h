#pragma once

#include <memory>

#include "core/arithmetic.h"
#include "core/tensor.h"
#include "core/thread_pool.h"
#include "image/image_view.h"

namespace dusknet {

/// How an image is brought to a network's size.
enum class Fit {
    stretch,
    letterbox,   // all of the image, in proportion, on mid-grey
    centre_crop  // the middle of the image, in proportion
};

/// The size to which `fit` scales an image before it is centred on the network's input.
Size fitted_size(Size image, Size network, Fit fit);

/// Where an image lies along one axis of a network's input.
struct Centring {
    Range frame;  // all of the scaled image, which may reach outside
    Range shown;  // the positions that are not padding

    constexpr Centring(int fitted, int target, Fit fit)
        : frame{(target - fitted) / 2, (target - fitted) / 2 + fitted},
          shown(fit == Fit::letterbox ? frame : Range{0, target}) {}
};

/// Darknet's resize: bilinear with aligned corners and no antialiasing. It keeps its tables from one image to the
/// next, and allocates nothing while the target's size stays the same.
class Resizer {
public:
    Resizer();
    ~Resizer();

    /// Fills `target`, which is planar, with values from 0 to 1. Only a grey image fits a grey target.
    void resize(const ImageView& image, Fit fit, View target, ThreadPool& thread_pool);

private:
    class Workspace;

    std::unique_ptr<Workspace> workspace_;
};

}  // namespace dusknet
