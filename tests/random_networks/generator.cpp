#include "random_networks/generator.h"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "backends/networks.h"
#include "formats/text.h"
#include "layers/lowering.h"
#include "layers/parts.h"
#include "layers/registry.h"

// Sections are proposed with little care, and the real lowering says which are valid. In their text a space stands for
// a line break.

namespace dusknet::testing {
namespace {

/// Draws the keys of the next sections of `graph`. The parts of a list are drawn in order, unlike those of a sum.
class Dice {
public:
    Dice(Random& random, const Graph& graph, int class_count) : classes(class_count), random_(random), graph_(graph) {}

    const int classes;

    int next_layer() const { return static_cast<int>(graph_.layers.size()); }
    Shape input() const { return graph_.shape(graph_.layers.empty() ? Graph::input : graph_.layers.back().output); }

    int between(int low, int high) { return random_.between(low, high); }
    bool one_in(int cases) { return between(1, cases) == 1; }

    template <class Value>
    static std::string set(std::string_view key, const Value& value) {
        return fmt::format("{}={}", key, value);
    }
    static std::string list(std::string_view key, const std::vector<int>& numbers) {
        return fmt::format("{}={}", key, fmt::join(numbers, ","));
    }
    std::string within(std::string_view key, int low, int high) { return set(key, between(low, high)); }
    std::string among(std::string_view key, std::string_view words) { return set(key, any_of(words_of(words))); }
    std::string seldom(int cases, const std::string& text) { return one_in(cases) ? text : ""; }
    std::string flag(std::string_view key, int cases = 2) { return set(key, one_in(cases) ? 1 : 0); }

    /// Often the input's channels, which lets a residual be added and a convolution be depthwise.
    int channels() {
        return one_of(random_, {between(1, 8), between(1, 40), 8 * between(1, 8), input().channels, input().channels});
    }
    std::string filters() { return set("filters", channels()); }

    int divisor_of(int number) {
        int divisor = between(1, number);
        while (number % divisor != 0) ++divisor;
        return divisor;
    }

    /// Half are those that kernels fuse.
    std::string activation() {
        if (one_in(2)) return among("activation", "linear leaky leaky relu relu6 swish");
        return set("activation", any_of(layers::activation_names()));
    }

    std::string strides() {
        return one_in(6) ? join({within("stride_x", 1, 3), within("stride_y", 1, 3)})
                         : among("stride", "1 1 1 1 2 2 3");
    }

    std::string margins(std::string_view key, int most) {
        return list(key, {between(0, most), between(0, most), between(0, most), between(0, most)});
    }

    std::string references(std::string_view key, int most) {
        std::vector<int> layers(between(1, most));
        for (int& layer : layers) layer = one_in(2) ? -between(1, 3) : between(0, std::max(0, next_layer() - 1));
        return list(key, layers);
    }

    std::string anchors(int count) {
        std::vector<int> sides(2 * count);
        for (int& side : sides) side = between(1, 12);
        return join({set("num", count), list("anchors", sides), set("classes", classes)});
    }

    std::string feeder(int filters) {
        return join({"[convolutional] pad=1 activation=linear", set("filters", filters), among("size", "1 1 3")});
    }

    static std::string join(const std::vector<std::string>& parts) { return fmt::format("{}", fmt::join(parts, " ")); }

private:
    std::string_view any_of(const std::vector<std::string_view>& words) {
        return words[between(0, static_cast<int>(words.size()) - 1)];
    }

