#include "import/cfg_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "graph/batch_norm.h"

namespace dusknet::importer {
namespace {

/// A file's own text must not end the comment that holds it.
std::string comment(std::string_view text) {
    constexpr size_t longest = 160;
    std::string line(text.substr(0, longest));
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
    return "# " + line + "\n";
}

DraftLayer as_section(DraftLayer layer) {
    if (layer.kind != scaling_kind) return layer;
    const std::span<const float> offsets = layer.arrays[0].floats();
    const std::span<const float> factors = layer.arrays[1].floats();
    const auto is_uniform = [](std::span<const float> values) {
        return std::ranges::count(values, values.front()) == std::ssize(values);
    };
    if (is_uniform(offsets) && is_uniform(factors)) {
        layer.kind = "affine";
        layer.settings = {{"scale", fmt::format("{}", factors[0])}, {"offset", fmt::format("{}", offsets[0])}};
        layer.arrays.clear();
        return layer;
    }
    layer.kind = "batchnorm";
    for (const float statistic : {0.0F, 1 - BatchNorm::epsilon})
        layer.arrays.emplace_back(Integers{layer.shape.channels}, std::vector(offsets.size(), statistic));
    return layer;
}

class CfgWriter {
public:
    explicit CfgWriter(int layers) : places_(layers, -1) {}

    void write_settings(std::span<const KeyValue> settings) {
        for (const auto& [key, value] : settings) written.text.append(key).append("=").append(value).append("\n");
    }

    void write(LayerId id, DraftLayer layer) {
        const bool commutes = layer.kind == "sam" || (layer.kind == "shortcut" && layer.settings.empty());
        if (commutes && is_previous(layer.references[0].layers[0]))
            std::swap(*layer.input, layer.references[0].layers[0]);
        if (layer.input && !is_previous(*layer.input))
            write_section({.kind = "route", .references = {{"layers", {*layer.input}}}});
        places_[id] = sections_;
        write_section(layer);
    }

    WrittenCfg written;

private:
    bool is_previous(LayerId id) const { return places_[id] == sections_ - 1; }

    void write_section(const DraftLayer& layer) {
        written.text += "\n" + comment(layer.node.empty() ? std::to_string(sections_)
                                                          : fmt::format("{}: {}", sections_, layer.node));
        written.text += "[" + layer.kind + "]\n";
        written.last_references.clear();
        for (const auto& [key, layers] : layer.references) write_settings({{{key, list_of(layers)}}});
        write_settings(layer.settings);
        if (!layer.activation.empty()) write_settings({{{"activation", layer.activation}}});
        std::ranges::copy(layer.arrays, std::back_inserter(written.arrays));
        ++sections_;
    }

    /// Layers nearby count back, as people write them.
    std::string list_of(std::span<const LayerId> layers) {
        constexpr int nearby = 8;
        const auto is_near = [&](LayerId id) { return sections_ - places_[id] <= nearby; };
        const int origin = std::ranges::all_of(layers, is_near) ? sections_ : 0;
        Integers numbers;
        for (const LayerId id : layers) numbers.push_back(written.last_references.emplace_back(places_[id]) - origin);
        return comma_list(numbers);
    }

    std::vector<int> places_;  // by id; the image is before the first section
    int sections_ = 0;
};

/// A section can read the image only by coming first. Otherwise a layer must stand for it.
bool needs_layer_for_image(const Draft& draft, std::span<const LayerId> order) {
    int64_t readers = 0;
    for (const LayerId id : order) readers += std::ranges::count(draft[id].sources(), Draft::image);
    return readers != 1 || draft[order[1]].input != Draft::image;
}

}  // namespace

WrittenCfg write_cfg(Draft draft, std::span<const LayerId> ends, std::span<const std::string> heading,
                     std::span<const KeyValue> net) {
    draft.merge_layers(ends);
    const std::vector<LayerId> order = draft.needed_by(ends);
    CfgWriter writer(draft.size());
    for (const std::string& line : heading) writer.written.text += comment(line);
    const auto [channels, height, width] = draft[Draft::image].shape;
    writer.written.text += fmt::format("\n[net]\nwidth={}\nheight={}\nchannels={}\n", width, height, channels);
    writer.write_settings(net);
    const bool writes_image = needs_layer_for_image(draft, order);
    for (const LayerId id : order) {
        if (id != Draft::image || writes_image) writer.write(id, as_section(std::move(draft[id])));
    }
    return std::move(writer.written);
}

}  // namespace dusknet::importer
