#include "formats/files/checksum.h"

#include <zlib.h>

namespace dusknet {

Checksum& Checksum::add(std::span<const std::byte> bytes) {
    if (bytes.empty()) return *this;  // zlib starts afresh on a null pointer
    value_ = static_cast<uint32_t>(crc32_z(value_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
    return *this;
}

}  // namespace dusknet
