#include "support/files.h"

#include <cstdlib>
#include <fstream>

#include "core/error.h"

namespace dusknet::testing {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() {
    std::string pattern = fs::temp_directory_path() / "dusknet-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot create " + pattern);
    path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const fs::path& name, std::string_view bytes) const {
    fs::path file = path_ / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
}

fs::path project_path(const fs::path& relative) { return fs::path(DUSKNET_ROOT) / relative; }

fs::path SharedDataTest::shared_path(const fs::path& relative) { return project_path("../shared") / relative; }

void SharedDataTest::SetUp() {
    if (fs::exists(shared_path("conformance"))) return;
    ASSERT_EQ(std::getenv("DUSKNET_REQUIRE_SHARED"), nullptr) << "../shared is missing";
    GTEST_SKIP() << "needs ../shared";
}

std::string error_from(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    ADD_FAILURE() << "no Error was thrown";
    return {};
}

}  // namespace dusknet::testing
