#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace dusknet {

/// A file that appears whole or not at all. Open it before the work starts, so that an unwritable place is found at
/// once. Devices and pipes, such as /dev/stdout, are written in place.
class OutputFile {
public:
    /// Throws if `path` cannot be written, or is one of `inputs`.
    explicit OutputFile(std::filesystem::path path, std::span<const std::filesystem::path> inputs = {});

    /// Without a commit, whatever was at the path stays as it was.
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    const std::filesystem::path& path() const { return path_; }

    /// Whether what is written goes straight to its reader, and replaces nothing.
    bool is_in_place() const { return target_.empty(); }

    void write(std::string_view bytes);

    template <class Value>
    void write_values(std::span<const Value> values) {
        write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
    }

    /// For another program to write through, in place of `write`. It stays open until the commit.
    int descriptor();

    /// Waits until what has been written is on the disk, so that a power cut after the commit leaves no empty file.
    void sync();

    /// Puts what there is in its place, for others to follow. It is written in place from then on.
    void publish();

    /// Puts the file in its place. Nothing may be written afterwards.
    void commit();

private:
    void send(std::string_view bytes);
    void create_temporary();
    void link_temporary();
    void rename_temporary();
    void name_temporary(const std::function<int(const char* name)>& create);
    void discard();

    std::filesystem::path path_;
    std::filesystem::path target_;     // `path_` with links followed; empty when writing in place
    std::filesystem::path temporary_;  // its name, while it has one
    std::string pending_;              // small writes, gathered
    int descriptor_ = -1;
};

/// The absolute path with its links followed. It need not exist yet.
std::filesystem::path real_path(const std::filesystem::path& path);

/// Throws for "-", by which a user means stdout and not a name.
void refuse_dash(const std::filesystem::path& output);

/// Creates an output folder and those above it, and throws unless files can be written there. Returns it.
std::filesystem::path create_output_folder(std::filesystem::path folder);

/// Gives a file or a folder its final name, on the same disk.
void move_output(const std::filesystem::path& from, const std::filesystem::path& to);

/// The copy appears whole or not at all.
void copy_output(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace dusknet
