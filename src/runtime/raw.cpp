#include "runtime/raw.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "api/dusknet/raw.h"
#include "core/fork.h"
#include "core/percentile.h"
#include "core/stopwatch.h"
#include "import/evaluator/movement.h"
#include "import/metadata.h"
#include "import/run_tail.h"
#include "runtime/detector.h"

namespace dusknet {

using importer::Array;
using importer::Integers;

std::filesystem::path raw_file(const ModelSource& source) {
    const ModelFiles files = find_model_files(source);
    if (!importer::is_model_file(files.cfg)) {
        throw Error({files.cfg.string()}, "is not an ONNX file, so it cannot run raw",
                    "give a file whose name ends in .onnx");
    }
    if (!files.weights.empty())
        throw Error({files.weights.string()}, "cannot replace the weights of a file that runs raw", "leave it out");
    return files.cfg;
}

Model raw_model(const importer::OnnxFile& file, const std::filesystem::path& path, Size size) {
    if (size.width == 0 || size.height == 0) {
        Model own(file, path, {.raw = true});
        if (size == Size{}) return own;
        size = wanted_size(own, {.width = size.width, .height = size.height});
    }
    return {file, path, {.raw = true, .size = size}};
}

namespace {

bool is_dense_nhwc(ConstView view) { return view.channel_stride == 1 && view.pixel_stride == view.shape.channels; }

/// Those of a single image are read where they lie, if their layout allows it.
std::vector<Array> tail_feeds(const importer::Tail& tail, const Session& session,
                              const std::function<void(int64_t)>& pass) {
    const Graph& graph = session.plan().graph();
    const int64_t batch = tail.input.shape[0];
    std::vector<Array> feeds(tail.feeds.size());
    std::vector<std::shared_ptr<float[]>> copies(feeds.size());
    for (int64_t image = 0; image < batch; ++image) {
        pass(image);
        for (size_t i = 0; i < feeds.size(); ++i) {
            const ConstView output = session.output(graph.layers[tail.feeds[i].layer].output);
            if (batch > 1 || !is_dense_nhwc(output)) {
                if (image == 0) copies[i].reset(new float[batch * output.shape.count()]);
                copy(output, View::nhwc(copies[i].get() + image * output.shape.count(), output.shape));
            }
            feeds[i] = {tail.feeds[i].shape, copies[i] ? copies[i].get() : output.data, copies[i]};
        }
    }
    return feeds;
}

/// An output that is only a reshaped feed may lie in the session, where the next pass would overwrite it.
Array outliving(std::span<const Array> feeds, const Array& output) {
    const auto is_same = [&](const Array& feed) { return feed.floats().data() == output.floats().data(); };
    if (output.is_integer() || std::ranges::none_of(feeds, is_same)) return output;
    return {output.shape(), std::vector(output.floats().begin(), output.floats().end())};
}

}  // namespace

std::vector<Array> raw_outputs(const Model& model, Session& session, const std::function<void(int64_t)>& pass) {
    const importer::Tail& tail = *model.imported()->tail;
    const std::vector<Array> feeds = tail_feeds(tail, session, pass);
    try {
        std::vector<Array> outputs = run_tail(tail, feeds, session.thread_pool());
        for (Array& output : outputs) output = outliving(feeds, output);
        return outputs;
    } catch (const Error& error) {
        throw Error({model.cfg_path().string()}, error.diagnostic().problem, error.diagnostic().remedy);
    }
}

double time_tail(const Model& model, Session& session) {
    std::vector<double> times;
    for (const Stopwatch all; times.size() < 3 || (times.size() < 30 && all.elapsed_ms() < 60);) {
        const Stopwatch one;
        raw_outputs(model, session, [](int64_t) {});
        times.push_back(one.elapsed_ms());
    }
    return percentile_of(times, 50) / static_cast<double>(model.imported()->tail->input.shape[0]);
}

namespace {

/// Or its channels. False also for a file whose inputs the importer will refuse.
bool has_open_size(const importer::OnnxFile& file) {
    if (file.inputs.size() != 1) return false;
    const Integers& shape = file.inputs.front().shape;
    return shape.empty() || (shape.size() == 4 && std::count(shape.begin() + 1, shape.end(), importer::Port::any) > 0);
}

RawPort public_port(const importer::Port& port) {
    return {port.name, std::string(traits_of(port.type).name), port.shape, port.extent_names};
}

/// A file compiled for an input of one shape, with the sessions that are not in use.
class RawPlan {
public:
    RawPlan(Model model, const PlanOptions& options) : model_(std::move(model)) {
        Graph graph = model_.lower(model_.size());
        const ForkDelay delay;  // a backend may be loading its library
        plan_ = std::make_shared<const Plan>(std::move(graph), model_.parameters(), options);
    }

    const importer::Tail& tail() const { return *model_.imported()->tail; }

    std::vector<Array> run(const float* input) {
        std::unique_ptr<Session> session = borrow();
        const Shape shape = plan_->input();
        std::vector<Array> outputs = raw_outputs(model_, *session, [&](int64_t image) {
            const auto view = tail().channels_last ? ConstView::nhwc : ConstView::nchw;
            copy(view(input + image * shape.count(), shape), session->input());
            session->forward();
        });
        const ForkDelay delay;
        const std::scoped_lock lock(mutex_);
        idle_.push_back(std::move(session));
        return outputs;
    }

private:
    std::unique_ptr<Session> borrow() {
        const ForkDelay delay;
        const std::scoped_lock lock(mutex_);
        if (idle_.empty()) return std::make_unique<Session>(plan_);
        std::unique_ptr<Session> session = std::move(idle_.back());
        idle_.pop_back();
        return session;
    }

