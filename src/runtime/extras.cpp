#include "runtime/extras.h"

#include <cmath>
#include <utility>

#include "heads/extras.h"
#include "image/mask.h"

namespace dusknet {
namespace {

/// The place in its head that a box comes from.
struct BoxSource {
    const Head* head = nullptr;
    int cell = 0;
    int slot = 0;

    heads::Prior<float> prior() const { return heads::prior_of(head->grid, cell); }

    /// One of the box's own values in a branch of its head.
    float read(ConstView branch, int entry) const {
        const int channel = slot * (branch.shape.channels / head->boxes_per_cell) + entry;
        return branch.data[cell * branch.pixel_stride + channel * branch.channel_stride];
    }
};

BoxSource source_of(const Graph& graph, int64_t box_id) {
    const Head* head = graph.heads.data();
    for (; box_id >= head->boxes(); ++head) box_id -= head->boxes();
    return {head, static_cast<int>(box_id / head->boxes_per_cell), static_cast<int>(box_id % head->boxes_per_cell)};
}

Point in_pixels(Vector2<float> in_input, const ImageMapping& mapping, const Result& result) {
    return {mapping.x(in_input.x) * static_cast<float>(result.width),
            mapping.y(in_input.y) * static_cast<float>(result.height)};
}

/// Inverts one axis of an ImageMapping. Pixels' centres are at a half, in the image and in the prototypes.
MaskAxis mask_axis(float centre, float scale, int pixels, int samples) {
    const double step = samples / (double{scale} * pixels);
    return {double{centre} * samples - 0.5 + (0.5 - pixels / 2.0) * step, step};
}

/// The pixels whose top left corners lie in the object's box.
Rectangle pixels_inside(const Object& object) {
    const auto edge = [](float at) { return static_cast<int>(std::ceil(at)); };
    return {edge(object.left), edge(object.top), edge(object.right), edge(object.bottom)};
}

}  // namespace

OrientedBoxes ExtrasReader::turn(std::vector<Detection>& candidates) const {
    OrientedBoxes boxes;
    const Graph& graph = session_.plan().graph();
    if (!extras_of(graph).angles) return boxes;
    for (Detection& candidate : candidates) {
        const BoxSource source = source_of(graph, candidate.box_id);
        const AngleBranch& branch = *source.head->extras.angles;
        const float raw = source.read(session_.output(branch.input, slot_), 0);
        const OrientedBox box = heads::turned<ScalarMath>(candidate.box, branch, raw, source.prior());
        boxes.try_emplace(candidate.box_id, box);
        candidate.box = box.bounds();
    }
    std::erase_if(candidates, [](const Detection& d) { return !std::isfinite(d.box.x + d.box.y + d.box.area()); });
    return boxes;
}

void ExtrasReader::complete(Result& result, const OrientedBoxes& oriented, bool with_masks) const {
    if (result.objects.empty()) return;
    const Graph& graph = session_.plan().graph();
    const Extras extras = extras_of(graph);
    const ImageMapping mapping =
        mapping_to_image({result.width, result.height}, graph.shape(Graph::input).size(), graph.preprocessing);
    if (extras.keypoints) add_keypoints(result, mapping);
    if (extras.masks && with_masks) add_masks(result, mapping);
    if (!extras.angles) return;
    for (Object& object : result.objects) {
        for (const Vector2<float> corner : oriented.at(object.box_id).corners())
            object.corners.push_back(in_pixels(corner, mapping, result));
    }
}

void ExtrasReader::add_keypoints(Result& result, const ImageMapping& mapping) const {
    for (Object& object : result.objects) {
        const BoxSource source = source_of(session_.plan().graph(), object.box_id);
        const KeypointBranch& branch = *source.head->extras.keypoints;
        const ConstView tensor = session_.output(branch.input, slot_);
        for (int index = 0; index < branch.count; ++index) {
            const auto raw = [&](int value) { return source.read(tensor, index * branch.values + value); };
            const auto [x, y] =
                in_pixels(heads::keypoint_of(branch, {raw(0), raw(1)}, source.prior()), mapping, result);
            const float score = branch.values > 2 ? ScalarMath::logistic(raw(2)) : 1;
            object.keypoints.push_back(std::isfinite(x + y + score) ? Keypoint{x, y, score} : Keypoint{});
        }
    }
}

void ExtrasReader::add_masks(Result& result, const ImageMapping& mapping) const {
    const Graph& graph = session_.plan().graph();
    const ConstView tensor = session_.output(extras_of(graph).masks->prototypes, slot_);
    const Prototypes prototypes{tensor,
                                {result.width, result.height},
                                mask_axis(mapping.centre_x, mapping.scale_x, result.width, tensor.shape.width),
                                mask_axis(mapping.centre_y, mapping.scale_y, result.height, tensor.shape.height)};
    const size_t count = tensor.shape.channels;
    std::vector<float> coefficients;  // read here, since a device's tensors come down on one thread only
    for (const Object& object : result.objects) {
        const BoxSource source = source_of(graph, object.box_id);
        const ConstView branch = session_.output(source.head->extras.masks->coefficients, slot_);
        for (int k = 0; k < tensor.shape.channels; ++k) coefficients.push_back(source.read(branch, k));
    }
    session_.thread_pool().for_each(static_cast<int>(result.objects.size()), [&](int index, int /*worker*/) {
        Object& object = result.objects[index];
        object.mask = prototypes.mask(std::span(coefficients).subspan(index * count, count), pixels_inside(object));
    });
}

}  // namespace dusknet
