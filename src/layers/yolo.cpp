#include "layers/heads.h"
#include "layers/registry.h"

namespace dusknet::layers {
namespace {

ValueId add_yolo_head(LayerContext& layer, Head head) {
    Keys& keys = layer.keys();
    head.scale_x_y = keys.positive_real("scale_x_y", 1);
    const float beta = keys.real("beta_nms", head.overlap.beta);
    const std::string_view nms = keys.choice("nms_kind", {"default", "greedynms", "diounms", "cornersnms"});
    head.overlap.penalises_distance = nms == "greedynms" || nms == "diounms";
    if (nms == "diounms") head.overlap.beta = beta;  // Darknet's greedynms does not read it
    keys.ignore(
        "ignore_thresh truth_thresh iou_thresh iou_thresh_kind iou_loss iou_normalizer obj_normalizer cls_normalizer "
        "delta_normalizer uc_normalizer max_delta counters_per_class label_smooth_eps objectness_smooth focal_loss "
        "show_details beta1 embedding_layer track_history_size sim_thresh dets_for_track dets_for_show "
        "track_ciou_norm");
    return add_anchored_head(layer, head, layer.shape(Graph::input).size());
}

}  // namespace

/// The head of YOLOv3 and later. Its anchors are in pixels of the network's input, whatever size that has.
ValueId yolo(LayerContext& layer) {
    return add_yolo_head(layer, {.kind = HeadKind::yolo, .new_coords = layer.keys().flag("new_coords")});
}

/// The same, with an uncertainty for each coordinate.
ValueId gaussian_yolo(LayerContext& layer) {
    const std::string_view point = layer.keys().choice("yolo_point", {"center", "left_top", "right_bottom"});
    Head head{.kind = HeadKind::gaussian_yolo};
    if (point == "left_top") head.point = BoxPoint::left_top;
    if (point == "right_bottom") head.point = BoxPoint::right_bottom;
    return add_yolo_head(layer, head);
}

}  // namespace dusknet::layers
