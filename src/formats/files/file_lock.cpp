#include "formats/files/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace dusknet {
namespace {

bool is_still_at(const std::filesystem::path& path, int descriptor) {
    struct stat held {};
    struct stat named {};
    return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace

FileLock::FileLock(std::filesystem::path path) : path_(std::move(path)), descriptor_(-1), is_contested_(false) {
    while (true) {
        descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        const bool is_held = flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
        is_contested_ = !is_held && errno == EWOULDBLOCK;
        if (!is_held || is_still_at(path_, descriptor_)) return;
        close(descriptor_);  // its last holder has removed it meanwhile, so nobody else would see this claim
    }
}

FileLock::~FileLock() {
    if (descriptor_ < 0) return;
    if (!is_contested_) unlink(path_.c_str());
    close(descriptor_);
}

}  // namespace dusknet
