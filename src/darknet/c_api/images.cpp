#include "darknet/c_api/images.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.h"
#include "image/codecs/decode.h"
#include "image/each_isa.h"
#include "image/resample.h"

namespace dusknet::darknet {
namespace {

FloatImage blank(Size size, int channels) {
    require_image_size(size);
    if (channels < 1) throw Error(fmt::format("an image cannot have {} channels", channels));
    return {size.width, size.height, channels, allocate<float>(Shape{channels, size.height, size.width}.count())};
}

FloatImage resized(ConstView source, Size size, Fit fit) {
    const FloatImage result = blank(size, source.shape.channels);
    ThreadPool alone(1);
    resize_floats(source, fit, view_of(result), alone);
    return result;
}

FOR_EACH_ISA void unpack_colours(const uint8_t* __restrict bytes, int64_t pixels, float* __restrict planes) {
    for (int64_t i = 0; i < pixels; ++i) {
        planes[i] = to_unit(bytes[3 * i]);
        planes[pixels + i] = to_unit(bytes[3 * i + 1]);
        planes[2 * pixels + i] = to_unit(bytes[3 * i + 2]);
    }
}

void unpack(const uint8_t* bytes, View target) {
    const int channels = target.shape.channels;
    if (channels == 3) return unpack_colours(bytes, target.shape.pixels(), target.data);
    for (int channel = 0; channel < channels; ++channel) {
        float* const plane = &target.at(channel, 0, 0);
        for (int64_t i = 0; i < target.shape.pixels(); ++i) plane[i] = to_unit(bytes[i * channels + channel]);
    }
}

Axis axis_for(int source, const AxisPlacement& placement) {
    Axis axis;
    axis.lay_out(source, placement.frame, placement.shown, 1, Interpolation::darknet);
    return axis;
}

}  // namespace

View view_of(FloatImage picture) {
    if (picture.data == nullptr) throw Error("the image has no data", "check that it was loaded");
    require_image_size({picture.w, picture.h});
    return View::nchw(picture.data, {picture.c, picture.h, picture.w});
}

Image bytes_of(ConstView source) {
    const int channels = source.shape.channels;
    require_image_channels(channels);
    Image image(source.shape.size(), channels);
    uint8_t* const bytes = image.pixel(0, 0);
    for (int channel = 0; channel < channels; ++channel) {
        const float* const plane = &source.at(channel, 0, 0);
        for (int64_t i = 0; i < source.shape.pixels(); ++i) {
            const float unit = plane[i] > 0 ? std::min(plane[i], 1.0F) : 0;  // and 0 for NaN
            bytes[i * channels + channel] = static_cast<uint8_t>(whole_level(unit * UINT8_MAX));
        }
    }
    return image;
}

void resize_floats(ConstView source, Fit fit, View target, ThreadPool& thread_pool) {
    const auto [channels, height, width] = source.shape;
    if (channels != target.shape.channels) {
        throw Error(
            fmt::format("the image has {} channels, but the network takes {}", channels, target.shape.channels));
    }
    if (source.shape == target.shape) {
        std::copy_n(source.data, source.shape.count(), target.data);
        return;
    }
    const Preprocessing preprocessing{.fit = fit};
    const ImagePlacement placement = placement_of(source.shape.size(), target.shape.size(), preprocessing);
    const Axis columns = axis_for(width, placement.columns);
    const Axis rows = axis_for(height, placement.rows);
    if (fit == Fit::letterbox) std::fill_n(target.data, target.shape.count(), to_unit(preprocessing.padding_level));
    const auto along = [&, last = width - 1](const float* row, int x) {
        return between(row[columns.first[x]], row[std::min(columns.first[x] + 1, last)], columns.fraction[x]);
    };
    thread_pool.for_each(rows.covered.size(), [&](int y, int /*worker*/) {
        for (int channel = 0; channel < source.shape.channels; ++channel) {
            const float* const above = &source.at(channel, rows.first[y], 0);
            const float* const below = &source.at(channel, std::min(rows.first[y] + 1, source.shape.height - 1), 0);
            float* const out = &target.at(channel, rows.covered.begin + y, columns.covered.begin);
            for (int x = 0; x < columns.covered.size(); ++x) {
                out[x] = between(along(above, x), along(below, x), rows.fraction[y]);
            }
        }
    });
}

DARKNET_API FloatImage make_image(int width, int height, int channels) {
    return guarded([&] { return blank({width, height}, channels); });
}

DARKNET_API void free_image(FloatImage picture) { std::free(picture.data); }

DARKNET_API void copy_image_from_bytes(FloatImage picture, const void* bytes) {
    guarded([&] {
        if (bytes == nullptr) throw Error("there are no bytes to copy into the image");
        unpack(static_cast<const uint8_t*>(bytes), view_of(picture));
    });
}

DARKNET_API FloatImage resize_image(FloatImage picture, int width, int height) {
    return guarded([&] { return resized(view_of(picture), {width, height}, Fit::stretch); });
}

DARKNET_API FloatImage letterbox_image(FloatImage picture, int width, int height) {
    return guarded([&] { return resized(view_of(picture), {width, height}, Fit::letterbox); });
}

DARKNET_API FloatImage load_image_color(const char* file, int width, int height) {
    return guarded([&] {
        const Image decoded = load_image(path_from(file));
        const FloatImage picture = blank(decoded.size(), decoded.channels());
        unpack(decoded.pixel(0, 0), view_of(picture));
        if (width == 0 || height == 0) return picture;
        const FloatImage result = resize_image(picture, width, height);
        free_image(picture);
        return result;
    });
}

DARKNET_API void rgbgr_image(FloatImage picture) {
    guarded([&] {
        const View planes = view_of(picture);
        if (picture.c >= 3) std::swap_ranges(planes.data, &planes.at(1, 0, 0), &planes.at(2, 0, 0));
    });
}

}  // namespace dusknet::darknet