    Random& random_;
    const Graph& graph_;
};

using Text = std::vector<std::string>;

/// Each gives a section, with any layers that must come before it.
using Recipes = std::map<std::string_view, std::function<Text(Dice&)>>;

Text convolutional(Dice& d) {
    const int groups = d.one_in(3) ? d.divisor_of(d.input().channels) : 1;
    return {"[convolutional]",
            Dice::set("groups", groups),
            Dice::set("filters", groups > 1 ? groups * std::max(1, d.between(-1, 3)) : d.channels()),
            d.among("size", "1 1 1 1 2 3 3 3 3 3 4 5 5 7"),
            d.seldom(8, d.within("size_x", 1, 7)),
            d.one_in(6)   ? d.margins("pads", 3)
            : d.one_in(5) ? d.within("padding", 0, 3)
                          : "pad=1",
            d.strides(),
            d.seldom(6, d.within("dilation", 2, 4)),
            d.flag("batch_normalize"),
            d.seldom(15, d.within("antialiasing", 1, 2)),
            d.activation()};
}

Text shared_convolutions(Dice& d) {
    const std::string section = Dice::join({"[convolutional] pad=1", Dice::set("filters", d.input().channels),
                                            d.among("size", "1 3"), d.flag("batch_normalize")});
    return {section, d.activation(), section, "share_index=-1", d.strides(), d.activation()};
}

std::string pool_window(Dice& d) {
    if (d.one_in(2)) return d.one_in(4) ? d.within("stride", 2, 4) : "stride=2";
    return Dice::join({d.among("size", "1 2 2 3 3 4 5 9 13"), d.strides(), d.seldom(3, d.within("padding", 0, 4)),
                       d.seldom(4, d.margins("pads", 1)), d.seldom(6, d.within("size_y", 1, 4)), d.flag("ceil", 4)});
}

Text maxpool(Dice& d) {
    if (d.one_in(8)) return {"[maxpool] maxpool_depth=1", d.within("out_channels", 1, d.input().channels)};
    return {"[maxpool]", pool_window(d), d.seldom(10, d.within("antialiasing", 1, 2))};
}

Text shortcut(Dice& d) {
    return {"[shortcut]", d.references("from", d.one_in(4) ? 3 : 1), d.activation(), d.seldom(8, "alpha=0.5 beta=1.5"),
            d.seldom(5, Dice::join({d.among("weights_type", "per_feature per_channel"),
                                    d.among("weights_normalization", "none relu softmax")}))};
}

Text resize(Dice& d) {
    return {"[resize]", d.among("mode", "nearest bilinear"),
            d.among("coordinates", "half_pixel align_corners asymmetric"),
            d.among("rounding", "round_prefer_floor floor"),
            d.one_in(2) ? d.references("like", 1) : d.among("scale", "0.5 1.5 2")};
}

Text attention(Dice& d) {
    const int heads = d.between(1, 3);
    const int key_size = d.between(1, 8);
    return {d.feeder(heads * (2 * key_size + d.between(1, 20))),
            fmt::format("[attention] heads={} key_size={}", heads, key_size), d.among("areas", "1 1 2 4")};
}

Text route(Dice& d) {
    if (d.one_in(6)) return {"[route]", d.references("layers", 2), d.among("channels", "0,2,4,6 1..4,0 2,2,0..1,4..7")};
    const int groups = d.one_in(3) ? d.between(2, 4) : 1;
    return {"[route]", d.references("layers", 4), Dice::set("groups", groups), d.within("group_id", 0, groups - 1)};
}

Text scale_channels(Dice& d) {
    if (d.one_in(4))
        return {"[slice]", d.among(d.one_in(2) ? "stride_x" : "stride_y", "999"),
                "[scale_channels] from=-2 broadcast=1"};
    if (d.one_in(3)) return {d.feeder(1), "[scale_channels] from=-2 scale_wh=1", d.activation()};
    if (d.one_in(2)) return {"[avgpool] [scale_channels] from=-2", d.activation()};
    return {"[implicit]", Dice::set("filters", d.input().channels), "[scale_channels] from=-2", d.activation()};
}

Text yolo(Dice& d, std::string_view section, int entries, const std::string& keys) {
    const int anchors = d.between(1, 3);
    return {d.feeder(anchors * (entries + d.classes)), std::string(section), d.anchors(anchors), keys,
            d.among("scale_x_y", "1 1.1 2")};
}

Text region(Dice& d) {
    const int anchors = d.between(1, 3);
    return {d.feeder(anchors * (5 + d.classes)), "[region]", d.anchors(anchors), d.flag("softmax"),
            d.seldom(4, "classfix=-1")};
}

Text detection(Dice& d) {
    const int side = d.between(1, 3);
    const int boxes = d.between(1, 2);
    return {"[connected]",
            Dice::set("output", side * side * (d.classes + 5 * boxes)),
            d.among("activation", "linear logistic"),
            fmt::format("[detection] classes={} side={} num={}", d.classes, side, boxes),
            d.flag("sqrt"),
            d.flag("softmax")};
}

Recipes head_recipes() {
    return {
        {"yolo", [](Dice& d) { return yolo(d, "[yolo]", 5, d.flag("new_coords", 3)); }},
        {"Gaussian_yolo",
         [](Dice& d) { return yolo(d, "[Gaussian_yolo]", 9, d.among("yolo_point", "center left_top right_bottom")); }},
        {"region", region},
        {"detection", detection},
        {"outputs",
         [](Dice& d) {
             return Text{"[outputs]", d.references("layers", 3)};
         }},
        {"yolox",
         [](Dice& d) -> Text {
             return {d.feeder(4),
                     d.feeder(1),
                     d.feeder(d.classes),
                     "[yolox] boxes=-3 objectness=-2 scores=-1",
                     Dice::set("classes", d.classes),
                     d.among("score", "product geometric_mean")};
         }},
        {"anchor_free",
         [](Dice& d) -> Text {
             return {"[anchor_free]", d.references("layers", 3), Dice::set("classes", d.classes),
                     d.within("bins", 2, 5), d.activation()};
         }},
    };
}

Recipes block_recipes() {
    const auto size = [](Dice& d) { return d.among("size", "1 3 3 5"); };
    const auto repeats = [](Dice& d) { return d.among("repeats", "1 1 2 3"); };
    const auto stride = [](Dice& d) { return d.among("stride", "1 1 2"); };
    const auto shortcut = [](Dice& d) { return d.flag("shortcut"); };
    const auto hidden = [](Dice& d) { return Dice::join({d.within("hidden", 1, 16), d.within("every", 1, 2)}); };
    const auto inner = [](Dice& d) { return Dice::join({d.within("expansion", 1, 4), d.among("se_ratio", "0 0 4")}); };
    const std::map<std::string_view, std::vector<std::string (*)(Dice&)>> keys{
        {"conv_block", {repeats, size, stride}},
        {"residual", {repeats, shortcut}},
        {"csp", {repeats, shortcut}},
        {"c3", {repeats, shortcut}},
        {"c2f", {repeats, shortcut}},
        {"elan", {repeats, hidden}},
        {"sppf", {size}},
        {"spp_csp", {size}},
        {"pool_down", {}},
        {"inverted_residual", {repeats, size, stride, inner}},
        {"cpunet_unit", {repeats}}};
    Recipes recipes;
    for (const auto& block : keys) {
        recipes[block.first] = [block](Dice& d) {
            Text text{fmt::format("[{}]", block.first), d.filters(), d.activation()};
            for (const auto draw : block.second) text.push_back(draw(d));
            return text;
        };
    }
    return recipes;
}

Recipes body_recipes() {
    // clang-format off
    Recipes recipes{
        {"convolutional", [](Dice& d) { return d.one_in(20) ? shared_convolutions(d) : convolutional(d); }},
        {"maxpool", maxpool},
        {"shortcut", shortcut},
        {"route", route},
        {"resize", resize},
        {"attention", attention},
        {"affine", [](Dice& d) { return Text{"[affine] scale=1.5", d.among("offset", "0 -0.5")}; }},
        {"channel_shuffle", [](Dice& d) { return Text{"[channel_shuffle]", d.among("groups", "2 2 3 4")}; }},
        {"pad", [](Dice& d) { return Text{"[pad]", d.margins("pads", 2)}; }},
        {"prelu", [](Dice& d) { return Text{"[prelu]", d.seldom(2, "slope=0.2")}; }},
        {"slice", [](Dice& d) { return Text{"[slice]", d.margins("margins", 2), d.strides()}; }},
        {"scale_channels", scale_channels},
        {"activation", [](Dice& d) { return Text{"[activation]", d.activation()}; }},
        {"connected", [](Dice& d) {
            return Text{"[connected]", d.within("output", 1, 70), d.flag("batch_normalize"), d.activation()}; }},
        {"crop", [](Dice& d) {
            return Text{"[crop]", d.within("crop_width", 1, d.input().width),
                        d.within("crop_height", 1, d.input().height), d.flag("noadjust")}; }},
        {"implicit", [](Dice& d) { return Text{"[implicit]", d.filters(), d.within("atoms", 1, 3)}; }},
        {"local", [](Dice& d) {
            return Text{"[local]", d.within("filters", 1, 9), d.within("size", 1, 4), d.within("stride", 1, 3),
                        d.flag("pad"), d.activation()}; }},
        {"local_avgpool", [](Dice& d) { return Text{"[local_avgpool]", pool_window(d), d.flag("count_padding", 3)}; }},
        {"reorg", [](Dice& d) { return Text{"[reorg]", d.among("stride", "2 2 3"), d.flag("reverse")}; }},
        {"reorg3d", [](Dice& d) { return Text{"[reorg3d]", d.among("stride", "2 2 3"), d.flag("reverse")}; }},
        {"sam", [](Dice& d) { return Text{d.feeder(d.input().channels), "[sam] from=-2", d.activation()}; }},
        {"se", [](Dice& d) { return Text{"[se]", d.among("ratio", "1 4 16")}; }},
        {"softmax", [](Dice& d) {
            return Text{"[softmax]", Dice::set("groups", d.divisor_of(static_cast<int>(d.input().count()))),
                        d.among("temperature", "1 0.5 3")}; }},
        {"upsample", [](Dice& d) {
            return Text{"[upsample]", d.among("stride", "1 2 2 2 3 -2"), d.seldom(4, "scale=1.5")}; }},
    };
    // clang-format on
    recipes.merge(block_recipes());
    return recipes;
}

const std::vector<std::string_view> registered_sections = layers::section_names();

class Generator {
public:
    explicit Generator(Random& random) : random_(random) {}

