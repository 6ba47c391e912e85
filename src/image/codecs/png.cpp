#include "image/codecs/png.h"

#include <libdeflate.h>

#include <bit>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "image/huge_pages.h"

namespace dusknet {
namespace {

/// Gives `visit` the kind and the content of each.
template <class Visit>
void for_each_chunk(Cursor file, const Visit& visit) {
    file.take(8);
    for (std::string_view kind; kind != "IEND"; file.take(4)) {
        const uint32_t length = file.big_endian(4);
        kind = file.take(4);
        visit(kind, Cursor(file.take(length), ImageFormat::png));
    }
}

/// The samples of one pixel. Lanes that it has no samples for hold those of the next, to no effect.
using Samples [[gnu::vector_size(16)]] = int16_t;
using SampleBytes [[gnu::vector_size(16)]] = uint8_t;
using SampleWords [[gnu::vector_size(16)]] = uint32_t;

Samples samples_at(const uint8_t* pixel) {
    uint32_t word = 0;
    std::memcpy(&word, pixel, sizeof word);
    const auto bytes = std::bit_cast<SampleBytes>(SampleWords{word});
    return std::bit_cast<Samples>(
        __builtin_shufflevector(bytes, SampleBytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

Samples smaller_of(Samples a, Samples b) { return a < b ? a : b; }
Samples magnitude_of(Samples a) { return a > -a ? a : -a; }

/// Whichever neighbour is nearest to left + above - corner.
Samples paeth(Samples left, Samples above, Samples corner) {
    const Samples to_left = magnitude_of(above - corner);
    const Samples to_above = magnitude_of(left - corner);
    const Samples to_corner = magnitude_of(left + (above - corner - corner));
    return to_left > smaller_of(to_above, to_corner) ? (to_above > to_corner ? corner : above) : left;
}

/// A row as it is stored, with `step` bytes a pixel, and where its first `Channels` of each go.
template <int Channels>
struct FilteredRow {
    const uint8_t* in;
    int step;
    int width;
    const uint8_t* previous;  // decoded
    uint8_t* out;

    void add(const auto& predict) const {
        const FilteredRow row = *this;  // which the stores cannot alias
        Samples left{};
        Samples corner{};
        for (ptrdiff_t x = 0; x < row.width; ++x) {
            const Samples above = samples_at(row.previous + x * Channels);
            left = (samples_at(row.in + x * row.step) + predict(left, above, corner)) & 0xFF;
            corner = above;
#pragma GCC unroll 3
            for (int channel = 0; channel < Channels; ++channel) row.out[x * Channels + channel] = left[channel];
        }
    }

    /// False if there is no such filter.
    bool undo(int filter) const {
        switch (filter) {
            case 0: add([](Samples, Samples, Samples) { return Samples{}; }); break;
            case 1: add([](Samples left, Samples, Samples) { return left; }); break;
            case 2: add([](Samples, Samples above, Samples) { return above; }); break;
            case 3: add([](Samples left, Samples above, Samples) { return (left + above) >> 1; }); break;
            case 4: add([](Samples left, Samples above, Samples corner) { return paeth(left, above, corner); }); break;
            default: return false;
        }
        return true;
    }
};

/// In place: the pixels lose their alpha and the rows their filters' numbers, so no write overtakes the reads.
template <int Channels>
bool undo_filters(uint8_t* bytes, Size size, int step) {
    const ptrdiff_t stored_row = 1 + ptrdiff_t{size.width} * step;
    const ptrdiff_t row = ptrdiff_t{size.width} * Channels;
    const std::vector<uint8_t> zeros(row + Image::slack);
    for (int y = 0; y < size.height; ++y) {
        const uint8_t* const in = bytes + y * stored_row;
        uint8_t* const out = bytes + y * row;
        if (!FilteredRow<Channels>{in + 1, step, size.width, y > 0 ? out - row : zeros.data(), out}.undo(in[0]))
            return false;
    }
    return true;
}

/// Whether the file's compressed rows are just `count` bytes long. As in stb_image, their checksum does not count.
bool inflate_rows(std::string_view file, uint8_t* rows, size_t count) {
    constexpr size_t zlib_header = 2;
    std::string stream;
    stream.reserve(file.size());
    on_huge_pages(stream.data(), file.size());
    for_each_chunk({file, ImageFormat::png}, [&](std::string_view kind, Cursor chunk) {
        if (kind == "IDAT") stream += chunk.rest();
    });
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), &libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();
    return stream.size() > zlib_header &&
           libdeflate_deflate_decompress(inflater.get(), &stream[zlib_header], stream.size() - zlib_header, rows, count,
                                         nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

void survey_png(Cursor file, Survey& survey) {
    survey.data = file.rest();
    bool is_apples = false;  // which has blue first, and no zlib header
    for_each_chunk(file, [&](std::string_view kind, Cursor chunk) {
        is_apples |= kind == "CgBI";
        if (kind == "eXIf") survey.orientation = orientation_in(chunk.rest());
        const int bits = kind == "sBIT" && !chunk.rest().empty() ? static_cast<unsigned char>(chunk.rest()[0]) : 0;
        if (bits > 0 && bits <= 16) survey.significant_bits = bits;
        if (kind != "IHDR") return;
        survey.width = chunk.big_endian(4);
        survey.height = chunk.big_endian(4);
        survey.check_size();
        const uint32_t depth = chunk.big_endian(1);
        if (depth == 16) survey.white = UINT16_MAX;
        constexpr uint32_t has_colour = 2;
        constexpr uint32_t has_alpha = 4;
        const uint32_t type = chunk.big_endian(1);
        survey.channels = (type & has_colour) != 0 ? 3 : 1;
        const bool has_usual_methods = chunk.rest() == std::string_view("\0\0\0", 3);
        const bool is_plain = depth == 8 && (type & ~(has_colour | has_alpha)) == 0 && has_usual_methods;
        survey.plain_pixel_bytes = is_plain ? survey.channels + ((type & has_alpha) != 0 ? 1 : 0) : 0;
    });
    if (is_apples) survey.plain_pixel_bytes = 0;
}

std::optional<Image> decode_plain_png(const Survey& survey) {
    const int step = survey.plain_pixel_bytes;
    if (step == 0) return std::nullopt;
    const size_t count = survey.height * (1 + survey.width * step);
    Image::Pixels bytes(static_cast<uint8_t*>(on_huge_pages(std::malloc(count + Image::slack), count)), &std::free);
    if (!bytes) throw std::bad_alloc();
    if (!inflate_rows(survey.data, bytes.get(), count)) return std::nullopt;
    if (!(survey.channels == 1 ? undo_filters<1> : undo_filters<3>)(bytes.get(), survey.size(), step))
        return std::nullopt;
    return Image(survey.size(), survey.channels, std::move(bytes));
}

}  // namespace dusknet
