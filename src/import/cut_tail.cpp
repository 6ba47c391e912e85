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
        } else if (view != nullptr && view->scales.size() == 1 && view->has_all_pixels() && !is_cheaper_to_move(name)) {
            feed(name, *view);
        } else {
            to_compute_.insert(name);
        }
    }

    /// Rearranging channels would take a layer, and rearranging pixels a node, where the file has one node for both.
    bool is_cheaper_to_move(const std::string& name) const {
        const OnnxNode* node = translation_.producer(name);
        static const std::set<std::string_view> moving{"Concat", "Flatten", "Gather",    "Reshape",  "Slice",
                                                       "Split",  "Squeeze", "Transpose", "Unsqueeze"};
        return node != nullptr && moving.contains(node->op) && !translation_.view(name)->is_planar();
    }

    void feed(const std::string& name, const FeatureView& view) {
        const LayerId layer = maker_.channels_of(view);
        if (view.is_planar()) {
            tail_.feeds.push_back({name, layer, view.shape});
            return;
        }
        // With the channels outermost, the subaxes are in the order of their strides.
        Integers order(view.subaxes.size());
        std::iota(order.begin(), order.end(), 0);
        const auto rank = [&](int64_t index) {
            return std::pair(view.subaxes[index].is_channels() ? INT64_MIN : -view.subaxes[index].stride, index);
        };
        std::ranges::sort(order, {}, rank);
        Integers extents;
        Integers back(order.size());
        for (const int64_t index : order) {
            back[index] = std::ssize(extents);
            extents.push_back(view.subaxes[index].extent);
        }
        const std::string stem = name + "\n";  // unlike the file's own names
        tail_.feeds.push_back({stem + "0", layer, {view.batch, std::ssize(view.channels()), view.pixels()}});
        add_transpose(stem + "0", {1, 0, 2}, stem + "1");
        add_reshape(stem + "1", extents, stem + "2");
        add_transpose(stem + "2", back, stem + "3");
        add_reshape(stem + "3", view.shape, name);
    }

    void add_transpose(const std::string& input, const Integers& order, const std::string& output) {
        tail_.nodes.push_back({"Transpose", output, opset, {input}, {output}, {{"perm", order}}});
    }

    void add_reshape(const std::string& input, const Integers& shape, const std::string& output) {
        tail_.constants[input + " shape"] = Array({std::ssize(shape)}, shape);
        tail_.nodes.push_back({"Reshape", output, opset, {input, input + " shape"}, {output}});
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
