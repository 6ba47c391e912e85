#pragma once

#include <span>
#include <vector>

#include "api/dusknet/detector.h"
#include "detect/oriented_nms.h"
#include "image/placement.h"
#include "runtime/session.h"

namespace dusknet {

/// Those of the first head, which the others share. None for a classifier.
inline Extras extras_of(const Graph& graph) { return graph.heads.empty() ? Extras{} : graph.heads.front().extras; }

/// Reads one image's masks, keypoints and angles from a session's last pass, for the boxes that are asked about.
class ExtrasReader {
public:
    ExtrasReader(Session& session, int slot) : session_(session), slot_(slot) {}

    /// For a model with angles: turns each candidate, and gives it the upright box round its corners. Call it while the
    /// boxes are in fractions of the input.
    OrientedBoxes turn(std::vector<Detection>& candidates) const;

    /// Gives the objects of `result` their keypoints, their corners from `oriented` and, if wanted, their masks.
    void complete(Result& result, const OrientedBoxes& oriented, bool with_masks) const;

private:
    void add_keypoints(Result& result, const ImageMapping& mapping) const;
    void add_masks(Result& result, const ImageMapping& mapping) const;

    Session& session_;
    int slot_;
};

}  // namespace dusknet
