#pragma once

#include <memory>

#include "core/tensor.h"
#include "core/thread_pool.h"
#include "image/image_view.h"
#include "image/placement.h"

namespace dusknet {

/// Makes a network's input of an image. It keeps its tables from one image to the next, and allocates nothing while
/// the sizes stay the same.
class Resizer {
public:
    Resizer();
    ~Resizer();

    /// Fills `target`, which is planar. Only a grey image fits a grey target.
    void resize(const ImageView& image, const Preprocessing& preprocessing, View target, ThreadPool& thread_pool);

private:
    class Workspace;

    std::unique_ptr<Workspace> workspace_;
};

}  // namespace dusknet
