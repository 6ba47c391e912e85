#include "dataset/image_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "image/codecs/decode.h"

namespace dusknet {
namespace {

/// The side to which a large photo may be reduced. It grows in coarse steps, so that the sizes of multi-scale training
/// share one copy.
int least_side_for(Size input) {
    int side = 640;
    while (side < std::max(input.width, input.height)) side *= 2;
    return side;
}

size_t bytes_of(const LabelledImage& entry) {
    constexpr size_t bookkeeping = 256;  // the map's node and the allocator's headers
    return entry.image.bytes().size() + entry.labels.capacity() * sizeof(Label) + bookkeeping;
}

}  // namespace

ImageCache::ImageCache(const Dataset& dataset, int channels, size_t capacity_bytes)
    : dataset_(dataset), channels_(channels), capacity_bytes_(capacity_bytes) {}

std::shared_ptr<const LabelledImage> ImageCache::get(size_t image, Size input) {
    const int side = least_side_for(input);
    const Key key{image, side};
    {
        const std::scoped_lock lock(mutex_);
        if (const auto found = kept_.find(key); found != kept_.end()) return found->second;
    }
    auto entry = std::make_shared<const LabelledImage>(
        LabelledImage{load_reduced_image(dataset_.images[image], channels_, side).image, dataset_.labels(image)});
    const size_t needed = bytes_of(*entry);
    const std::scoped_lock lock(mutex_);
    if (needed <= capacity_bytes_ - bytes_ && kept_.emplace(key, entry).second) bytes_ += needed;
    return entry;
}

void ImageCache::prefetch(size_t image) const {
    {
        const std::scoped_lock lock(mutex_);
        const auto found = kept_.lower_bound({image, 0});
        if (found != kept_.end() && found->first.first == image) return;
    }
    // Only a hint: `get` reports whatever is wrong with the file.
    const int file = open(dataset_.images[image].c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return;
    posix_fadvise(file, 0, 0, POSIX_FADV_WILLNEED);
    close(file);
}

size_t ImageCache::bytes() const {
    const std::scoped_lock lock(mutex_);
    return bytes_;
}

}  // namespace dusknet
