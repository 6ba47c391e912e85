#include "dataset/import/encoding.h"

#include <fmt/core.h>
#include <iconv.h>

#include <cstdint>

#include "formats/text.h"

namespace dusknet {

std::string to_utf8(std::string_view bytes, const std::string& encoding, const Location& where) {
    const char* const remedy = "save it as UTF-8";
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1) {
        throw Error(where, "declares the unknown encoding " + in_quotes(encoding), remedy);
    }
    constexpr size_t most_growth = 3;
    std::string text(bytes.size() * most_growth, '\0');
    char* in = const_cast<char*>(bytes.data());  // iconv only reads it
    char* out = text.data();
    size_t in_left = bytes.size();
    size_t out_left = text.size();
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    if (in_left > 0) throw Error(where, fmt::format("has text that is not {}", encoding), remedy);
    text.resize(text.size() - out_left);
    return text;
}

}  // namespace dusknet
