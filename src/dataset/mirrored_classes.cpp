#include "dataset/mirrored_classes.h"

#include <algorithm>
#include <string>
#include <vector>

#include "formats/text.h"

namespace dusknet {
namespace {

// These count inside any word, since names run words together: NOLEFTTURN, uparrow.
constexpr std::string_view mirrored_stems =
    "left right clockwise arrow uturn text digit letter numeral number alphabet glyph writing "
    "izquierd derech gauche droite rechts sinistra esquerd direita 左 右";

// These count only as whole words.
constexpr std::string_view mirrored_words =
    "l r lh rh lhs rhs cw ccw east west eastbound westbound northeast northwest southeast southwest links destra "
    "word words char character characters zero one two three four five six seven eight nine";

// Words that hold a stem by chance. The first count only at the start of a word, or halfright would be a fright.
constexpr std::string_view chance_beginnings = "bright fright wright upright cleft barrow harrow marrow narrow yarrow";
constexpr std::string_view chance_parts =
    "copyright playwright shipwright millwright spright righteous leftover sparrow wheelbarrow textile texture "
    "textbook "
    "context digital letterbox newsletter";

bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_beyond_ascii(char byte) { return static_cast<unsigned char>(byte) >= 0x80; }

/// In lower case, with a space for all but letters, and before each capital that follows a small letter.
std::string spaced_words(std::string_view name) {
    std::string spaced = " ";
    for (const char letter : name) {
        if (is_upper(letter) && is_lower(spaced.back())) spaced += ' ';
        spaced += is_lower(letter) || is_upper(letter) || is_beyond_ascii(letter) ? letter : ' ';
    }
    return lower_case(spaced) + ' ';
}

/// Blanks each of `parts` that comes right after `before`.
void blank_out(std::string& text, std::string_view before, std::string_view parts) {
    for (const std::string_view part : words_of(parts)) {
        const std::string wanted = std::string(before).append(part);
        for (size_t at = 0; (at = text.find(wanted, at)) != std::string::npos;)
            text.replace(at, wanted.size(), wanted.size(), '*');
    }
}

/// Latin, Greek and Cyrillic letters take one or two bytes. A Chinese character takes three, and is a whole word.
bool is_one_letter(std::string_view word) { return word.size() == (is_beyond_ascii(word.front()) ? 2 : 1); }

}  // namespace

bool may_change_in_a_mirror(std::string_view name) {
    if (name.size() == 1 || name.find_first_of("0123456789") != std::string_view::npos) return true;
    std::string text = spaced_words(name);
    const std::vector<std::string_view> words = words_of(text);
    if (!words.empty() && is_one_letter(words.back())) return true;  // sign_b, but not t-shirt
    if (std::ranges::find_first_of(words, words_of(mirrored_words)) != words.end()) return true;
    if (text.find(" u turn") != std::string::npos) return true;
    blank_out(text, " ", chance_beginnings);
    blank_out(text, "", chance_parts);
    return std::ranges::any_of(words_of(mirrored_stems),
                               [&](std::string_view stem) { return text.find(stem) != std::string::npos; });
}

}  // namespace dusknet
