#include "image/codecs/tiff.h"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/shared_library.h"
#include "image/codecs/depth.h"
#include "image/image_view.h"

namespace dusknet {
namespace {

/// Set while this thread has a file open.
thread_local std::string* first_tiff_error = nullptr;

/// Before version 4.5, libtiff has only handlers for the whole process. So these pass on what is not about our files.
template <bool IsError>
struct TiffHandler {
    static inline TIFFErrorHandler previous = nullptr;

    static void handle(const char* module, const char* format, va_list values) {
        if (first_tiff_error == nullptr) {
            if (previous != nullptr) previous(module, format, values);
        } else if (IsError && first_tiff_error->empty()) {
            std::array<char, 256> text{};
            std::vsnprintf(text.data(), text.size(), format, values);
            *first_tiff_error = text.data();
        }
    }
};

struct Libtiff {
    SharedLibrary library{TIFFLIB_VERSION >= 20221213 ? "libtiff.so.6" : "libtiff.so.5", "a TIFF image needs libtiff",
                          "install it (on Debian and Ubuntu, libtiff6)"};
    DUSKNET_MEMBER(library, TIFFClientOpen, open);
    DUSKNET_MEMBER(library, TIFFClose, close);
    DUSKNET_MEMBER(library, TIFFGetField, field);
    DUSKNET_MEMBER(library, TIFFIsTiled, is_tiled);
    DUSKNET_MEMBER(library, TIFFNumberOfStrips, strips);
    DUSKNET_MEMBER(library, TIFFNumberOfTiles, tiles);
    DUSKNET_MEMBER(library, TIFFGetStrileOffset, block_offset);
    DUSKNET_MEMBER(library, TIFFGetStrileByteCount, block_bytes);
    DUSKNET_MEMBER(library, TIFFComputeStrip, strip_at);
    DUSKNET_MEMBER(library, TIFFComputeTile, tile_at);
    DUSKNET_MEMBER(library, TIFFReadEncodedStrip, read_strip);
    DUSKNET_MEMBER(library, TIFFReadEncodedTile, read_tile);
    DUSKNET_MEMBER(library, TIFFReadRGBAImageOriented, read_rgba);

    Libtiff() {
        TiffHandler<true>::previous = DUSKNET_FIND(library, TIFFSetErrorHandler)(TiffHandler<true>::handle);
        TiffHandler<false>::previous = DUSKNET_FIND(library, TIFFSetWarningHandler)(TiffHandler<false>::handle);
    }
};

/// A file in memory, as libtiff reads it, and what went wrong with it.
struct TiffStream {
    std::string_view bytes;
    toff_t place = 0;
    bool ran_dry = false;
    std::string error;

    explicit TiffStream(std::string_view file) : bytes(file) { first_tiff_error = &error; }
    ~TiffStream() { first_tiff_error = nullptr; }
    TiffStream(const TiffStream&) = delete;
    TiffStream& operator=(const TiffStream&) = delete;

    static TiffStream& of(thandle_t handle) { return *static_cast<TiffStream*>(handle); }
    static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }

    static tmsize_t read(thandle_t handle, void* out, tmsize_t count) {
        TiffStream& stream = of(handle);
        const auto got = static_cast<tmsize_t>(
            stream.bytes.copy(static_cast<char*>(out), count, std::min<toff_t>(stream.place, size(handle))));
        stream.place += got;
        stream.ran_dry |= got < count;
        return got;
    }

    static toff_t seek(thandle_t handle, toff_t offset, int from) {
        if (from == SEEK_CUR) offset += of(handle).place;
        return of(handle).place = from == SEEK_END ? size(handle) + offset : offset;
    }
};

/// The first page of a TIFF. Its pixels lie in blocks, which are strips or tiles.
class TiffPage {
public:
    explicit TiffPage(std::string_view bytes) : stream_(bytes) {
        const auto close = [](thandle_t) { return 0; };
        file_.reset(tiff_.open("TIFF", "rm", &stream_, TiffStream::read, TiffStream::read, TiffStream::seek, close,
                               TiffStream::size, nullptr, nullptr));
        if (stream_.ran_dry) throw truncated_image(ImageFormat::tiff);
        if (!file_) fail();
        stream_.error.clear();
    }

