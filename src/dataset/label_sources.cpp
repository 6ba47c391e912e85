#include "dataset/label_sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "formats/files/input_file.h"
#include "formats/labels.h"
#include "formats/text.h"
#include "image/codecs/decode.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    for (size_t i = 0; i < text.size(); ++i) {
        const char* const digits = text.data() + i + 1;
        unsigned char byte = 0;
        const bool is_escape =
            text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
        decoded += is_escape ? static_cast<char>(byte) : text[i];
        if (is_escape) i += 2;
    }
    return decoded;
}

/// macOS writes é as an e and a combining accent. Both spellings of such a letter become "e^".
std::string with_plain_accents(std::string_view text) {
    constexpr std::string_view bases = "aaaaaa ceeeeiiii nooooo  uuuuy  ";  // from À, and again from à
    std::string plain;
    for (size_t i = 0; i < text.size(); ++i) {
        const char base = text[i] == '\xC3' && i + 1 < text.size() ? bases[text[i + 1] & 0x1F] : ' ';
        if (base == ' ' && text[i] != '\xCC') {
            plain += text[i];
            continue;
        }
        if (base != ' ') plain += base;
        plain += '^';
        ++i;
    }
    return plain;
}

/// The lines of a label file, in a form that does not depend on their order or on how numbers are spelt.
std::set<std::vector<std::string>> statements_in(const fs::path& file) {
    std::set<std::vector<std::string>> statements;
    std::vector<Diagnostic> unused;
    read_label_lines(file, unused, [&](const std::vector<std::string_view>& words, const Location& /*where*/) {
        std::vector<std::string> statement;
        for (const std::string_view word : words) {
            const std::optional<double> number = parse_real(word);
            statement.push_back(number ? fmt::format("{:.5f}", *number) : std::string(word));
        }
        statements.insert(std::move(statement));
    });
    return statements;
}

bool say_the_same(const fs::path& a, const fs::path& b) {
    std::error_code ignored;
    if (fs::equivalent(a, b, ignored)) return true;
    if (lower_case(a.extension().native()) == ".txt") return statements_in(a) == statements_in(b);
    const auto start_of = [](const fs::path& file) { return InputFile(file, "a label file").read(max_text_bytes); };
    return start_of(a) == start_of(b);
}

/// Whether a folder on the way to `file`, and not on that to `other`, is named as a correction or has a number.
bool claims_to_be_newer(const fs::path& file, const fs::path& other) {
    constexpr std::array stems{"correct", "fix",   "new",   "updat",  "revi", "edit",   "final", "clean", "latest",
                               "relabel", "verif", "check", "approv", "good", "manual", "human", "gold",  "improv"};
    const auto is_claim = [&](const std::string& word) {
        return (word.size() <= 2 && parse_integer(word)) ||
               std::ranges::any_of(stems, [&](const char* stem) { return word.starts_with(stem); });
    };
    const fs::path folder = fs::absolute(file).parent_path().lexically_normal();
    const fs::path way = folder.lexically_relative(fs::absolute(other).parent_path().lexically_normal());
    return std::ranges::any_of(way, [&](const fs::path& name) {
        const bool is_shared = std::ranges::find(other, name) != other.end();  // as train/ is
        return !is_shared && std::ranges::any_of(name_parts(name.native()), is_claim);
    });
}

/// Sorted, so that no message depends on the file system.
std::set<fs::path> entries_of(const fs::path& folder) {
    std::error_code ignored;
    const fs::directory_iterator entries(folder.empty() ? "." : folder, ignored);
    std::set<fs::path> paths;
    for (const fs::directory_entry& entry : entries) paths.insert(folder / entry.path().filename());
    return paths;
}

/// For set/labels/val, folders such as set/labels_corrected/val and set/Annotations/val.
std::vector<fs::path> folders_beside(const fs::path& labels) {
    fs::path above = labels;
    fs::path below;
    for (; above.filename() != "labels"; above = above.parent_path()) {
        if (!above.has_relative_path()) return {};
        below = above.filename() / below;
    }
    std::vector<fs::path> folders;
    std::error_code ignored;
    for (const fs::path& entry : entries_of(above.parent_path())) {
        const std::string name = entry.filename();
        if (name == "labels" || !is_label_folder(name) || !fs::is_directory(entry / below, ignored)) continue;
        // labels_night/ is for images_night/, if there is one.
        const size_t word = name.find("labels");
        if (word != std::string::npos &&
            fs::exists(above.parent_path() / std::string(name).replace(word, 6, "images"), ignored)) {
            continue;
        }
        folders.push_back(entry / below);
    }
    return folders;
}

}  // namespace

std::vector<std::string> name_parts(std::string_view name) {
    enum class Kind { other, letter, digit };
    std::vector<std::string> parts;
    Kind last = Kind::other;
    for (const char letter : lower_case(name)) {
        Kind kind = letter >= '0' && letter <= '9' ? Kind::digit : Kind::other;
        if ((letter >= 'a' && letter <= 'z') || (letter & 0x80) != 0) kind = Kind::letter;
        if (kind != Kind::other && kind != last) parts.emplace_back();
        if (kind != Kind::other) parts.back() += letter;
        last = kind;
    }
    return parts;
}

std::string plain_name(const fs::path& file) {
    fs::path stem = file.stem();
    if (has_image_extension(stem)) stem = stem.stem();
    std::string name = lower_case(with_plain_accents(trim(percent_decoded(stem.native()))));
    std::ranges::replace(name, ' ', '_');
    return name;
}

