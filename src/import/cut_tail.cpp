#include "import/cut_tail.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "core/error.h"
#include "formats/text.h"
#include "import/layer_maker.h"

namespace dusknet::importer {
namespace {

class TailCutter {
public:
    explicit TailCutter(Translation& translation)
        : translation_(translation), maker_(translation.draft(), "", translation.batch()) {}

    Tail cut() && {
        tail_.outputs = translation_.file().outputs;
        for (const Port& output : tail_.outputs) need(output.name);
        std::vector<OnnxNode> backwards;
        const std::vector<const OnnxNode*>& nodes = translation_.nodes();
        for (size_t index = nodes.size(); index-- > 0;) {
            const OnnxNode& node = *nodes[index];
            const auto is_wanted = [&](const std::string& output) { return to_compute_.contains(output); };
            if (std::ranges::none_of(node.outputs, is_wanted)) continue;
            if (!can_evaluate(node.op))
                throw Error(in_quotes(node.op) + " cannot run at the node " + in_quotes(node.name));
            for (const std::string& input : node.inputs) need(input);
            backwards.push_back(node);
        }
        tail_.nodes.insert(tail_.nodes.end(), backwards.rbegin(), backwards.rend());
        return std::move(tail_);
    }

private:
    void need(const std::string& name) {
        if (name.empty() || !needed_.insert(name).second) return;
        const FeatureView* view = translation_.view(name);
        if (const Array* constant = translation_.constant(name)) {
            tail_.constants[name] = *constant;
        } else if (view != nullptr && view->scales.size() == 1 && view->has_all_pixels()) {
            feed(name, *view);
        } else {
            to_compute_.insert(name);
        }
    }

    /// A layer has its channels last, as many outputs do. Any other order takes one Transpose.
    void feed(const std::string& name, const FeatureView& view) {
        const LayerId layer = maker_.channels_of(view);
        Integers order(view.subaxes.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](int64_t index) { return std::pair(-view.subaxes[index].stride, index); });
        if (std::ranges::is_sorted(order)) {
            tail_.feeds.push_back({name, layer, view.shape});
            return;
        }
        Integers extents;
        Integers back(order.size());
        for (const int64_t index : order) {
            back[index] = std::ssize(extents);
            extents.push_back(view.subaxes[index].extent);
        }
        const std::string stem = name + "\n";  // unlike the file's own names
        tail_.feeds.push_back({stem + "fed", layer, extents});
        tail_.constants[stem + "shape"] = Array({view.rank()}, view.shape);
        tail_.nodes.push_back({"Transpose", name, opset, {stem + "fed"}, {stem + "moved"}, {{"perm", back}}});
        tail_.nodes.push_back({"Reshape", name, opset, {stem + "moved", stem + "shape"}, {name}});
    }

    static constexpr int opset = 13;

    const Translation& translation_;
    LayerMaker maker_;
    Tail tail_;
    std::set<std::string> needed_;
    std::set<std::string> to_compute_;
};

}  // namespace

Tail cut_tail(Translation& translation) { return TailCutter(translation).cut(); }

}  // namespace dusknet::importer
