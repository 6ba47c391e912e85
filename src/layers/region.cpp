#include "layers/heads.h"
#include "layers/registry.h"

namespace dusknet::layers {

/// YOLOv2's head. Its anchors are in grid cells.
ValueId region(LayerContext& layer) {
    Keys& keys = layer.keys();
    Head head{.kind = HeadKind::region,
              .softmax = keys.flag("softmax"),
              .drops_unlikely = keys.integer("classfix", 0, {-1, 2}) == -1};
    keys.refuse("tree background");
    keys.ignore(
        "thresh bias_match rescore coord_scale object_scale noobject_scale class_scale mask_scale focal_loss log sqrt "
        "absolute");
    return add_anchored_head(layer, head, layer.shape(layer.input()).size());
}

}  // namespace dusknet::layers
