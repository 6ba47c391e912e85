#include "formats/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <string>

#include "core/arithmetic.h"
#include "formats/files/input_file.h"
#include "formats/text.h"

namespace dusknet {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t preamble_bytes = 10;  // the magic, the version, and the header's length
constexpr const char* how_to_save = "save it with numpy.save(file, numpy.ascontiguousarray(x, 'float32'))";

/// The header is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 416, 416), }
std::string read_header(InputFile& file) {
    const std::string preamble = file.read(preamble_bytes);
    if (preamble.size() < preamble_bytes || !preamble.starts_with(magic) || preamble[magic.size()] != 1) {
        throw Error(file.where(), "is not a .npy file of version 1", how_to_save);
    }
    return file.read(static_cast<uint8_t>(preamble[8]) + size_t{256} * static_cast<uint8_t>(preamble[9]));
}

Shape parse_shape(std::string_view header, const Location& where) {
    std::string_view tuple = header.substr(header.find('(') + 1);
    tuple = tuple.substr(0, tuple.find(')'));
    std::vector<int> sides;
    for (const std::string_view side : split(tuple, ',')) {
        sides.push_back(static_cast<int>(std::clamp<int64_t>(parse_integer(side).value_or(0), 0, INT_MAX)));
    }
    if (sides.size() == 4 && sides.front() == 1) sides.erase(sides.begin());
    if (sides.size() == 2) sides.insert(sides.begin(), 1);
    if (sides.size() != 3 || std::ranges::count(sides, 0) > 0) {
        throw Error(where, fmt::format("has the shape ({})", tuple), "save one image, as (channels, height, width)");
    }
    return {sides[0], sides[1], sides[2]};
}

}  // namespace

Tensor read_npy(const std::filesystem::path& file) {
    InputFile input(file, "a .npy file");
    const std::string header = read_header(input);
    if (header.find("'<f4'") == std::string::npos) throw Error(input.where(), "does not hold float32", how_to_save);
    if (header.find("True") != std::string::npos) throw Error(input.where(), "is in Fortran order", how_to_save);
    const Shape shape = parse_shape(header, input.where());

    const auto start = static_cast<int64_t>(preamble_bytes + header.size());
    const double needed = static_cast<double>(shape.pixels()) * shape.channels * sizeof(float);
    if (needed != static_cast<double>(input.size() - start)) {
        throw Error(input.where(),
                    fmt::format("has {} bytes of values, but its shape needs {:.0f}", input.size() - start, needed),
                    "save it again");
    }
    Tensor tensor(shape);
    input.read_at(start, std::as_writable_bytes(std::span(tensor.values)));
    return tensor;
}

void write_npy(OutputFile& file, const Tensor& tensor) {
    constexpr size_t alignment = 64;
    std::string header = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}, {}), }}",
                                     tensor.shape.channels, tensor.shape.height, tensor.shape.width);
    header.resize(round_up(preamble_bytes + header.size() + 1, alignment) - preamble_bytes, ' ');
    header.back() = '\n';
    file.write(std::string(magic) + '\1' + '\0' + static_cast<char>(header.size()) + '\0' + header);
    file.write_values<float>(tensor.values);
}

}  // namespace dusknet
