#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/error.h"
#include "core/quant_params.h"
#include "core/shape.h"
#include "formats/files/output_file.h"

namespace dusknet {

struct Int8Array {
    int64_t rows = 0;
    int64_t columns = 1;
    std::variant<std::vector<int8_t>, std::vector<float>> values;

    bool has_bytes() const { return values.index() == 0; }
};

/// What an int8 file holds for one cfg layer.
struct Int8Layer {
    std::string kind;
    uint32_t fingerprint = 0;  // of what the cfg made of it at the file's size
    bool in_floats = false;    // its convolutions take inputs that are not rounded
    std::map<std::string, std::vector<QuantParams>>
        all_qparams;                // of its ops' results: by the kind of op, then in their order
    std::vector<int8_t> exponents;  // each channel of its output is 2^(exponent / 8) times too large; empty if none is
    std::vector<std::shared_ptr<const Int8Array>> arrays;
};

/// A quantized network's values, as docs/int8.md lays them out. Copies share their arrays.
struct Int8File {
    Size size;  // at which it was calibrated
    std::vector<Int8Layer> layers;
    std::vector<std::string> class_names;  // in the order of its scores; none if they were not known
};

/// Throws if the file is cut short, damaged, or of an unknown version.
Int8File read_int8_file(const std::filesystem::path& path);

/// The same from its bytes, and back.
Int8File parse_int8_file(std::string_view bytes, const Location& where);
std::string int8_file_bytes(const Int8File& contents);

/// Returns the file's length. The caller commits it.
int64_t write_int8_file(OutputFile& file, const Int8File& contents);

}  // namespace dusknet
