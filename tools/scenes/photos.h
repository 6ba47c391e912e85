#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "core/thread_pool.h"
#include "face.h"
#include "scene.h"

namespace dusknet::scenes {

/// A part of a photo that can be pasted elsewhere.
struct CutOut {
    const Image* photo = nullptr;
    Bounds bounds;
    SignClass sign_class = traffic_light;  // decides the mask

    /// Its width over its height.
    float aspect() const { return bounds.width() / bounds.height(); }

    /// `pose` places the square that stands for `bounds`.
    void paste(Canvas& canvas, const Pose& pose, const Light& light) const;
};

/// Labelled photos of road signs, held decoded.
class Photos {
public:
    Photos() = default;
    Photos(const std::filesystem::path& list, ThreadPool& thread_pool);
    Photos(const Photos&) = delete;
    Photos& operator=(const Photos&) = delete;

    bool empty() const { return photos_.empty(); }

    /// Covers the canvas with part of a photo, and returns the labelled objects in it.
    std::vector<Object> draw_crop(Canvas& canvas, Dice& dice) const;

    /// Those that are whole, clear of others and not tiny.
    const std::vector<CutOut>& cut_outs(SignClass sign_class) const { return cut_outs_[sign_class]; }

    /// A patch with nothing labelled in it. Pasting these too keeps a seam from being a sign of a sign.
    std::optional<CutOut> blank_patch(Dice& dice) const;

private:
    std::vector<Scene> photos_;
    std::array<std::vector<CutOut>, sign_classes> cut_outs_;
};

}  // namespace dusknet::scenes
