#include "runtime/tiling.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "core/stopwatch.h"
#include "image/codecs/decode.h"
#include "image/codecs/encode.h"
#include "image/tiles.h"
#include "runtime/picture.h"
#include "runtime/stitching.h"

namespace dusknet {
namespace {

/// Layers add up only between passes that ran the same kernels, as all the tiles do.
void add_timings(Timings& sum, Timings part) {
    sum.resize_ms += part.resize_ms;
    sum.forward_ms += part.forward_ms;
    sum.boxes_ms += part.boxes_ms;
    sum.nms_ms += part.nms_ms;
    if (sum.layers.empty()) {
        sum.layers = std::move(part.layers);
    } else if (std::ranges::equal(sum.layers, part.layers, {}, &LayerTime::layers, &LayerTime::layers)) {
        for (size_t row = 0; row < sum.layers.size(); ++row) sum.layers[row].ms += part.layers[row].ms;
    }
}

/// One image on its way.
class TiledImage {
public:
    void load(const Input& input, const Engine& engine) {
        const auto* file = std::get_if<std::filesystem::path>(&input);
        try {
            if (file != nullptr) {
                const Stopwatch reading;
                const Image& image = decoded_.emplace(load_image(*file, engine.plans->full_input().channels));
                result_.timings.read_ms = reading.elapsed_ms();
                pixels_ = {image.pixel(0, 0), image.size().width, image.size().height,
                           image.channels() == 1 ? PixelFormat::grey : PixelFormat::rgb};
            } else {
                pixels_ = std::get<Pixels>(input);
            }
            const Size size = view_of(pixels_).size();
            windows_ = tiles_of(size, engine.tile.value());
            if (windows_.size() > 1) windows_.push_back(Rectangle::covering(size));
            stitcher_.emplace(size);
        } catch (const Error& error) {
            failure_ = error.diagnostic();
            if (file != nullptr) failure_->where.file = file->string();
        }
    }

    /// The tiles, and then the whole image. None if it could not be read.
    const std::vector<Rectangle>& windows() const { return windows_; }
    const std::optional<Diagnostic>& failure() const { return failure_; }

    Pixels pixels_in(Rectangle window) const {
        const ImageView view = view_of(pixels_);
        return {view.row(window.top) + ptrdiff_t{window.left} * view.pixel_bytes(), window.width(), window.height(),
                pixels_.format, pixels_.stride != 0 ? pixels_.stride : view.row_bytes()};
    }

    void add(Rectangle window, Result part) {
        add_timings(result_.timings, std::move(part.timings));
        if (part.near_miss && (!result_.near_miss || part.near_miss->score > result_.near_miss->score))
            result_.near_miss = part.near_miss;
        stitcher_.value().add(window, std::move(part.objects));
    }

    void finish(const Engine& engine, const Request& request) {
        if (!stitcher_) return;
        const Stopwatch stitching;
        result_.width = pixels_.width;
        result_.height = pixels_.height;
        result_.objects = std::move(*stitcher_).finish(request);
        result_.timings.nms_ms += stitching.elapsed_ms();
        if (!result_.objects.empty()) result_.near_miss.reset();
        if (!request.picture) return;
        Image canvas = decoded_ ? std::move(*decoded_) : view_of(pixels_).copy(3);
        result_.picture = encode_jpeg(draw_objects(std::move(canvas), result_.objects, engine.class_names));
    }

    Result take_result() { return std::move(result_); }

private:
    std::optional<Image> decoded_;
    Pixels pixels_;
    std::vector<Rectangle> windows_;
    std::optional<Stitcher> stitcher_;
    std::optional<Diagnostic> failure_;
    Result result_;
};

/// Takes a few images through each stage together, so that the cores also share the decoding and the drawing.
std::vector<TiledImage> detect_together(Engine& engine, std::span<const Input> inputs, const Request& request) try {
    std::vector<TiledImage> images(inputs.size());
    const int count = static_cast<int>(images.size());
    ThreadPool(count).for_each(count, [&](int index, int /*worker*/) { images[index].load(inputs[index], engine); });

    std::vector<Input> parts;
    std::vector<std::pair<TiledImage*, Rectangle>> places;
    for (TiledImage& image : images) {
        for (const Rectangle window : image.windows()) {
            parts.emplace_back(image.pixels_in(window));
            places.emplace_back(&image, window);
        }
    }
    Request undrawn = request;
    undrawn.picture = false;
    detect_many(engine, parts, undrawn,
                [&](size_t part, Result result) { places[part].first->add(places[part].second, std::move(result)); },
                {});

    ThreadPool(count).for_each(count, [&](int index, int /*worker*/) { images[index].finish(engine, request); });
    return images;
} catch (...) {
    rethrow_as_error();
}

}  // namespace

Result detect_one_in_tiles(Engine& engine, const Input& image, const Request& request) {
    std::vector<TiledImage> done = detect_together(engine, {&image, 1}, request);
    if (const std::optional<Diagnostic>& failure = done.front().failure()) throw Error(*failure);
    return done.front().take_result();
}

void detect_in_tiles(Engine& engine, std::span<const Input> images, const Request& request,
                     const std::function<void(size_t, Result)>& on_result,
                     const std::function<void(size_t, const Error&)>& on_error) {
    constexpr int most_at_once = 8;  // large photos are what tiles are for
    const size_t at_once = std::min(engine.plans->options().threads, most_at_once);
    for (size_t index = 0; index < images.size();) {
        for (TiledImage& image :
             detect_together(engine, images.subspan(index, std::min(at_once, images.size() - index)), request)) {
            if (std::optional<Diagnostic> failure = image.failure()) {
                if (failure->where.file.empty()) failure->where = {fmt::format("images[{}]", index)};
                if (!on_error) throw Error(*failure);
                on_error(index++, Error(*failure));
            } else {
                on_result(index++, image.take_result());
            }
        }
    }
}

std::optional<std::string> note_on_shrinking(Engine& engine, Size image) {
    constexpr int large_side = 2000;  // above that of 1080p video
    constexpr int least_factor = 4;
    const Size input = engine.plans->full_input().size();
    const int factor = std::max(image.width / input.width, image.height / input.height);
    if (engine.tile || std::max(image.width, image.height) < large_side || factor < least_factor) return std::nullopt;
    if (engine.plans->plan_for(image)->graph().heads.empty()) return std::nullopt;
    return fmt::format(
        "an image of {} is shrunk {} times for the network, so small objects are lost; -tile finds them, but is slower",
        to_string(image), factor);
}

}  // namespace dusknet
