#include "formats/files/inputs.h"

#include <sys/stat.h>

#include <optional>

#include "formats/image_list.h"
#include "formats/labels.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// Only a regular file has contents to lose.
std::optional<std::pair<dev_t, ino_t>> identity_of(const fs::path& file) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    return std::pair(status.st_dev, status.st_ino);
}

}  // namespace

void Inputs::add(const fs::path& file) {
    if (const auto identity = identity_of(file)) identities_.insert(*identity);
}

void Inputs::add_with_labels(const fs::path& image) {
    add(image);
    if (const std::optional<fs::path> labels = find_label_file(image)) add(*labels);
}

void Inputs::add_data(const DataFile& data) {
    add(data.path());
    for (const char* key : {"names", "labels", "train", "valid", "test", "difficult"}) {
        if (const std::optional<std::string> written = data.text(key)) add(locate(*written, data.path()));
    }
}

bool Inputs::contains(const fs::path& file) const {
    const auto identity = identity_of(file);
    return identity && identities_.contains(*identity);
}

void Inputs::require_not_among(const fs::path& output) const {
    if (contains(output)) throw Error({output.string()}, "is also an input", "choose another name");
}

std::unique_ptr<OutputFile> Inputs::create(const fs::path& path, const OutputKind& kind) const {
    require_not_among(path);
    auto file = std::make_unique<OutputFile>(path);
    if (!file->is_in_place()) kind.require_replaceable(path);
    return file;
}

void Inputs::write(const fs::path& path, const OutputKind& kind, std::string_view bytes) const {
    const std::unique_ptr<OutputFile> file = create(path, kind);
    file->write(bytes);
    file->commit();
}

}  // namespace dusknet
