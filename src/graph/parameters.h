#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace dusknet {

/// An index into a model's parameter arrays, which are numbered in the order of the .weights file.
using ParameterId = int;

enum class ParameterRole { weights, bias, scale, mean, variance };

/// How an array of [rows][columns] lies in a .weights file.
enum class Storage {
    as_declared,
    transposed,            // a convolution with flipped=1
    transposed_if_ancient  // a connected layer, in files from before the header had a version
};

/// What a layer declares about one of its arrays.
struct ParameterSpec {
    int layer = 0;
    ParameterRole role = ParameterRole::weights;
    int64_t rows = 0;
    int64_t columns = 1;  // for weights, the inputs that feed one output
    Storage storage = Storage::as_declared;

    int64_t count() const { return rows * columns; }
    bool operator==(const ParameterSpec&) const = default;
};

/// The unfolded values of a model's arrays. A backend reads them piece by piece into its own layout, so a network is
/// never in memory twice. Safe to read from several threads at once.
class Parameters {
public:
    virtual ~Parameters() = default;

    /// Fills `values` with array `id` from element `first` on. Throws rather than deliver a value that is not finite.
    virtual void read(ParameterId id, int64_t first, std::span<float> values) const = 0;

    /// The first `count` values of array `id`.
    std::vector<float> values(ParameterId id, int64_t count) const {
        std::vector<float> result(count);
        read(id, 0, result);
        return result;
    }
};

bool all_finite(std::span<const float> values);

/// Seeded stand-ins for trained values, scaled so that activations neither vanish nor explode.
class RandomParameters : public Parameters {
public:
    explicit RandomParameters(std::vector<ParameterSpec> specs, uint64_t seed = 0);

    void read(ParameterId id, int64_t first, std::span<float> values) const override;

private:
    std::vector<ParameterSpec> specs_;
    uint64_t seed_;
};

}  // namespace dusknet
