#include "formats/labels.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr const char* line_format = "write class, centre x, centre y, width and height, separated by spaces";

/// Boxes may stick out of their image, but nothing that is a fraction of it comes near this.
constexpr double largest_fraction = 2;

int parse_class(std::string_view word, int classes, const Location& where) {
    const std::optional<int64_t> id = parse_integer(word);
    if (!id) throw Error(where, in_quotes(word) + " is not a class number", line_format);
    if (*id < 0 || *id >= classes) {
        throw Error(where, fmt::format("class {} is out of range for {}", *id, counted(classes, "class", "classes")),
                    fmt::format("number the classes from 0 to {}", classes - 1));
    }
    return static_cast<int>(*id);
}

Label parse_label(const std::vector<std::string_view>& words, int classes, const Location& where) {
    if (words.size() != 5) {
        throw Error(where, fmt::format("has {}, not 5", counted(std::ssize(words), "column")),
                    words.size() > 6 ? "'detector new' makes boxes of polygons and poses" : line_format);
    }
    const auto fraction = [&](size_t column) { return static_cast<float>(parse_fraction(words[column], where)); };
    const Label label{parse_class(words[0], classes, where), fraction(1), fraction(2), fraction(3), fraction(4)};
    if (label.width < 0 || label.height < 0) throw Error(where, "the box has a negative size", line_format);
    return label;
}

}  // namespace

double parse_fraction(std::string_view word, const Location& where) {
    std::string number(word);
    std::ranges::replace(number, ',', '.');  // between spaces, a comma can only be a decimal one
    const std::optional<double> value = parse_real(number);
    if (!value) throw Error(where, in_quotes(word) + " is not a number", "write it as 0.25, with spaces around it");
    if (std::abs(*value) > largest_fraction) {
        throw Error(where, in_quotes(word) + " is not a fraction of the image",
                    "divide pixel coordinates by the image's width and height");
    }
    return *value;
}

std::vector<fs::path> label_folders(const fs::path& folder) {
    std::vector<fs::path> folders{folder};
    fs::path below;
    // From the root, since the working directory may itself be inside images/.
    for (fs::path above = fs::absolute(folder / "image").lexically_normal().parent_path(); above.has_filename();
         above = above.parent_path()) {
        const std::string name = lower_case(above.filename().string());
        if (name == "images" || name == "jpegimages" || name == "raw") {
            folders.push_back(above.parent_path() / "labels" / below);
        }
        below = above.filename() / below;
    }
    folders.push_back(folder / "labels");
    return folders;
}

std::vector<fs::path> label_files_in(std::span<const fs::path> folders, const fs::path& image) {
    std::vector<fs::path> files;
    std::error_code ignored;
    for (const fs::path& folder : folders) {
        for (const char* extension : {".txt", ".TXT"}) {
            fs::path file = folder / image.filename().replace_extension(extension);
            if (fs::is_regular_file(file, ignored)) files.push_back(std::move(file));
        }
    }
    return files;
}

std::optional<fs::path> find_label_file(const fs::path& image) {
    const std::vector<fs::path> files = label_files_in(label_folders(image.parent_path()), image);
    return files.empty() ? std::nullopt : std::optional(files.front());
}

void read_label_lines(const fs::path& file, std::vector<Diagnostic>& problems, const LabelLineReader& read) {
    constexpr int most_bad_lines = 100;
    int bad_lines = 0;
    Location where{file.string()};
    for (const std::string_view line : read_lines(file, "a label file")) {
        ++where.line;
        const std::vector<std::string_view> words = words_of(line.substr(0, line.find('#')));
        if (words.empty()) continue;
        try {
            read(words, where);
        } catch (const Error& error) {
            problems.push_back(error.diagnostic());
            if (++bad_lines < most_bad_lines) continue;
            problems.push_back({where, fmt::format("after {} bad lines, the rest is not read", bad_lines)});
            return;
        }
    }
}

std::vector<Label> read_labels(const fs::path& file, int classes, std::vector<Diagnostic>& problems) {
    std::vector<Label> labels;
    read_label_lines(file, problems, [&](const std::vector<std::string_view>& words, const Location& where) {
        labels.push_back(parse_label(words, classes, where));
    });
    return labels;
}

std::vector<Label> read_labels(const fs::path& file, int classes) {
    std::vector<Diagnostic> problems;
    std::vector<Label> labels = read_labels(file, classes, problems);
    if (!problems.empty()) throw Error(problems.front());
    return labels;
}

}  // namespace dusknet
