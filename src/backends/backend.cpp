#include "backends/backend.h"

#include "detect/boxes.h"
#include "image/resize.h"

namespace dusknet {
namespace {

std::vector<HeadOutput> head_outputs(const Graph& graph, const Runner& runner, int slot) {
    std::vector<HeadOutput> heads;
    for (const Head& head : graph.heads) heads.push_back({&head, runner.output(head.input, slot)});
    return heads;
}

}  // namespace

Runner::Runner() = default;

Runner::~Runner() = default;

void Runner::set_image(int slot, const ImageView& image, const Preprocessing& preprocessing, ThreadPool& thread_pool) {
    if (!resizer_) resizer_ = std::make_unique<Resizer>();
    const View target = input(slot);
    if (image.channels() <= target.shape.channels) return resizer_->resize(image, preprocessing, target, thread_pool);
    resizer_->resize(image.copy(target.shape.channels), preprocessing, target, thread_pool);
}

std::vector<Detection> Runner::find_boxes(const Graph& graph, int slot, float threshold, Scoring scoring) {
    return dusknet::find_boxes(head_outputs(graph, *this, slot), threshold, scoring);
}

std::optional<Detection> Runner::find_best_box(const Graph& graph, int slot) {
    return dusknet::find_best_box(head_outputs(graph, *this, slot));
}

std::unique_ptr<Runner> Program::make_runner_from(std::unique_ptr<Runner> spent) const {
    spent.reset();  // two may not fit in memory
    return make_runner();
}

}  // namespace dusknet
