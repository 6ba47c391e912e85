#include "image/placement.h"

#include <algorithm>
#include <climits>
#include <cmath>

namespace dusknet {
namespace {

constexpr int longest_fitted_side = INT_MAX / 2;

int in_proportion(int length, int numerator, int denominator) {
    return static_cast<int>(std::clamp<int64_t>(int64_t{length} * numerator / denominator, 1, longest_fitted_side));
}

/// Halves go to the even number, as in Python, where these conventions come from.
int nearest_even(double value) { return static_cast<int>(std::nearbyint(value)); }

AxisPlacement place_axis(int fitted, int input, const Preprocessing& preprocessing) {
    const bool is_letterbox = preprocessing.fit == Fit::letterbox;
    int begin = (input - fitted) / 2;
    if (is_letterbox && preprocessing.align == Align::top_left) begin = 0;
    if (!is_letterbox && preprocessing.interpolation == Interpolation::pillow)
        begin = nearest_even((input - fitted) / 2.0);
    const Range frame{begin, begin + fitted};
    return {frame, is_letterbox ? frame : Range{0, input}};
}

}  // namespace

Size fitted_size(Size image, Size input, const Preprocessing& preprocessing) {
    if (preprocessing.fit == Fit::stretch) return input;
    if (preprocessing.full_size != Size{}) input = preprocessing.full_size;
    const auto with_width = [&](int width) { return Size{width, in_proportion(image.height, width, image.width)}; };
    const auto with_height = [&](int height) { return Size{in_proportion(image.width, height, image.height), height}; };
    const bool crops = preprocessing.fit == Fit::centre_crop;
    const bool is_darknet = preprocessing.interpolation == Interpolation::darknet;
    if (is_darknet && crops) return image.width < image.height ? with_width(input.width) : with_height(input.width);

    const bool is_wider = int64_t{input.width} * image.height < int64_t{input.height} * image.width;
    const bool widths_match = is_wider != crops;
    if (is_darknet || (crops && preprocessing.interpolation == Interpolation::pillow))
        return widths_match ? with_width(input.width) : with_height(input.height);
    const double scale = widths_match ? 1.0 * input.width / image.width : 1.0 * input.height / image.height;
    const auto scaled = [&](int side) {
        return nearest_even(std::clamp<double>(side * scale, 1, longest_fitted_side));
    };
    return {scaled(image.width), scaled(image.height)};
}

Size smallest_input(Size image, Size full, const Preprocessing& preprocessing) {
    if (preprocessing.size_multiple == 0) return full;
    const Size fitted = fitted_size(image, full, preprocessing);
    return {std::min(round_up(fitted.width, preprocessing.size_multiple), full.width),
            std::min(round_up(fitted.height, preprocessing.size_multiple), full.height)};
}

ImagePlacement placement_of(Size image, Size input, const Preprocessing& preprocessing) {
    const Size fitted = fitted_size(image, input, preprocessing);
    return {place_axis(fitted.width, input.width, preprocessing),
            place_axis(fitted.height, input.height, preprocessing)};
}

ImageMapping mapping_to_image(Size image, Size input, const Preprocessing& preprocessing) {
    const auto [columns, rows] = placement_of(image, input, preprocessing);
    // Darknet splits an odd margin evenly here, although it pasted the image at a whole pixel. Its boxes depend on it.
    const bool splits_evenly =
        preprocessing.interpolation == Interpolation::darknet && preprocessing.align == Align::centre;
    const auto centre = [&](Range frame, int side) {
        return splits_evenly ? 0.5F : static_cast<float>(frame.begin + frame.end) / static_cast<float>(2 * side);
    };
    const auto scale = [](Range frame, int side) {
        return static_cast<float>(side) / static_cast<float>(frame.size());
    };
    return {centre(columns.frame, input.width), centre(rows.frame, input.height), scale(columns.frame, input.width),
            scale(rows.frame, input.height)};
}

}  // namespace dusknet
