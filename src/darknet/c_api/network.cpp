#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "darknet/c_api/candidates.h"
#include "darknet/c_api/images.h"
#include "image/codecs/decode.h"
#include "runtime/model.h"
#include "runtime/session.h"

namespace dusknet::darknet {

/// What callers hold a pointer to. It remembers its last pass.
class Network {
public:
    explicit Network(const Model& model)
        : session_(std::make_shared<const Plan>(model.lower(model.size()), model.parameters(), PlanOptions{})),
          output_(graph().shape(last_output())) {}

    Shape input() const { return graph().shape(Graph::input); }

    /// Returns the last output, planar. As in Darknet, the caller chooses the fit.
    float* predict(FloatImage picture, Fit fit) {
        has_prediction_ = false;  // a failure must not leave the previous image's boxes
        const ConstView source = view_of(picture);
        Preprocessing own = graph().preprocessing;
        own.fit = fit;
        if (own == Preprocessing{.fit = fit, .size_multiple = own.size_multiple}) {
            resize_floats(source, fit, session_.input(), session_.thread_pool());
        } else {
            session_.runner().set_image(0, bytes_of(source), own, session_.thread_pool());
        }
        // An image of the input's own size can only have got its letterbox from the caller, and so in Darknet's way.
        letterbox_ = source.shape == input() ? Preprocessing{} : own;
        letterbox_.fit = Fit::letterbox;
        session_.forward();
        copy(session_.output(last_output()), output_.view());
        has_prediction_ = true;
        return output_.values.data();
    }

    float* predict(float* values) {
        return predict({input().width, input().height, input().channels, values}, Fit::stretch);
    }

    Candidates candidates(Size image, float threshold, bool relative, bool letterboxed) const {
        if (!has_prediction_)
            throw Error("there are no boxes, since no prediction has been made or the last one failed");
        if (letterboxed) require_image_size(image);
        if (!graph().heads.empty() && graph().heads.front().extras.angles)
            throw Error("Darknet's interface cannot give oriented boxes", "use dusknet.h or the Python package");
        std::vector<HeadOutput> heads;
        for (const Head& head : graph().heads) heads.push_back({&head, session_.output(head.input)});
        const Candidates found = find_candidates(heads, threshold, graph().selection.best_class_only);
        const ImageMapping to_image =
            letterboxed ? mapping_to_image(image, input().size(), letterbox_) : ImageMapping{};
        for (Candidate& candidate : std::span(found.dets, found.num)) {
            Box box = box_of(candidate);
            if (letterboxed) box = to_image(box);
            if (!relative) box = box.scaled(static_cast<float>(image.width), static_cast<float>(image.height));
            candidate.bbox = std::bit_cast<::box>(box);
        }
        return found;
    }

private:
    ValueId last_output() const { return graph().heads.empty() ? graph().outputs.back() : graph().heads.back().input; }
    const Graph& graph() const { return session_.plan().graph(); }

    Session session_;
    Tensor output_;
    Preprocessing letterbox_;  // what the boxes of the last pass are mapped back by, if the caller says it had one
    bool has_prediction_ = false;
};

namespace {

network* handle_of(Network* created) { return reinterpret_cast<network*>(created); }

Network* behind(network* net) { return reinterpret_cast<Network*>(net); }

Network& loaded(network* net) {
    if (net == nullptr) throw Error("there is no network", "check that it was loaded");
    return *behind(net);
}

}  // namespace

DARKNET_API network* load_network(const char* cfg, const char* weights, int /*clear*/) {
    return guarded([&] {
        const bool has_weights = weights != nullptr && *weights != '\0';
        const ModelSource source{path_from(cfg), has_weights ? weights : ""};
        const Model model = is_whole_model(source.model) ? open_model(source) : model_of(find_model_files(source));
        model.require_known_head();
        return handle_of(new Network(model));
    });
}

// A batch runs one image after another, so its size need not be known.
DARKNET_API network* load_network_custom(const char* cfg, const char* weights, int clear, int /*batch*/) {
    return load_network(cfg, weights, clear);
}

DARKNET_API void free_network_ptr(network* net) { delete behind(net); }

DARKNET_API int network_width(network* net) {
    return guarded([&] { return loaded(net).input().width; });
}

DARKNET_API int network_height(network* net) {
    return guarded([&] { return loaded(net).input().height; });
}

DARKNET_API float* network_predict_ptr(network* net, float* input) {
    return guarded([&] { return loaded(net).predict(input); });
}

DARKNET_API float* network_predict_image(network* net, FloatImage input) {
    return guarded([&] { return loaded(net).predict(input, Fit::stretch); });
}

DARKNET_API float* network_predict_image_letterbox(network* net, FloatImage input) {
    return guarded([&] { return loaded(net).predict(input, Fit::letterbox); });
}

// The hierarchy's threshold and the map are for class trees, which do not load.
DARKNET_API Candidate* get_network_boxes(network* net, int width, int height, float threshold, float /*hierarchy*/,
                                         int* /*map*/, int relative, int* count, int letterboxed) {
    const Candidates found = guarded([&] {
        return loaded(net).candidates({width, height}, threshold, relative != 0, letterboxed != 0);
    });
    if (count != nullptr) *count = found.num;
    return found.dets;
}

DARKNET_API Candidate* make_network_boxes(network* net, float threshold, int* count) {
    const Candidates found = guarded([&] { return loaded(net).candidates({}, threshold, true, false); });
    for (Candidate& candidate : std::span(found.dets, found.num)) {
        candidate = {.classes = candidate.classes, .best_class_idx = -1, .prob = candidate.prob};
        std::fill_n(candidate.prob, candidate.classes, 0);
    }
    if (count != nullptr) *count = found.num;
    return found.dets;
}

// Callers index the result unchecked, so a failure gives an empty list for each image.
DARKNET_API Candidates* network_predict_batch(network* net, FloatImage images, int batch, int width, int height,
                                              float threshold, float /*hierarchy*/, int* /*map*/, int relative,
                                              int letterboxed) {
    Candidates* const results = guarded([&] { return allocate<Candidates>(std::max(batch, 0)); });
    guarded([&] {
        const Shape input = loaded(net).input();
        if (view_of(images).shape != input) {
            throw Error(fmt::format("a batch of {} images does not fit a network that takes {}",
                                    to_string(view_of(images).shape), to_string(input)));
        }
        for (int i = 0; results != nullptr && i < batch; ++i) {
            loaded(net).predict(images.data + i * input.count());
            results[i] = loaded(net).candidates({width, height}, threshold, relative != 0, letterboxed != 0);
        }
    });
    return results;
}

DARKNET_API void free_batch_detections(Candidates* results, int batch) {
    for (int i = 0; results != nullptr && i < batch; ++i) free_detections(results[i].dets, results[i].num);
    std::free(results);
}

// Wrappers look these up when they load. The cpu backend has nothing to set, and no layer has a state.
DARKNET_API void set_batch_network(network* /*net*/, int /*batch*/) {}
DARKNET_API void cuda_set_device(int /*device*/) {}
DARKNET_API void init_cpu() {}
DARKNET_API void reset_rnn(network* /*net*/) {}

}  // namespace dusknet::darknet
