#include "formats/npy.h"

#include <fmt/format.h>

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

std::vector<int64_t> parse_shape(std::string_view header, const Location& where) {
    std::string_view tuple = header.substr(header.find('(') + 1);
    tuple = tuple.substr(0, tuple.find(')'));
    std::vector<std::string_view> words = split(tuple, ',');
    if (words.back().empty()) words.pop_back();
    std::vector<int64_t> sides(words.size());
    for (size_t axis = 0; axis < sides.size(); ++axis) {
        sides[axis] = parse_integer(words[axis]).value_or(0);
        if (sides[axis] < 1 || sides[axis] > INT_MAX)
            throw Error(where, fmt::format("has the shape ({})", tuple), "save an array that has values");
    }
    return sides;
}

void write_header(OutputFile& file, std::string_view type, std::span<const int64_t> shape) {
    constexpr size_t alignment = 64;
    std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                                     fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    header.resize(round_up(preamble_bytes + header.size() + 1, alignment) - preamble_bytes, ' ');
    header.back() = '\n';
    file.write(std::string(magic) + '\1' + '\0' + static_cast<char>(header.size()) + '\0' + header);
}

}  // namespace

NpyArray read_npy_array(const std::filesystem::path& file) {
    InputFile input(file, "a .npy file");
    const std::string header = read_header(input);
    if (header.find("'<f4'") == std::string::npos) throw Error(input.where(), "does not hold float32", how_to_save);
    if (header.find("True") != std::string::npos) throw Error(input.where(), "is in Fortran order", how_to_save);
    NpyArray array{parse_shape(header, input.where())};

    const auto start = static_cast<int64_t>(preamble_bytes + header.size());
    double needed = sizeof(float);
    for (const int64_t side : array.shape) needed *= static_cast<double>(side);
    if (needed != static_cast<double>(input.size() - start)) {
        throw Error(input.where(),
                    fmt::format("has {} bytes of values, but its shape needs {:.0f}", input.size() - start, needed),
                    "save it again");
    }
    array.values.resize((input.size() - start) / sizeof(float));
    input.read_at(start, std::as_writable_bytes(std::span(array.values)));
    return array;
}

Tensor read_npy(const std::filesystem::path& file) {
    NpyArray array = read_npy_array(file);
    std::vector<int> sides(array.shape.begin(), array.shape.end());
    if (sides.size() == 4 && sides.front() == 1) sides.erase(sides.begin());
    if (sides.size() == 2) sides.insert(sides.begin(), 1);
    if (sides.size() != 3) {
        throw Error({file.string()}, fmt::format("has the shape ({})", fmt::join(array.shape, ", ")),
                    "save one image, as (channels, height, width)");
    }
    Tensor tensor;
    tensor.shape = {sides[0], sides[1], sides[2]};
    tensor.values = std::move(array.values);
    return tensor;
}

void write_npy(OutputFile& file, const Tensor& tensor) {
    write_npy(file, std::vector<int64_t>{tensor.shape.channels, tensor.shape.height, tensor.shape.width},
              tensor.values);
}

void write_npy(OutputFile& file, std::span<const int64_t> shape, std::span<const float> values) {
    write_header(file, "<f4", shape);
    file.write_values(values);
}

void write_npy(OutputFile& file, std::span<const int64_t> shape, std::span<const int64_t> values) {
    write_header(file, "<i8", shape);
    file.write_values(values);
}

}  // namespace dusknet