    int short_tag(uint32_t tag, uint16_t value) const {
        tiff_.field(file_.get(), tag, &value);
        return value;
    }

    int64_t long_tag(uint32_t tag, uint32_t value) const {
        tiff_.field(file_.get(), tag, &value);
        return value;
    }

    int64_t width() const { return long_tag(TIFFTAG_IMAGEWIDTH, 0); }
    int64_t height() const { return long_tag(TIFFTAG_IMAGELENGTH, 0); }
    int bits() const { return short_tag(TIFFTAG_BITSPERSAMPLE, 1); }
    int samples() const { return short_tag(TIFFTAG_SAMPLESPERPIXEL, 1); }
    int orientation() const { return short_tag(TIFFTAG_ORIENTATION, 1); }
    bool is_planar() const { return short_tag(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE; }
    bool is_tiled() const { return tiff_.is_tiled(file_.get()) != 0; }

    int64_t block_width() const { return is_tiled() ? long_tag(TIFFTAG_TILEWIDTH, 0) : width(); }
    int64_t block_height() const {
        return is_tiled() ? long_tag(TIFFTAG_TILELENGTH, 0)
                          : std::min(long_tag(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), height());
    }

    bool has_every_block() const {
        const uint32_t count = (is_tiled() ? tiff_.tiles : tiff_.strips)(file_.get());
        const uint64_t length = stream_.bytes.size();
        for (uint32_t block = 0; block < count; ++block) {
            const uint64_t offset = tiff_.block_offset(file_.get(), block);
            if (offset > length || tiff_.block_bytes(file_.get(), block) > length - offset) return false;
        }
        return true;
    }

    /// The first `bytes` of the block that starts at this pixel.
    void read_block(int x, int y, int plane, uint8_t* out, int64_t bytes) const {
        TIFF* const file = file_.get();
        const tmsize_t got = is_tiled() ? tiff_.read_tile(file, tiff_.tile_at(file, x, y, 0, plane), out, bytes)
                                        : tiff_.read_strip(file, tiff_.strip_at(file, y, plane), out, bytes);
        if (got != bytes) fail();
    }

    /// libtiff's own conversion, for palettes, YCbCr, CMYK and Lab. It would multiply grey and RGB by their alpha, and
    /// knows nothing of 10 or 12 bits.
    Image converted(Size size) const {
        Image rgba(size, 4);
        auto* const words = reinterpret_cast<uint32_t*>(rgba.pixel(0, 0));
        // Asking for the file's own orientation leaves the pixels as they are stored.
        if (tiff_.read_rgba(file_.get(), size.width, size.height, words, orientation(), /*stop=*/1) == 0) fail();
        return ImageView(rgba).copy(3);
    }

private:
    [[noreturn]] void fail() const {
        throw damaged_image(ImageFormat::tiff, stream_.error.empty() ? "corrupt data" : stream_.error);
    }

    const Libtiff& tiff_ = loaded<Libtiff>();
    TiffStream stream_;
    std::unique_ptr<TIFF, decltype(Libtiff::close)> file_{nullptr, tiff_.close};
};

/// Sample number `index` of a row. Those of an odd size are packed, with the highest bit first.
int tiff_sample(const uint8_t* row, int64_t index, int bits) {
    if (bits == 8) return row[index];
    if (bits == 16) {
        uint16_t sample = 0;
        std::memcpy(&sample, row + 2 * index, sizeof sample);
        return sample;
    }
    const uint8_t* const first = row + index * bits / 8;
    const int window = first[0] << 16 | first[1] << 8 | first[2];  // an Image has slack for the last two
    return window >> (24 - index * bits % 8 - bits) & ((1 << bits) - 1);
}

/// Gathers the first `channels` samples of each pixel from the blocks.
template <class Sample>
void read_tiff_samples(const TiffPage& page, Size size, int channels, Sample* out) {
    const int bits = page.bits();
    const int planes = page.is_planar() ? channels : 1;
    const int64_t step = page.is_planar() ? 1 : page.samples();
    const Size block{static_cast<int>(page.block_width()), static_cast<int>(page.block_height())};
    Image rows({static_cast<int>((block.width * step * bits + 7) / 8), block.height}, 1);
    const auto read_block = [&](int left, int top, int plane) {
        const Size used{std::min(block.width, size.width - left), std::min(block.height, size.height - top)};
        page.read_block(left, top, plane, rows.pixel(0, 0), used.height * rows.row_bytes());
        for (int y = 0; y < used.height; ++y) {
            const uint8_t* const row = rows.pixel(y, 0);
            for (int channel = 0; channel < channels / planes; ++channel) {
                Sample* const to = out + (int64_t{top + y} * size.width + left) * channels + plane + channel;
                for (int x = 0; x < used.width; ++x) to[x * channels] = tiff_sample(row, x * step + channel, bits);
            }
        }
    };
    for (int top = 0; top < size.height; top += block.height) {
        for (int left = 0; left < size.width; left += block.width) {
            for (int plane = 0; plane < planes; ++plane) read_block(left, top, plane);
        }
    }
}

Image read_tiff_channels(const TiffPage& page, Size size, int channels) {
    if (page.bits() == 8) {
        Image image(size, channels);
        read_tiff_samples(page, size, channels, image.pixel(0, 0));
        return image;
    }
    std::vector<uint16_t> samples(size_t{1} * size.width * size.height * channels);
    read_tiff_samples(page, size, channels, samples.data());
    const int white = page.bits() == 16 ? white_of(samples, page.short_tag(TIFFTAG_MAXSAMPLEVALUE, UINT16_MAX))
                                        : (1 << page.bits()) - 1;
    return to_8_bits(samples, size, channels, white);
}

/// Vast tiles or countless samples would make even a small image slow.
void check_tiff_blocks(const TiffPage& page) {
    if (page.block_width() == 0 || page.block_height() == 0) throw damaged_image(ImageFormat::tiff, "empty blocks");
    const auto padded = [](int64_t side, int64_t block) {
        const int64_t blocks = (side + block - 1) / block;
        return static_cast<double>(blocks * block);
    };
    const double pixels = padded(page.width(), page.block_width()) * padded(page.height(), page.block_height());
    if (pixels > INT32_MAX / 2 || pixels * page.samples() * page.bits() / 8 > INT32_MAX) {
        throw Error("this TIFF is over the limit of 2 GiB or 2^30 pixels when its strips or tiles are unpacked",
                    "scale it down, or save it with fewer channels or smaller tiles");
    }
}

}  // namespace

void survey_tiff(Cursor file, Survey& survey) {
    survey.data = file.rest();
    const TiffPage page(survey.data);
    survey.width = page.width();
    survey.height = page.height();
    survey.check_size();
    check_tiff_blocks(page);
    if (!page.has_every_block()) throw truncated_image(ImageFormat::tiff);
    if ((page.long_tag(TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) != 0) {
        throw Error("this TIFF starts with a thumbnail, as a camera's raw file does", "convert it to JPEG or PNG");
    }
    const int format = page.short_tag(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (page.bits() > 16 || (format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID)) {
        throw Error("this TIFF has floating-point, signed or 32-bit samples, which do not say what value is white",
                    "convert it to 8 or 16 bits without a sign");
    }
    survey.orientation = page.orientation();
}

Image decode_tiff(const Survey& survey) {
    const TiffPage page(survey.data);
    const int colours = page.short_tag(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (colours == PHOTOMETRIC_SEPARATED && page.bits() != 8) {
        throw Error("this TIFF is CMYK of other than 8 bits, which cannot be read", "convert it to RGB");
    }
    if (colours > PHOTOMETRIC_RGB) return page.converted(survey.size());
    // Some writers call three or four bands of colour grey.
    const bool is_colour = page.samples() >= 3 && (colours == PHOTOMETRIC_RGB || page.samples() <= 4);
    Image image = read_tiff_channels(page, survey.size(), is_colour ? 3 : 1);
    if (colours == PHOTOMETRIC_MINISWHITE) {
        std::ranges::transform(image.bytes(), image.pixel(0, 0), [](uint8_t level) { return 255 - level; });
    }
    return image;
}

}  // namespace dusknet