    RandomNetwork generate() && {
        const int side = is_large_ ? 70 : 22;
        while (!append(fmt::format("{}", Dice::join({"[net]", Dice::set("width", random_.between(1, side)),
                                                     Dice::set("height", random_.between(1, side)),
                                                     dice().among("channels", "1 2 3 3 3 3 4 7 16 19"),
                                                     dice().seldom(12, dice().among("width_multiple", "0.5 1.5")),
                                                     Dice::join(propose(any_section()))})))) {
        }
        add_body(random_.between(1, 9));
        for (int left = one_of(random_, {0, 0, 1, 1, 2}); left > 0; --left) {
            add(std::next(heads_.begin(), random_.between(0, static_cast<int>(heads_.size()) - 1))->first);
            if (left > 1 && add("route")) add_body(random_.between(0, 2));
        }
        return std::move(network_);
    }

private:
    Dice dice() { return {random_, network_.graph, classes_}; }

    /// Mostly those that real networks are made of, which the passes fuse.
    std::string_view any_section() {
        const std::string_view any =
            registered_sections[random_.between(0, static_cast<int>(registered_sections.size()) - 1)];
        if (random_.between(0, 1) == 0 && !heads_.contains(any)) return any;
        return one_of<std::string_view>(random_, {"convolutional", "convolutional", "convolutional", "convolutional",
                                                  "maxpool", "route", "shortcut"});
    }

