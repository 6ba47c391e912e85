#include "image/codecs/bmp.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

namespace dusknet {
namespace {

struct BmpHeader {
    static constexpr uint32_t rle8 = 1;
    static constexpr uint32_t rle4 = 2;

    size_t palette_offset = 0;
    size_t pixels_offset = 0;
    int64_t width = 0;
    int64_t height = 0;  // negative if the top row comes first
    uint32_t compression = 0;

    explicit BmpHeader(Cursor file) {
        file.take(10);
        pixels_offset = file.little_endian(4);
        const size_t length = file.little_endian(4);
        palette_offset = 14 + length;
        const size_t field = length == 12 ? 2 : 4;  // the oldest header has short fields, and no compression
        width = file.little_endian(field);
        height = static_cast<int32_t>(file.little_endian(field));
        if (length < 20) return;
        file.take(4);
        compression = file.little_endian(4);
    }
};

/// Paints runs of a palette's colours. Pixels that are skipped have the first colour, and those outside are dropped:
/// ImageMagick pads its rows.
class RunPainter {
public:
    RunPainter(const BmpHeader& header, std::string_view palette, Size size) : header_(header), indices_(size, 1) {
        for (size_t index = 0; index < std::min(colours_.size(), palette.size() / 4); ++index) {
            std::copy_n(palette.substr(4 * index, 3).rbegin(), 3, colours_[index].begin());
        }
    }

    /// Whether every row has been passed or filled.
    bool is_done() const {
        return y_ >= indices_.size().height || (y_ == indices_.size().height - 1 && x_ >= header_.width);
    }

    size_t bytes_for(size_t pixels) const { return header_.compression == BmpHeader::rle4 ? (pixels + 1) / 2 : pixels; }

    /// `bytes` repeat if they are too few.
    void paint(size_t count, std::string_view bytes) {
        const bool in_halves = header_.compression == BmpHeader::rle4;
        uint8_t* const row = indices_.pixel(header_.height < 0 ? y_ : indices_.size().height - 1 - y_, 0);
        for (size_t i = 0; i < count && x_ < header_.width; ++i) {
            const auto byte = static_cast<uint8_t>(bytes[std::min(in_halves ? i / 2 : i, bytes.size() - 1)]);
            row[x_++] = in_halves ? byte >> (i % 2 == 0 ? 4 : 0) & 0xF : byte;
        }
    }

    void end_row() { x_ = 0, ++y_; }
    void skip(int columns, int rows) { x_ += columns, y_ += rows; }

    Image in_colour() const {
        Image image(indices_.size(), 3);
        uint8_t* out = image.pixel(0, 0);
        for (const uint8_t index : indices_.bytes()) out = std::copy_n(colours_[index].begin(), 3, out);
        return image;
    }

private:
    BmpHeader header_;
    std::array<std::array<uint8_t, 3>, 256> colours_{};
    Image indices_;
    int64_t x_ = 0;
    int y_ = 0;
};

}  // namespace

void survey_bmp(Cursor file, Survey& survey) {
    const BmpHeader header(file);
    survey.data = file.rest();
    survey.width = header.width;
    survey.height = std::abs(header.height);
    survey.has_runs = header.compression == BmpHeader::rle8 || header.compression == BmpHeader::rle4;
}

Image decode_run_length_bmp(const Survey& survey) {
    enum Escape { end_of_row, end_of_image, skip };
    Cursor file(survey.data, ImageFormat::bmp);
    const BmpHeader header(file);
    if (header.pixels_offset <= header.palette_offset) throw damaged_image(ImageFormat::bmp, "it has no palette");
    RunPainter painter(header, file.take(header.pixels_offset).substr(header.palette_offset), survey.size());
    while (!painter.is_done()) {
        if (const uint32_t repeats = file.big_endian(1); repeats > 0) {
            painter.paint(repeats, file.take(1));
            continue;
        }
        const uint32_t code = file.big_endian(1);
        if (code == end_of_image) break;
        if (code == end_of_row) {
            painter.end_row();
        } else if (code == skip) {
            const int columns = static_cast<int>(file.big_endian(1));
            painter.skip(columns, static_cast<int>(file.big_endian(1)));
        } else {
            painter.paint(code, file.take((painter.bytes_for(code) + 1) / 2 * 2));
        }
    }
    return painter.in_colour();
}

}  // namespace dusknet
