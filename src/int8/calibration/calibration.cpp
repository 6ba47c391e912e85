#include "int8/calibration/calibration.h"

#include <algorithm>

#include "int8/calibration/ranges.h"
#include "int8/network.h"

namespace dusknet {

Calibration::Calibration(const Graph& graph, const Parameters& parameters, const PlanOptions& options,
                         CalibrationImages images, ThreadPool& thread_pool)
    : graph_(with_folded_norms(graph)), parameters_(parameters), arrays_(graph_.nodes.size()) {
    Observer observer(graph_, parameters, options, images);
    const std::vector<Observation> observations = observer.observe();
    exponents_ = equalize_channels(graph_, parameters, observations);
    const std::vector<QuantParams> all_qparams = choose_ranges(graph_, observer, observations, exponents_);

    outline_ = outline_int8_file(graph, all_qparams);
    for (size_t layer = 0; layer < graph_.layers.size(); ++layer) {
        const std::vector<int8_t>& exponents = exponents_[graph_.layers[layer].output];
        if (std::ranges::any_of(exponents, [](int8_t exponent) { return exponent != 0; }))
            outline_.layers[layer].exponents = exponents;
    }
    thread_pool.for_each(static_cast<int>(arrays_.size()), [&](int index, int /*worker*/) {
        Node node = graph_.nodes[index];
        if (std::holds_alternative<Convolution>(node.op)) {
            arrays_[index] =
                byte_filters(equalized(node), observations[node.inputs[0]].mean, all_qparams[node.inputs[0]]);
        }
        for (const ParameterId* id : float_arrays_of(node.op)) {
            const ParameterSpec& spec = graph_.parameters[*id];
            arrays_[index].push_back(
                std::make_shared<Int8Array>(Int8Array{spec.rows, spec.columns, parameters.values(*id, spec.count())}));
        }
    });
}

Int8File Calibration::file(const std::vector<LayerPrecision>& precisions) const {
    Int8File file = outline_;
    for (size_t index = 0; index < arrays_.size(); ++index) {
        const Node& node = graph_.nodes[index];
        const LayerPrecision precision = precisions[node.layers.front()];
        Int8Layer& layer = file.layers[node.layers.front()];
        const bool convolves = std::holds_alternative<Convolution>(node.op);
        layer.in_floats |= convolves && precision != LayerPrecision::int8;
        const Int8Arrays arrays =
            convolves && precision == LayerPrecision::fp32 ? float_filters(equalized(node)) : arrays_[index];
        layer.arrays.insert(layer.arrays.end(), arrays.begin(), arrays.end());
    }
    return file;
}

EqualizedConvolution Calibration::equalized(const Node& node) const {
    return {std::get<Convolution>(node.op), parameters_, channel_scales(exponents_[node.inputs[0]]),
            channel_scales(exponents_[node.output])};
}

}  // namespace dusknet