    Model model_;
    std::shared_ptr<const Plan> plan_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<Session>> idle_;
};

}  // namespace

class RawEngine {
public:
    RawEngine(const std::filesystem::path& file, const Options& options)
        : path_(raw_file({file})), options_(plan_options(options)), file_(importer::read_onnx_file(path_)) {
        options_.batch = 1;
        file_.stored = {};
        // A network may work at only some sizes, so one that leaves its size open waits for the first call.
        const bool is_resized = options.width != 0 || options.height != 0;
        if (is_resized || !has_open_size(file_)) compile_now(options);
        file_.inputs.front().shape.resize(4, importer::Port::any);
        file_.inputs.front().extent_names.resize(4);
        describe();
    }

    const RawDescription& description() const { return description_; }

    std::vector<Array> run(const float* input, Integers shape) {
        check_shape(shape);
        const int64_t own_batch = description_.input.shape[0];
        const int64_t parts = own_batch == importer::Port::any ? 1 : shape[0] / own_batch;
        shape[0] /= parts;
        const std::shared_ptr<RawPlan> plan = plan_for(shape);
        if (parts == 1) return plan->run(input);
        std::vector<std::vector<Array>> pieces(file_.outputs.size());
        for (int64_t part = 0; part < parts; ++part) {
            const std::vector<Array> outputs = plan->run(input + part * importer::product(shape));
            for (size_t i = 0; i < outputs.size(); ++i)
                pieces[i].push_back(outputs[i].rank() > 0 ? outputs[i] : outputs[i].reshaped({1}));
        }
        std::vector<Array> joined(pieces.size());
        try {
            for (size_t i = 0; i < joined.size(); ++i) joined[i] = concatenated(pieces[i], 0);
        } catch (const Error& error) {
            throw Error({path_.string()}, "for this batch, " + error.diagnostic().problem,
                        "give it fewer images at once");
        }
        return joined;
    }

private:
    void compile_now(const Options& options) {
        Model model = raw_model(file_, path_, {options.width, options.height});
        const importer::Tail& tail = *model.imported()->tail;
        Integers& shape = file_.inputs.front().shape;
        const int64_t batch = shape.empty() ? importer::Port::any : shape.front();
        shape = tail.input.shape;
        shape.front() = batch;
        plans_.push_back(std::make_shared<RawPlan>(std::move(model), options_));
    }

    void describe() {
        description_ = {public_port(file_.inputs.front()),
                        {},
                        file_.producer,
                        file_.graph_name,
                        file_.description,
                        file_.version,
                        {file_.metadata.begin(), file_.metadata.end()},
                        importer::stated_licence(file_)};
        for (const importer::Port& output : file_.outputs) description_.outputs.push_back(public_port(output));
    }

    void check_shape(const Integers& shape) const {
        const Integers& own = description_.input.shape;
        bool fits = shape.size() == own.size();
        std::string wanted;
        for (size_t axis = 0; axis < own.size(); ++axis) {
            const bool is_open = own[axis] == importer::Port::any;
            wanted.append(axis > 0 ? "x" : "").append(is_open ? "?" : std::to_string(own[axis]));
            fits =
                fits && shape[axis] > 0 && (is_open || (axis == 0 ? shape[0] % own[0] == 0 : shape[axis] == own[axis]));
        }
        if (fits) return;
        throw Error({path_.string()}, fmt::format("takes an input of {}, not {}", wanted, importer::shape_text(shape)),
                    "give it that shape, or set the size to run at");
    }

    /// Compiles outside the lock, so that calls with other shapes go on.
    std::shared_ptr<RawPlan> plan_for(const Integers& shape) {
        constexpr size_t kept_shapes = 4;
        const auto has_shape = [&](const std::shared_ptr<RawPlan>& plan) { return plan->tail().input.shape == shape; };
        {
            const ForkDelay delay;
            const std::scoped_lock lock(mutex_);
            if (const auto found = std::find_if(plans_.begin(), plans_.end(), has_shape); found != plans_.end()) {
                plans_.splice(plans_.begin(), plans_, found);
                return plans_.front();
            }
        }
        importer::OnnxFile settled = file_;
        settled.inputs.front().shape = shape;
        const auto plan = std::make_shared<RawPlan>(Model(settled, path_, {.raw = true}), options_);
        const ForkDelay delay;
        const std::scoped_lock lock(mutex_);
        if (std::none_of(plans_.begin(), plans_.end(), has_shape)) plans_.push_front(plan);
        if (plans_.size() > kept_shapes) plans_.pop_back();
        return plan;
    }

    std::filesystem::path path_;
    PlanOptions options_;
    importer::OnnxFile file_;
    RawDescription description_;
    std::mutex mutex_;
    std::list<std::shared_ptr<RawPlan>> plans_;  // the last used first
};

RawNetwork::RawNetwork(const std::filesystem::path& file, const Options& options) try
    : engine_(std::make_shared<RawEngine>(file, options)) {
} catch (...) {
    rethrow_as_error();
}

const RawDescription& RawNetwork::description() const { return engine_->description(); }

std::vector<RawArray> RawNetwork::run(const float* input, const std::vector<int64_t>& shape) const try {
    if (input == nullptr) throw Error("the input is null", "give the address of its floats");
    std::vector<RawArray> outputs;
    for (const Array& array : engine_->run(input, shape)) {
        RawArray& output = outputs.emplace_back(RawArray{array.shape(), array.is_integer()});
        if (array.is_integer()) {
            output.integers.assign(array.integers().begin(), array.integers().end());
        } else {
            output.floats.assign(array.floats().begin(), array.floats().end());
        }
    }
    return outputs;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
