#include "cli/evaluation.h"

#include <utility>

#include "cli/console.h"
#include "cli/flags.h"

namespace dusknet::cli {

Network network_to_evaluate(const Arguments& arguments) {
    const ModelFiles files = model_files_with_data(arguments);
    Network network(files, arguments);
    require_boxes(network.model());
    return network;
}

std::vector<Flag> with_evaluation_flags(std::vector<Flag> flags) {
    flags.insert(flags.end(), {size_flag, letter_box_flag, nms_flag});
    return with_engine_flags(std::move(flags));
}

Dataset validation_set(const Network& network) {
    Dataset dataset = read_dataset(network.data()->file("valid"), network.model().classes());
    warn(dataset.warnings);
    return dataset;
}

Evaluation evaluate(const Network& network, const AnswerKey& answers, const PrecisionOptions& options, Graph graph,
                    const Parameters& parameters) {
    PrecisionMeter meter(network.model().classes(), options);
    const bool all_read =
        network.run(std::move(graph), parameters, answers.images(), request_for_map(),
                    [&](size_t index, const Result& result) { answers.mark(index, detections_of(result), meter); });
    return {meter.report(), all_read};
}

}  // namespace dusknet::cli
