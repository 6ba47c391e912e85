#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/heads/branches.h"
#include "import/layer_maker.h"

namespace dusknet::importer {

/// A family of models, as one file's graph shows it.
struct Family {
    std::string name;
    std::vector<DraftLayer> heads;
    int classes = 0;
    std::vector<KeyValue> net;  // its publisher's preprocessing and NMS
    std::string pixels;         // that preprocessing, in words
    std::string only_class;     // the name of its class, if it is made for one
};

/// What a recogniser looks at.
struct Evidence {
    const Translation& translation;
    std::vector<Level> levels;
    std::optional<LayerId> prototypes;  // of masks; they are not among the levels
    LayerMaker maker;

    int channels(LayerId layer) const { return maker.shape(layer).channels; }
};

/// Nothing if the graph is of no family that is known.
std::optional<Family> recognise_family(Translation& translation);

// Each gives nothing unless every branch has its place in that family's head.

std::optional<Family> recognise_yolov5(Evidence& evidence);
std::optional<Family> recognise_yolov8(Evidence& evidence);
std::optional<Family> recognise_ultralytics_classifier(Evidence& evidence);
std::optional<Family> recognise_yolox(Evidence& evidence);
std::optional<Family> recognise_yunet(Evidence& evidence);
std::optional<Family> recognise_nanodet(Evidence& evidence);

/// Adds a level's layer to the list of that key.
void add_to_list(DraftLayer& head, std::string_view key, LayerId layer);

/// Whether every list of the head has a layer for each level, all with the same number of channels.
bool has_even_lists(const DraftLayer& head, const Evidence& evidence);

}  // namespace dusknet::importer
