#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "core/error.h"

namespace dusknet {

/// An open file, whose every failure is an Error that names it.
class InputFile {
public:
    /// `kind` is what messages call the file, such as "a cfg file".
    InputFile(const std::filesystem::path& path, std::string_view kind);
    ~InputFile();
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    const Location& where() const { return where_; }

    /// In bytes, when it was opened. Throws for a pipe or a device.
    int64_t size() const;

    /// The next `count` bytes, or fewer at the end. Works on pipes too.
    std::string read(size_t count);

    /// `start`, which is what has been read so far, and all that follows. Throws if that is more than `max_bytes`.
    std::string read_rest(size_t max_bytes, std::string start = {});

    /// Safe from several threads at once. Throws if the file has been written to since it was opened.
    void read_at(int64_t offset, std::span<std::byte> bytes) const;

    /// Throws if `start`, the file's first bytes, shows one of the things that a download leaves in place of a file.
    void refuse_failed_download(std::string_view start) const;

private:
    /// What changes when a file is written to.
    struct Stamp {
        int64_t size = 0;  // -1 for a pipe or a device
        int64_t seconds = 0;
        int64_t nanoseconds = 0;

        bool operator==(const Stamp&) const = default;
    };

    /// Until there are `count` of them, or the file ends.
    void read_on(std::string& bytes, size_t count);
    Stamp stamp() const;
    [[noreturn]] void fail_to_read() const;

    Location where_;
    std::string kind_;
    int descriptor_ = -1;
    Stamp opened_;
};

}  // namespace dusknet
