#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace dusknet {

/// The CRC-32 of zlib, PNG and Ethernet, which every format of our own uses.
class Checksum {
public:
    Checksum& add(std::span<const std::byte> bytes);

    /// A string, or any other run of values without padding.
    template <class Values>
    Checksum& add_values(const Values& values) {
        return add(std::as_bytes(std::span(values)));
    }

    uint32_t value() const { return value_; }

private:
    uint32_t value_ = 0;
};

}  // namespace dusknet
