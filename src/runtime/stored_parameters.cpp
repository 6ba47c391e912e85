#include "runtime/stored_parameters.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/text.h"
#include "runtime/weights_fit.h"

namespace dusknet {
namespace {

constexpr int64_t piece_floats = 1 << 16;

/// Copies `rows` rows of `columns` values to the first `rows` columns of an array whose rows are `stride` apart.
void transpose(const float* from, int64_t rows, int64_t columns, float* to, int64_t stride) {
    for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = 0; row < rows; ++row) to[column * stride + row] = from[row * columns + column];
    }
}

/// The original Darknet saves no bias for a [batchnorm] layer. Only the length of a file tells.
bool is_optional(const Graph& graph, const ParameterSpec& spec) {
    return spec.role == ParameterRole::bias && graph.layers[spec.layer].kind == "batchnorm";
}

/// For a file whose length does not fit the whole network, and so does not tell whether it has the optional arrays.
bool surely_holds(const WeightsFile& file, const Graph& graph, int layers) {
    const auto is_wanted = [&](const ParameterSpec& spec) { return spec.layer < layers; };
    const auto is_in_doubt = [&](const ParameterSpec& spec) { return is_wanted(spec) && is_optional(graph, spec); };
    return std::ranges::none_of(graph.parameters, is_in_doubt) &&
           file.bytes() >= file.bytes_with(count_floats(graph, is_wanted));
}

Error wrong_length(const WeightsFile& file, const Graph& graph, const std::string& cfg) {
    const int64_t needed = file.bytes_with(graph.parameter_count());
    const std::string lengths = fmt::format("it has {} bytes, but {} needs {}", file.bytes(), cfg, needed);
    if (const std::optional<int> classes = classes_that_fit(graph, file)) {
        return {file.where(),
                fmt::format("is for {}, not {}: {}", counted(*classes, "class", "classes"), graph.heads.front().classes,
                            lengths),
                fmt::format("use the cfg that it was trained with, or set classes={}{}", *classes,
                            graph.heads.front().feeder ? " and the filters before each head" : "")};
    }
    if (file.bytes() > needed) return {file.where(), "is too long: " + lengths, "use the cfg that it was trained with"};
    if (const std::optional<int> layer = first_missing_layer(graph, file)) {
        return {file.where(), fmt::format("is too short, and stops before layer {}: {}", *layer, lengths),
                "such a partial file is only a start for training, so use fully trained weights"};
    }
    return {file.where(), "is too short: " + lengths, "download it again, or use the cfg that it was trained with"};
}

}  // namespace

StoredParameters::StoredParameters(const std::filesystem::path& file, const Graph& graph,
                                   const std::filesystem::path& cfg, std::optional<int> layers)
    : file_(file), layers_(graph.layers), untransposed_(graph.parameters.size()) {
    const bool has_optional = file_.bytes() == file_.bytes_with(graph.parameter_count());
    int64_t floats = 0;
    for (const ParameterSpec& spec : graph.parameters) {
        Array& array = arrays_.emplace_back(Array{spec});
        array.is_transposed = spec.storage == Storage::transposed ||
                              (spec.storage == Storage::transposed_if_ancient && file_.is_ancient());
        if (!has_optional && is_optional(graph, spec)) continue;
        array.start = floats;
        floats += spec.count();
    }
    fits_whole_network_ = file_.bytes() == file_.bytes_with(floats);
    if (fits_whole_network_ || (layers && surely_holds(file_, graph, *layers))) return;
    throw wrong_length(file_, graph, cfg.string());
}

void StoredParameters::read(ParameterId id, int64_t first, std::span<float> values) const {
    if (arrays_.at(id).is_transposed) {
        std::copy_n(untransposed(id).begin() + first, values.size(), values.begin());
    } else {
        read_as_stored(arrays_[id], first, values);
    }
}

std::vector<Diagnostic> StoredParameters::verify() const {
    std::vector<Diagnostic> errors;
    std::vector<float> piece(piece_floats);
    int failed_layer = -1;
    for (const Array& array : arrays_) {
        const int64_t count = array.spec.count();
        for (int64_t first = 0; first < count && array.spec.layer != failed_layer; first += piece_floats) {
            try {
                read_as_stored(array, first, std::span(piece).first(std::min(piece_floats, count - first)));
            } catch (const Error& error) {
                errors.push_back(error.diagnostic());
                failed_layer = array.spec.layer;
            }
        }
    }
    return errors;
}

void StoredParameters::read_as_stored(const Array& array, int64_t first, std::span<float> values) const {
    if (!array.start) {
        std::ranges::fill(values, 0.0F);
        return;
    }
    file_.read(*array.start + first, values);
    const auto unusable = [&](std::string_view what) {
        return Error(file_.where(),
                     fmt::format("layer {} [{}] has {}", array.spec.layer, layers_[array.spec.layer].kind, what),
                     "the file is damaged or its training diverged, so use another copy or an earlier checkpoint");
    };
    if (!all_finite(values)) throw unusable("values that are not finite (NaN or infinity)");
    const auto has_no_root = [](float variance) { return variance + BatchNorm::epsilon <= 0; };
    if (array.spec.role == ParameterRole::variance && std::ranges::any_of(values, has_no_root)) {
        throw unusable("a negative variance");
    }
}

const std::vector<float>& StoredParameters::untransposed(ParameterId id) const {
    const std::scoped_lock lock(mutex_);
    if (!untransposed_[id].empty()) return untransposed_[id];

    constexpr int64_t band = 16;  // stored rows at a time: each then fills whole cache lines of the result
    const Array& array = arrays_[id];
    const int64_t stored_rows = array.spec.columns;
    const int64_t stored_columns = array.spec.rows;
    std::vector<float> whole(array.spec.count());
    std::vector<float> piece;
    for (int64_t row = 0; row < stored_rows; row += band) {
        const int64_t rows = std::min(band, stored_rows - row);
        piece.resize(rows * stored_columns);
        read_as_stored(array, row * stored_columns, piece);
        transpose(piece.data(), rows, stored_columns, whole.data() + row, stored_rows);
    }
    return untransposed_[id] = std::move(whole);
}

LoadedParameters::LoadedParameters(std::span<const ParameterSpec> specs, const Parameters& source) {
    for (ParameterId id = 0; id < std::ssize(specs); ++id) arrays_.push_back(source.values(id, specs[id].count()));
}

void LoadedParameters::read(ParameterId id, int64_t first, std::span<float> values) const {
    std::copy_n(arrays_.at(id).begin() + first, values.size(), values.begin());
}

void write_parameters(OutputFile& file, std::span<const ParameterSpec> specs, const Parameters& parameters, int layers,
                      int64_t seen) {
    write_weights_header(file, seen);
    for (ParameterId id = 0; id < std::ssize(specs) && specs[id].layer < layers; ++id) {
        const ParameterSpec& spec = specs[id];
        std::vector<float> values = parameters.values(id, spec.count());
        if (spec.storage == Storage::transposed) {
            transpose(std::vector(values).data(), spec.rows, spec.columns, values.data(), spec.rows);
        }
        file.write_values<float>(values);
    }
}

}  // namespace dusknet