    /// A section without a recipe, such as a new one, is tried as it is and with filters.
    Text propose(std::string_view section) {
        Dice d = dice();
        for (const Recipes* recipes : {&bodies_, &heads_}) {
            if (recipes->contains(section)) return recipes->at(section)(d);
        }
        return {fmt::format("[{}]", section), d.seldom(2, d.filters())};
    }

    void add_body(int sections) {
        for (; sections > 0; --sections) add(any_section());
    }

    bool add(std::string_view section) {
        for (int tries = 0; tries < 4; ++tries) {
            if (append(Dice::join(propose(section)))) return true;
        }
        return false;
    }

    /// Does nothing unless the network stays valid and small.
    bool append(const std::string& text) {
        std::vector<std::string> lines = lines_;
        for (const std::string_view word : words_of(text)) lines.emplace_back(word);
        Lowering lowering = lower_layers(parse_cfg(lines, "random.cfg"));
        if (!lowering.errors.empty() || !lowering.warnings.empty() || !is_small(lowering.graph)) return false;
        lines_ = std::move(lines);
        network_ = {fmt::format("{}\n", fmt::join(lines_, "\n")), std::move(lowering.graph)};
        return true;
    }

    bool is_small(const Graph& graph) const {
        int64_t elements = 0;
        for (const TensorType& type : graph.values) elements += type.shape.count();
        const int scale = is_large_ ? 10 : 1;
        return elements <= 50'000 * scale && graph.parameter_count() <= 40'000 * scale && graph.flops() <= 1e7 * scale;
    }

    Random& random_;
    const bool is_large_ = random_.between(1, 16) == 1;  // enough for the threads to share out its kernels
    const int classes_ = random_.between(1, 5);
    const Recipes bodies_ = body_recipes();
    const Recipes heads_ = head_recipes();
    std::vector<std::string> lines_;
    RandomNetwork network_{.graph = Graph({8, 8, 8})};
};

}  // namespace

RandomNetwork random_network(Random& random) { return Generator(random).generate(); }

}  // namespace dusknet::testing
