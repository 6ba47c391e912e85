#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace dusknet::importer {

using Integers = std::vector<int64_t>;

constexpr int max_rank = 8;
constexpr int64_t max_array_values = int64_t{1} << 27;

/// The nearest int64_t, if the product is none.
int64_t product(std::span<const int64_t> factors);

/// How many values an array of `shape` holds. Throws if an extent is negative or the array would pass a limit.
int64_t checked_count(std::span<const int64_t> shape);

/// "1x3x640x640", or "a scalar"
std::string shape_text(std::span<const int64_t> shape);

/// A row-major tensor of any rank, which never changes. Copies share the values. Every floating-point type is held as
/// float, and every integer and boolean as int64_t.
class Array {
public:
    Array() = default;
    Array(Integers shape, std::vector<float> values);
    Array(Integers shape, Integers values);

    /// Floats that stay where they are for as long as `owner` lives.
    Array(Integers shape, const float* values, std::shared_ptr<const void> owner);

    const Integers& shape() const { return shape_; }
    int rank() const { return static_cast<int>(shape_.size()); }
    int64_t count() const { return product(shape_); }
    bool is_integer() const { return is_integer_; }

    /// Each throws for an array of the other type.
    std::span<const float> floats() const;
    std::span<const int64_t> integers() const;

    /// Converted if need be. A float loses its fraction.
    Array as_floats() const;
    Array as_integers() const;

    /// The same values. Throws unless `shape` holds as many.
    Array reshaped(Integers shape) const;

private:
    Integers shape_{0};
    bool is_integer_ = false;
    std::shared_ptr<const void> values_;
};

}  // namespace dusknet::importer