std::vector<std::string> image_names_for(const fs::path& label_file) {
    // Label Studio puts eight hexadecimal digits before the name. Eight decimal ones are more often a date.
    constexpr size_t tag = 8;
    const std::string name = plain_name(label_file);
    if (name.find_first_not_of("0123456789abcdef") == tag && name.find_first_not_of("0123456789") < tag) {
        for (const std::string_view joint : {"-", "__"}) {
            if (name.substr(tag).starts_with(joint)) return {name, name.substr(tag + joint.size())};
        }
    }
    return {name};
}

bool is_label_folder(std::string_view name) {
    return std::ranges::any_of(name_parts(name), [](const std::string& word) {
        return word == "labels" || word == "label" || word == "annotations" || word == "annotation";
    });
}

bool holds_boxes(const fs::path& file) {
    constexpr size_t telling_bytes = 1 << 16;
    static const std::map<std::string, std::vector<std::string_view>> telling_words{
        {".txt", {}},
        {".xml", {"<object", "<box ", "<polygon "}},
        {".json", {"\"points\"", "\"coordinates\"", "\"rectanglelabels\"", "\"shape_attributes\""}},
        {".csv", {"xmin", "x_min", "bbox", "rectanglelabels", "shape_attributes"}}};
    const auto words = telling_words.find(lower_case(file.extension().native()));
    std::error_code ignored;
    if (words == telling_words.end() || !fs::is_regular_file(file, ignored)) return false;
    std::string start = lower_case(InputFile(file, "a label file").read(telling_bytes));
    std::erase(start, '\0');  // UTF-16 has one after each letter
    if (!words->second.empty()) {
        return std::ranges::any_of(words->second,
                                   [&](std::string_view word) { return start.find(word) != std::string::npos; });
    }
    std::ranges::replace(start, ',', ' ');
    return std::ranges::any_of(split(start, '\n'), [](std::string_view line) {
        return std::ranges::count_if(words_of(line.substr(0, line.find('#'))),
                                     [](std::string_view word) { return parse_real(word).has_value(); }) >= 4;
    });
}

Error disagreement(const fs::path& one, const fs::path& other, std::string_view topic) {
    return {{one.string()},
            fmt::format("disagrees with {} {}", other.string(), topic),
            "move the one that is out of date elsewhere"};
}

fs::path choose_label_file(std::span<const fs::path> usual, std::span<const fs::path> others, Remarks& warnings) {
    if (usual.empty()) std::swap(usual, others);
    const fs::path& chosen = usual.front();
    const auto rivalry = [&](const fs::path& rival) { return disagreement(chosen, rival, "about one image"); };
    for (const fs::path& rival : usual.subspan(1)) {
        if (!say_the_same(chosen, rival)) throw rivalry(rival);
    }
    for (const fs::path& rival : others) {
        if (say_the_same(chosen, rival)) continue;
        if (claims_to_be_newer(rival, chosen)) throw rivalry(rival);
        warnings.add({Location{rival.string()},
                      fmt::format("is not read: it disagrees with the labels in {}, which is the usual place",
                                  (chosen.parent_path() / "").string())});
    }
    return chosen;
}

std::optional<fs::path> LabelSurvey::label_file(const fs::path& image, Remarks& warnings) {
    const Surroundings& around = surroundings_of(image);
    const Paths usual = label_files_in(around.usual, image);
    if (!usual.empty()) return choose_label_file(usual, label_files_in(around.others, image), warnings);
    if (const std::optional<fs::path> file = any_boxes_for(image)) {
        throw Error({file->string()},
                    fmt::format("seems to label {}, but is not read under this name or in this place", image.string()),
                    fmt::format("import the folder with 'detector new', or write {} beside the image or under labels/",
                                in_quotes(image.stem().string() + ".txt")));
    }
    return {};
}

LabelSurvey::Surroundings& LabelSurvey::surroundings_of(const fs::path& image) {
    const auto [place, is_new] = surroundings_.try_emplace(image.parent_path());
    Surroundings& around = place->second;
    if (is_new) {
        around.usual = label_folders(image.parent_path());
        for (const fs::path& labels : std::span(around.usual).subspan(1)) {
            for (fs::path& folder : folders_beside(labels)) around.others.push_back(std::move(folder));
        }
    }
    return around;
}

std::optional<fs::path> LabelSurvey::any_boxes_for(const fs::path& image) {
    Surroundings& around = surroundings_of(image);
    if (!around.files_by_image) {
        auto& files = around.files_by_image.emplace();
        const auto list = [&](const fs::path& folder) {
            for (const fs::path& file : entries_of(folder)) {
                if (has_image_extension(file)) continue;
                for (const std::string& name : image_names_for(file)) files[name].push_back(file);
            }
        };
        std::ranges::for_each(around.usual, list);
        std::ranges::for_each(around.others, list);
    }
    const auto found = around.files_by_image->find(plain_name(image));
    if (found == around.files_by_image->end()) return {};
    std::error_code ignored;
    for (const fs::path& file : found->second) {
        const fs::path namesake = image.parent_path() / (file.stem() += image.extension());
        const bool is_anothers = fs::exists(namesake, ignored) && !fs::equivalent(namesake, image, ignored);
        if (!is_anothers && holds_boxes(file)) return file;
    }
    return {};
}

}  // namespace dusknet
