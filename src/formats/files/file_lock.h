#pragma once

#include <filesystem>

namespace dusknet {

/// A claim that other processes can see. It ends with its process, however that ends.
class FileLock {
public:
    /// Does not wait. On a file system without locks, every claim succeeds.
    explicit FileLock(std::filesystem::path path);
    ~FileLock();
    FileLock(const FileLock&) = delete;
    FileLock& operator=(const FileLock&) = delete;

    /// Whether someone else holds it.
    bool is_contested() const { return is_contested_; }

private:
    std::filesystem::path path_;
    int descriptor_;
    bool is_contested_;
};

}  // namespace dusknet
