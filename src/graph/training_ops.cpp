#include "graph/training_ops.h"

#include "graph/ops.h"

namespace dusknet {

Shape training_output_shape(const TrainingOp& op, std::span<const Shape> inputs) {
    const auto shape_of = [&]<class Kind>(const Kind& kind) -> Shape {
        if constexpr (is_one_of<Kind, Load, Reduce, Broadcast, DepthToSpace, ResizeGradient>) {
            return kind.shape;
        } else if constexpr (is_one_of<Kind, Moments, BatchStatistics, NormSums, NormTerms>) {
            return {inputs[0].channels, Kind::rows, 1};
        } else if constexpr (is_one_of<Kind, PoolGradient, LocalGradient, AttentionGradient>) {
            return inputs[1];
        } else if constexpr (is_one_of<Kind, WeightGradient, ArrayGradient>) {
            return {1, 1, 1};  // never written; it keeps the node from being pruned
        } else {
            return inputs[0];
        }
    };
    return std::visit(shape_of, op);
}

}  // namespace dusknet
