#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "import/onnx/array.h"

namespace dusknet::importer {

/// An index into a draft's layers, which is not yet their place in the cfg.
using LayerId = int;

struct KeyValue {
    std::string key;
    std::string value;

    bool operator==(const KeyValue&) const = default;
};

/// A key whose value is a list of layers.
struct LayerList {
    std::string key;
    std::vector<LayerId> layers;

    bool operator==(const LayerList&) const = default;
};

/// A section of the cfg that is being made.
struct DraftLayer {
    std::string kind;
    std::optional<LayerId> input;  // the layer that must come just before it
    Shape shape;                   // of its output, at the size of the translation
    std::vector<KeyValue> settings;
    std::vector<LayerList> references;
    std::string activation;     // empty if the section has no such key
    std::vector<Array> arrays;  // in the order of a .weights file
    std::string node;           // the one that it came from

    bool has_weights() const { return kind == "convolutional" || kind == "connected"; }
    std::vector<LayerId> sources() const;

    /// Sets `key` if both are the same, and otherwise `key_x` and `key_y`.
    void set_for_axes(const std::string& key, double x, double y);
};

/// The kind of a layer that scales and shifts each channel, by its two arrays. It becomes part of the layer before it,
/// or else an [affine] or a [batchnorm].
constexpr std::string_view scaling_kind = "scaling";

/// The layers that a file's nodes have asked for. Many are never used, since a later node turns out to complete a
/// pattern.
class Draft {
public:
    /// Stands for the network's input.
    static constexpr LayerId image = 0;

    explicit Draft(Shape input);

    /// Returns an earlier layer if that is the same and has no arrays.
    LayerId add(DraftLayer layer);

    const DraftLayer& operator[](LayerId id) const { return layers_[id]; }
    DraftLayer& operator[](LayerId id) { return layers_[id]; }
    int size() const { return static_cast<int>(layers_.size()); }

    /// `ends` and all that they depend on, each after its sources, with each branch in one piece.
    std::vector<LayerId> needed_by(std::span<const LayerId> ends) const;

    /// Moves scalings and activations into the layers before them, where nothing else that `ends` need reads those.
    void merge_layers(std::span<const LayerId> ends);

private:
    std::vector<DraftLayer> layers_;
    std::vector<std::vector<LayerId>> readers_;
};

/// "1,2,3"
std::string comma_list(std::span<const int64_t> numbers);

}  // namespace dusknet::importer
