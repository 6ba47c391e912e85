#pragma once

#include <limits>
#include <string>
#include <vector>

#include "heads/anchor_based.h"

namespace dusknet::heads {

/// The keys that shape the loss of a [yolo] head, by their names in a cfg.
struct YoloLoss {
    bool is_yolov5 = false;  // `loss`; only the first three normalizers then count
    float ignore_thresh = 0.5F;
    float truth_thresh = 1;
    float iou_thresh = 1;
    IouKind iou_thresh_kind = IouKind::iou;
    bool mse = true;  // else boxes train by `iou_loss`
    IouKind iou_loss = IouKind::iou;
    float iou_normalizer = 0.75F;
    float obj_normalizer = 1;
    float cls_normalizer = 1;  // counts only with `class_weights`, as in Darknet
    float delta_normalizer = 1;
    float max_delta = std::numeric_limits<float>::max();
    std::vector<float> class_weights;  // from counters_per_class: none, or one for each class
    float label_smooth_eps = 0;
    bool objectness_smooth = false;
    bool focal_loss = false;
    bool show_details = true;  // chooses the form of the reported cost
};

/// The head of YOLOv3 and later.
struct YoloHead {
    static constexpr HeadTraits traits{.section = "yolo", .darknet_type = 28};

    AnchorDecoder decoder;
    AnchorList anchors;  // those of every head compete for each label
    YoloLoss keys;

    static ValueId read(LayerContext& layer);

    /// Reads all keys but `new_coords`, for heads that build on this one. The arguments are `read_anchor_head`'s.
    static YoloHead read_keys(LayerContext& layer, Head& head, int first_class);

    std::string fingerprint() const { return decoder.fingerprint(); }
    static std::vector<Setting> anchor_settings(const NewAnchors& fitted);
    void check_trainable(Keys& section, const Section* previous) const;
    std::vector<InitialBiases> initial_biases(const Head& head) const;
    double loss(const Head& head, const LossInput& input, View delta) const;
};

}  // namespace dusknet::heads
