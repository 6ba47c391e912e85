#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace dusknet::testing {

/// A folder that lasts as long as a test.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }

    /// Creates the file, and any folders above it.
    std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;

private:
    std::filesystem::path path_;
};

std::filesystem::path project_path(const std::filesystem::path& relative);

/// The base of tests that read ../shared. Without that folder they are skipped, or fail if DUSKNET_REQUIRE_SHARED is
/// set.
class SharedDataTest : public ::testing::Test {
protected:
    static std::filesystem::path shared_path(const std::filesystem::path& relative);

    void SetUp() override;
};

/// The message of the Error that `action` throws. Fails the test if it throws none.
std::string error_from(const std::function<void()>& action);

}  // namespace dusknet::testing
