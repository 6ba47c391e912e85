#include "dataset/import/photo_records.h"

#include <fmt/core.h>

#include <map>

#include "dataset/import/inspect.h"
#include "formats/data.h"
#include "formats/files/output_file.h"
#include "formats/image_list.h"
#include "formats/json.h"
#include "formats/text.h"

// A line of JSON with the version, and then one for each photo.

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr int records_version = 1;

PhotoRecord parse_record(const nlohmann::json& line) {
    const auto hexadecimal = [&](const char* key) { return std::stoull(line.at(key).get<std::string>(), nullptr, 16); };
    return {.source = line.at("source"),
            .link = line.at("link"),
            .subset = line.at("side") == "valid" ? Subset::valid : Subset::train,
            .identity = hexadecimal("identity"),
            .hash = hexadecimal("hash"),
            .is_background = line.at("background")};
}

std::vector<PhotoRecord> read_records_file(const fs::path& file) {
    std::error_code ignored;
    if (!fs::exists(file, ignored)) return {};
    std::vector<PhotoRecord> records;
    Location where{file.string()};
    const auto damage = [&] {
        return Error(where, "is damaged", "remove the file, and the project's photos are read in its place");
    };
    for (const std::string& text : read_lines(file, "a record of photos", 4 * max_list_bytes)) {
        if (++where.line > 1 && text.empty()) continue;
        try {
            const nlohmann::json line = parse_json(text);
            if (where.line > 1) {
                records.push_back(parse_record(line));
            } else if (line.at("version") > records_version) {
                throw Error(where, "is from a later release of Dusknet", "use that release");
            }
        } catch (const nlohmann::json::exception&) {
            throw damage();
        } catch (const std::logic_error&) {
            throw damage();
        }
    }
    return records;
}

/// The end of a listed image's path, as `PhotoRecord::link` has it.
std::string as_link(const fs::path& image) {
    const fs::path folder = image.parent_path();
    return folder.parent_path().filename() / folder.filename() / image.filename();
}

/// Those that can no longer be read get a record with only their name.
void add_records_of(Collection listed, int threads, std::vector<PhotoRecord>& records) {
    const std::vector<Photo> all = listed.photos;
    inspect(listed, threads);
    identify(listed.photos, threads);
    auto read = listed.photos.begin();
    for (const Photo& photo : all) {
        std::error_code is_no_link;
        const fs::path target = fs::read_symlink(photo.file, is_no_link);
        PhotoRecord& record = records.emplace_back(PhotoRecord{is_no_link ? photo.file : target, "", photo.subset});
        if (read == listed.photos.end() || read->file != photo.file) continue;
        record.identity = read->identity;
        record.hash = read++->hash;
    }
}

}  // namespace

void write_photo_records(const fs::path& file, std::span<const PhotoRecord> records) {
    OutputFile output(file);
    output.write(json_text({{"version", records_version}}) + "\n");
    for (const PhotoRecord& record : records) {
        output.write(json_text({{"source", record.source},
                                {"link", record.link},
                                {"side", record.subset == Subset::valid ? "valid" : "train"},
                                {"identity", fmt::format("{:016x}", record.identity)},
                                {"hash", fmt::format("{:016x}", record.hash)},
                                {"background", record.is_background}}) +
                     "\n");
    }
    output.commit();
}

std::vector<PhotoRecord> read_photo_records(const ProjectFolder& project, int threads) {
    std::vector<PhotoRecord> records = read_records_file(project.path() / photo_records_name);
    std::map<std::string, PhotoRecord*> by_link;
    for (PhotoRecord& record : records) by_link[record.link] = &record;

    const DataFile data(project.data());
    Collection unrecorded;
    for (const auto& [key, subset] : {std::pair("valid", Subset::valid), std::pair("train", Subset::train)}) {
        const std::optional<fs::path> list = data.file_if_any(key);
        if (!list) continue;
        for (const fs::path image : read_image_list(*list)) {
            if (const auto found = by_link.find(as_link(image)); found != by_link.end()) {
                found->second->subset = subset;
            } else if (records.empty() || image.parent_path().filename() != tiles_folder_name) {
                unrecorded.photos.push_back({.file = image, .subset = subset});
            }
        }
    }
    add_records_of(std::move(unrecorded), threads, records);
    return records;
}

}  // namespace dusknet
