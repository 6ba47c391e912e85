#include "runtime/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/bounds.h"
#include "core/error.h"
#include "core/stopwatch.h"
#include "detect/boxes.h"
#include "detect/nms.h"
#include "image/codecs/decode.h"
#include "image/codecs/encode.h"
#include "image/image_view.h"
#include "image/placement.h"
#include "runtime/extras.h"
#include "runtime/objects.h"
#include "runtime/picture.h"
#include "runtime/profile.h"

namespace dusknet {
namespace {

void check_request(const Request& request) {
    require_within("threshold", request.threshold, 0, 1);
    if (request.max_overlap) require_within("max_overlap", *request.max_overlap, 0, 1);
}

int bytes_per_pixel(PixelFormat format) {
    if (format == PixelFormat::grey) return 1;
    return format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

/// A classifier's classes, each with the whole image for its box.
std::vector<Detection> best_classes(ConstView scores, int top) {
    std::vector<Detection> classes;
    for (int id = 0; id < scores.shape.count(); ++id) {
        if (std::isfinite(scores.flat(id))) classes.push_back({{0.5F, 0.5F, 1, 1}, id, scores.flat(id), no_box});
    }
    const auto end = classes.begin() + std::clamp<ptrdiff_t>(top, 0, std::ssize(classes));
    std::ranges::partial_sort(classes, end, ranks_before);
    return {classes.begin(), end};
}

/// One image on its way.
struct Job {
    const Input* input = nullptr;
    std::optional<Image> decoded;
    std::optional<ImageView> pixels;
    std::shared_ptr<const Plan> plan;  // for its size; null if it could not be read
    std::vector<Detection> found;
    Result result;
    std::optional<Diagnostic> failure;

    const Graph& graph() const { return plan->graph(); }

    /// What goes wrong with the image is noted, and the later steps then leave it out.
    template <class Action>
    void attempt(const Action& action) {
        try {
            if (!failure) action();
        } catch (const Error& error) {
            failure = error.diagnostic();
            if (const auto* file = std::get_if<std::filesystem::path>(input)) failure->where.file = file->string();
        }
    }
};

/// The three stages of a job. Only `infer` needs a session, and it takes a batch.
struct Stages {
    Engine& engine;
    const Request& request;
    int threads;  // for one image

    void load(Job& job) const {
        job.attempt([&] {
            if (const auto* file = std::get_if<std::filesystem::path>(job.input)) {
                const Stopwatch reading;
                job.pixels = job.decoded.emplace(load_image(*file, engine.plans->full_input().channels, threads));
                job.result.timings.read_ms = reading.elapsed_ms();
            } else {
                job.pixels = view_of(std::get<Pixels>(*job.input));
            }
            job.result.width = job.pixels->size().width;
            job.result.height = job.pixels->size().height;
        });
        if (job.pixels) job.plan = engine.plans->plan_for(job.pixels->size());  // a failure here is not the image's
    }

    /// Takes a pass for each size in the batch. `session` is borrowed, or exchanged, as they need.
    void infer(std::unique_ptr<Session>& session, std::span<Job> batch) const {
        for (auto first = batch.begin(); first != batch.end(); ++first) {
            const auto is_alike = [&](const Job& other) { return other.plan == first->plan; };
            if (!first->plan || std::any_of(batch.begin(), first, is_alike)) continue;
            if (session && &session->plan() != first->plan.get()) engine.give_back(std::exchange(session, nullptr));
            if (!session) session = engine.borrow(first->plan, threads);
            run_pass(*session, batch);
        }
    }

    void finish(Job& job) const {
        job.attempt([&] {
            if (!extras_of(job.graph()).any()) {
                if (!job.graph().heads.empty()) select(job);
                job.result.objects = objects_of(job.found, job.pixels->size());
            }
            if (!request.picture) return;
            Image canvas = job.decoded ? std::move(*job.decoded) : job.pixels->copy(3);
            canvas = draw_objects(std::move(canvas), job.result.objects, engine.class_names);
            job.result.picture = encode_jpeg(canvas, threads);
        });
        job.decoded.reset();  // the result may have long to wait for its turn
    }

private:
    /// For the jobs that have the session's plan.
    void run_pass(Session& session, std::span<Job> batch) const {
        std::vector<Job*> slots;
        Stopwatch stopwatch;
        for (Job& job : batch) {
            if (job.plan.get() != &session.plan()) continue;
            job.attempt([&] {
                session.set_image(*job.pixels, static_cast<int>(slots.size()));
                job.result.timings.resize_ms = stopwatch.lap_ms();
                slots.push_back(&job);
            });
        }
        if (slots.empty()) return;
        const double forward_ms =
            session.forward({request.threshold, request.masks}) / static_cast<double>(slots.size());
        for (int slot = 0; slot < std::ssize(slots); ++slot) {
            slots[slot]->result.timings.forward_ms = forward_ms;
            read_outputs(session, slot, *slots[slot]);
        }
        if (!request.layer_times) return;
        const std::vector<LayerProfile> rows = layer_rows(session);
        for (Job* job : slots) job->result.timings.layers.assign(rows.begin(), rows.end());
    }

    void read_outputs(Session& session, int slot, Job& job) const {
        const Graph& graph = job.graph();
        if (graph.heads.empty()) {
            job.found = best_classes(session.output(graph.outputs.front(), slot), request.top);
            return;
        }
        const Stopwatch stopwatch;
        const Scoring scoring = request.proposals ? Scoring::by_objectness : Scoring::by_class;
        job.found = session.runner().find_boxes(graph, slot, request.threshold, scoring);
        if (const auto best = job.found.empty() ? session.runner().find_best_box(graph, slot) : std::nullopt) {
            job.result.near_miss = {best->class_id, best->score};
        }
        job.result.timings.boxes_ms = stopwatch.elapsed_ms();
        if (extras_of(graph).any()) select_with_extras(job, ExtrasReader(session, slot));
    }

    /// Masks and keypoints are read only for the survivors, so here NMS cannot wait until the session is free.
    void select_with_extras(Job& job, const ExtrasReader& extras) const {
        const Stopwatch stopwatch;
        Timings& timings = job.result.timings;
        const double earlier_ms = timings.boxes_ms;
        const OrientedBoxes oriented = extras.turn(job.found);
        select(job, oriented);
        job.result.objects = objects_of(job.found, job.pixels->size());
        extras.complete(job.result, oriented, request.masks);
        timings.boxes_ms = earlier_ms + stopwatch.elapsed_ms() - timings.nms_ms;
    }

    /// From the candidates, in fractions of the input, to the objects, in fractions of the image.
    void select(Job& job, const OrientedBoxes& oriented = {}) const {
        Stopwatch stopwatch;
        const Size image = job.pixels->size();
        const Graph& graph = job.graph();
        const Selection& selection = graph.selection;
        if (selection.best_class_only) keep_best_classes(job.found);
        const std::vector<int>& hidden = request.hidden_classes;
        std::erase_if(job.found, [&](const Detection& d) { return std::ranges::count(hidden, d.class_id) > 0; });
        if (graph.preprocessing.fit != Fit::stretch) {
            const ImageMapping to_image =
                mapping_to_image(image, graph.shape(Graph::input).size(), graph.preprocessing);
            for (Detection& detection : job.found) detection.box = to_image(detection.box);
        }
        job.result.timings.boxes_ms += stopwatch.lap_ms();

        const NmsOptions nms{
            .max_overlap = request.max_overlap.value_or(selection.max_overlap.value_or(NmsOptions{}.max_overlap)),
            .rule = request.proposals ? OverlapRule{} : graph.heads.back().overlap,
            .agnostic = request.agnostic,
            .units = request.overlap_in_pixels ? image : Size{1, 1}};
        job.found = oriented.empty() ? suppress_overlaps(std::move(job.found), nms)
                                     : suppress_overlaps(std::move(job.found), nms, oriented);
        if (selection.max_objects && std::ssize(job.found) > *selection.max_objects)
            job.found.resize(*selection.max_objects);
        job.result.timings.nms_ms = stopwatch.lap_ms();
    }
};

/// Runs many images on a thread pool. Each loads one image at a time, and whoever loads the last of a batch takes
/// that batch through the other stages. The calling thread also delivers the results, in order.
class Pipeline {
public:
    using Delivery = std::function<void(size_t index, Job& job)>;

    Pipeline(Engine& engine, std::span<const Input> images, const Request& request, Delivery deliver)
        : engine_(engine),
          stages_{engine, request, threads_for_each(engine.plans->options().threads, images.size())},
          images_(images),
          deliver_(std::move(deliver)),
          batch_(engine.plans->batch()),
          workers_(std::min<size_t>(engine.plans->options().threads, images.size())),
          jobs_(batch_ > 1 ? 3 * batch_ : 4 * workers_),  // of whole batches, one for each stage
          progress_(jobs_.size() / batch_),
          lanes_(engine.plans->on_device() ? 1 : workers_) {}

    void run() {
        ThreadPool thread_pool(static_cast<int>(workers_));
        thread_pool.for_each(thread_pool.size(), [&](int task, int worker) {
            try {
                while (const std::optional<size_t> index = claim(worker == 0)) {
                    process(*index, lanes_[task % lanes_.size()]);
                }
            } catch (...) {
                update([&] { stopped_ = true; });
                throw;
            }
        });
        claim(true);  // the others may have done every task before the caller came to one
        for (Lane& lane : lanes_) {
            if (lane.session) engine_.give_back(std::move(lane.session));
        }
    }

private:
    /// A worker keeps one session, whose arena thus stays in its core's cache. On a device they all share one.
    struct Lane {
        std::mutex mutex;
        std::unique_ptr<Session> session;
    };

    struct BatchProgress {
        size_t loaded = 0;
        bool is_finished = false;
    };

    Job& job(size_t index) { return jobs_[index % jobs_.size()]; }
    BatchProgress& progress(size_t index) { return progress_[index / batch_ % progress_.size()]; }

    /// The batch that has this image.
    std::span<Job> batch_of(size_t index) {
        const size_t first = index / batch_ * batch_;
        return {&job(first), std::min(batch_, images_.size() - first)};
    }

    template <class Change>
    void update(const Change& change) {
        const std::scoped_lock lock(mutex_);
        change();
        changed_.notify_all();
    }

    /// The next image, once there is room for its job. The caller gets nothing only when all has been delivered.
    std::optional<size_t> claim(bool is_caller) {
        std::unique_lock lock(mutex_);
        while (!stopped_ && (is_caller ? delivered_ : claimed_) < images_.size()) {
            if (is_caller && progress(delivered_).is_finished) {
                lock.unlock();
                deliver_batch();
                lock.lock();
            } else if (claimed_ < std::min(images_.size(), delivered_ + jobs_.size())) {
                return claimed_++;
            } else {
                changed_.wait(lock);
            }
        }
        return std::nullopt;
    }

    void deliver_batch() {
        size_t index = delivered_;
        for (Job& each : batch_of(index)) {
            deliver_(index++, each);
            each = {};
        }
        update([&] {
            progress(delivered_) = {};
            delivered_ = index;
        });
    }

    void process(size_t index, Lane& lane) try {
        Job& own = job(index);
        own.input = &images_[index];
        stages_.load(own);
        if (own.failure && own.failure->where.file.empty()) own.failure->where = {fmt::format("images[{}]", index)};

        const std::span<Job> batch = batch_of(index);
        if (const std::scoped_lock lock(mutex_); ++progress(index).loaded < batch.size()) return;
        {
            const std::scoped_lock lock(lane.mutex);
            stages_.infer(lane.session, batch);
        }
        for (Job& each : batch) stages_.finish(each);
        update([&] { progress(index).is_finished = true; });
    } catch (...) {
        rethrow_as_error();
    }

    Engine& engine_;
    const Stages stages_;
    const std::span<const Input> images_;
    const Delivery deliver_;
    const size_t batch_;
    const size_t workers_;
    std::vector<Job> jobs_;  // a ring, so no image starts far ahead of the next to be delivered
    std::vector<BatchProgress> progress_;
    std::vector<Lane> lanes_;

    std::mutex mutex_;
    std::condition_variable changed_;
    size_t claimed_ = 0;
    size_t delivered_ = 0;
    bool stopped_ = false;
};

}  // namespace

ImageView view_of(const Pixels& pixels) {
    const Size size{pixels.width, pixels.height};
    if (pixels.data == nullptr) throw Error("the image has no data", "check that it was read");
    require_image_size(size);
    const ptrdiff_t row_bytes = ptrdiff_t{size.width} * bytes_per_pixel(pixels.format);
    const ptrdiff_t stride = pixels.stride == 0 ? row_bytes : pixels.stride;
    if (std::abs(stride) < row_bytes) {
        throw Error(fmt::format("the stride is {}, but a row takes {} bytes", stride, row_bytes),
                    "count it in bytes, and check the pixel format");
    }
    const bool blue_first = pixels.format == PixelFormat::bgr || pixels.format == PixelFormat::bgra;
    return {pixels.data, size, bytes_per_pixel(pixels.format), stride, blue_first};
}

Result detect_one(Engine& engine, const Input& image, const Request& request) try {
    check_request(request);
    const Stages stages{engine, request, engine.plans->options().threads};
    Job job{&image};
    stages.load(job);
    std::unique_ptr<Session> session;
    stages.infer(session, {&job, 1});
    if (session) engine.give_back(std::move(session));
    stages.finish(job);
    if (job.failure) throw Error(*job.failure);
    return std::move(job.result);
} catch (...) {
    rethrow_as_error();
}

void detect_many(Engine& engine, std::span<const Input> images, const Request& request,
                 const std::function<void(size_t, Result)>& on_result,
                 const std::function<void(size_t, const Error&)>& on_error) {
    check_request(request);
    if (images.empty()) return;
    Pipeline(engine, images, request, [&](size_t index, Job& job) {
        if (!job.failure) return on_result(index, std::move(job.result));
        if (!on_error) throw Error(*job.failure);
        on_error(index, Error(*job.failure));
    }).run();
}

}  // namespace dusknet
