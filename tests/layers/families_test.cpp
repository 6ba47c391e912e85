#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "layers/limits.h"
#include "support/cfg.h"

namespace dusknet::testing {
namespace {

constexpr std::array families{"yolov3", "yolov4", "yolov5", "yolov6",       "yolov7",
                              "yolov8", "mobile", "cpunet", "squeezed-edge"};

Cfg family(std::string_view name, double depth = 0.33, double width = 0.25) {
    Cfg cfg = read_cfg(project_path(fmt::format("cfg/families/{}.cfg", name)));
    for (Setting& setting : cfg.net.settings) {
        if (setting.key == "depth_multiple") setting.value = fmt::format("{}", depth);
        if (setting.key == "width_multiple") setting.value = fmt::format("{}", width);
    }
    return cfg;
}

Graph lowered(const Cfg& cfg, int side) {
    const Lowering lowering = lower_layers(cfg, Size{side, side});
    for (const auto& list : {lowering.errors, lowering.warnings, lowering.training_errors}) {
        for (const Diagnostic& diagnostic : list) ADD_FAILURE() << diagnostic.text();
    }
    return lowering.graph;
}

/// As they are published: with batch norm folded away.
struct Counts {
    double parameters = 0;
    double flops = 0;
};

Counts counts_of(const Graph& graph, int layers) {
    Counts counts;
    for (const ParameterSpec& spec : graph.parameters) {
        if (spec.layer < layers && (spec.role == ParameterRole::weights || spec.role == ParameterRole::bias))
            counts.parameters += static_cast<double>(spec.count());
    }
    for (const Node& node : graph.nodes) counts.flops += node.layers.front() < layers ? graph.flops(node) : 0;
    return counts;
}

/// With the published head, a 1x1 to 255 at each scale, in place of the family's.
Counts counts_with_anchors(const Cfg& cfg, int side) {
    const Graph graph = lowered(cfg, side);
    Counts counts = counts_of(graph, graph.heads.front().layer);
    std::vector<Diagnostic> errors;
    for (const int layer : Keys(cfg.layers.back(), errors).integers("layers", limits::reference)) {
        const Shape source = graph.shape(graph.layers[layer].output);
        counts.parameters += 255.0 * (source.channels + 1);
        counts.flops += 255.0 * 2 * static_cast<double>(source.count());
    }
    return counts;
}

TEST(Families, MatchYoloV8) {
    for (const auto& [width, parameters, flops] : {std::array{0.25, 3.2e6, 8.7e9}, std::array{0.5, 11.2e6, 28.6e9}}) {
        const Counts counts = counts_of(lowered(family("yolov8", 0.33, width), 640), limits::layers);
        EXPECT_NEAR(counts.parameters / parameters, 1, 0.02);
        EXPECT_NEAR(counts.flops / flops, 1, 0.02);
    }
}

TEST(Families, MatchTheNetworksThatWerePublishedWithAnchors) {
    const std::vector<std::pair<Cfg, Counts>> published{{family("yolov3", 1, 1), {61'922'845, 155.9e9}},
                                                        {family("yolov5"), {1'867'405, 4.5e9}},
                                                        {family("yolov7", 1, 1), {36'905'341, 104.5e9}}};
    for (const auto& [cfg, expected] : published) {
        const Counts counts = counts_with_anchors(cfg, 640);
        EXPECT_EQ(counts.parameters, expected.parameters) << cfg.net.where.file;
        EXPECT_NEAR(counts.flops / expected.flops, 1, 0.01) << cfg.net.where.file;
    }
}

using FamiliesBesideDarknet = SharedDataTest;

TEST_F(FamiliesBesideDarknet, YoloV4DiffersOnlyInItsFirstStage) {
    const Counts expected =
        counts_of(lowered(read_cfg(shared_path("conformance/cfg/yolov4.cfg")), 416), limits::layers);
    const int partial_stage = 3 * (64 + 1) * 64 + (128 + 1) * 64;
    EXPECT_EQ(counts_with_anchors(family("yolov4", 1, 1), 416).parameters, expected.parameters - partial_stage);
}

TEST(Families, FitAtEverySizeAndGrowWithDepthAndWidth) {
    for (const char* name : families) {
        for (int side = 160; side <= 480; side += 32)
            EXPECT_EQ(lowered(family(name), side).heads[0].grid.width, side / 8);
        int64_t narrower = 0;
        for (const double width : {0.25, 0.5, 0.75, 1.0}) {
            std::vector<int64_t> counts;
            for (const double depth : {0.33, 0.67, 1.0})
                counts.push_back(lowered(family(name, depth, width), 160).parameter_count());
            EXPECT_TRUE(narrower < counts[0] && counts[0] < counts[1] && counts[1] < counts[2])
                << name << " at " << width;
            narrower = counts[0];
        }
    }
}

TEST(Families, ShareOneRecipeAndOneHead) {
    const auto settings_of = [](const Cfg& cfg) {
        std::vector<std::string> lines;
        for (const Section& section : {cfg.net, cfg.layers.back()}) {
            for (const auto& [key, value, line] : section.settings) {
                if (key != "block_activation" && key != "layers")
                    lines.push_back(fmt::format("[{}] {}={}", section.name, key, value));
            }
        }
        return lines;
    };
    for (const char* name : families) EXPECT_EQ(settings_of(family(name)), settings_of(family("yolov8"))) << name;
}

}  // namespace
}  // namespace dusknet::testing
