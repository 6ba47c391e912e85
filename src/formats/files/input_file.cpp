#include "formats/files/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "formats/text.h"

namespace dusknet {

InputFile::InputFile(const std::filesystem::path& path, std::string_view kind) : where_{path.string()}, kind_(kind) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
        throw Error(where_, "is a folder, not " + kind_, "name the file itself");
    }
    descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0 && errno == ENOENT) throw Error(where_, "no such file", "give the path of " + kind_);
    if (descriptor_ < 0) fail_to_read();
    opened_ = stamp();
}

InputFile::~InputFile() { close(descriptor_); }

int64_t InputFile::size() const {
    if (opened_.size < 0) throw Error(where_, "is a pipe or a device, not " + kind_, "save it as a file first");
    return opened_.size;
}

void InputFile::read_on(std::string& bytes, size_t count) {
    constexpr size_t piece = size_t{1} << 16;
    while (bytes.size() < count) {
        const size_t filled = bytes.size();
        bytes.resize(std::min(count, filled + piece));
        const ssize_t got = ::read(descriptor_, bytes.data() + filled, bytes.size() - filled);
        if (got < 0 && errno != EINTR) fail_to_read();
        bytes.resize(filled + std::max<ssize_t>(got, 0));
        if (got == 0) break;
    }
}

std::string InputFile::read(size_t count) {
    std::string bytes;
    read_on(bytes, count);
    return bytes;
}

std::string InputFile::read_rest(size_t max_bytes, std::string start) {
    if (std::cmp_less_equal(opened_.size, max_bytes)) {
        read_on(start, max_bytes + 1);  // a pipe's length is not known beforehand
        if (start.size() <= max_bytes) return start;
    }
    throw Error(where_, "is over the limit of " + std::to_string(max_bytes >> 20) + " MiB for " + kind_,
                "check that it is the right file");
}

void InputFile::read_at(int64_t offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t got = pread(descriptor_, bytes.data(), bytes.size(), offset);
        if (got == 0) break;
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) fail_to_read();
        offset += got;
        bytes = bytes.subspan(got);
    }
    if (!bytes.empty() || stamp() != opened_) {
        throw Error(where_, "changed while it was in use", "try again when nothing is writing to it");
    }
}

void InputFile::refuse_failed_download(std::string_view start) const {
    const std::string text = lower_case(trim(without_byte_order_mark(start)).substr(0, 64));
    if (text.starts_with("<!doctype html") || text.starts_with("<html") || text.starts_with("<?xml")) {
        throw Error(where_, "is a saved HTML page, not " + kind_, "download the file itself, from its raw link");
    }
    if (text.starts_with("version https://git-lfs")) {
        throw Error(where_, "is a Git LFS pointer, not " + kind_, "run `git lfs pull` to get the file itself");
    }
}

InputFile::Stamp InputFile::stamp() const {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) fail_to_read();
    return {S_ISREG(status.st_mode) ? status.st_size : -1, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void InputFile::fail_to_read() const {
    const std::string reason = std::generic_category().message(errno);
    throw Error(where_, "cannot be read: " + reason, "check the path and its permissions");
}

}  // namespace dusknet
