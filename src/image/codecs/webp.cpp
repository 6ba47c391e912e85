#include "image/codecs/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <memory>

#include "core/shared_library.h"

namespace dusknet {
namespace {

struct Libwebp {
    SharedLibrary library{"libwebpdemux.so.2", "a WebP image needs libwebp",
                          "install it (on Debian and Ubuntu, libwebpdemux2)"};
    DUSKNET_MEMBER(library, WebPDemuxInternal, open);
    DUSKNET_MEMBER(library, WebPDemuxDelete, close);
    DUSKNET_MEMBER(library, WebPDemuxGetI, feature);
    DUSKNET_MEMBER(library, WebPDemuxGetChunk, chunk);
    DUSKNET_MEMBER(library, WebPDemuxGetFrame, frame);
    DUSKNET_MEMBER(library, WebPDecodeRGBInto, decode);
};

/// The file's chunks, as far as they are there.
auto open_webp(const Libwebp& webp, std::string_view bytes) {
    const WebPData data{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    std::unique_ptr<WebPDemuxer, decltype(webp.close)> chunks(
        webp.open(&data, /*allow_partial=*/1, &state, WEBP_DEMUX_ABI_VERSION), webp.close);
    if (state == WEBP_DEMUX_PARSING_HEADER) throw truncated_image(ImageFormat::webp);
    if (!chunks) throw damaged_image(ImageFormat::webp, "bad header");
    return chunks;
}

}  // namespace

void survey_webp(Cursor file, Survey& survey) {
    survey.data = file.rest();
    file.take(4);
    const bool is_whole = file.little_endian(4) <= survey.data.size() - 8;
    const auto& webp = loaded<Libwebp>();
    const auto chunks = open_webp(webp, survey.data);
    survey.width = webp.feature(chunks.get(), WEBP_FF_CANVAS_WIDTH);
    survey.height = webp.feature(chunks.get(), WEBP_FF_CANVAS_HEIGHT);
    survey.check_size();
    if (!is_whole) throw truncated_image(ImageFormat::webp);
    if (WebPChunkIterator exif{}; webp.chunk(chunks.get(), "EXIF", 1, &exif) != 0) {
        survey.orientation = orientation_in({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
    }
}

Image decode_webp(const Survey& survey) {
    const auto& webp = loaded<Libwebp>();
    const auto chunks = open_webp(webp, survey.data);
    WebPIterator frame{};
    if (webp.frame(chunks.get(), 1, &frame) == 0) throw damaged_image(ImageFormat::webp, "it has no frame");
    Image image(survey.size(), 3);
    uint8_t* const corner = image.pixel(frame.y_offset, frame.x_offset);  // libwebp has checked that the frame fits
    if (webp.decode(frame.fragment.bytes, frame.fragment.size, corner, image.pixel(image.size().height, 0) - corner,
                    static_cast<int>(image.row_bytes())) == nullptr) {
        throw damaged_image(ImageFormat::webp, "corrupt data");
    }
    return image;
}

}  // namespace dusknet
