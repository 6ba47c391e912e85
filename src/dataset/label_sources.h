#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dataset/remarks.h"

// Which file holds an image's labels. `new`, `check`, `map` and `train` all decide by these rules.

namespace dusknet {

/// The runs of ASCII letters and the runs of digits in a name, in lower case. Other scripts count as letters.
std::vector<std::string> name_parts(std::string_view name);

/// A file's name without what tools change on the way: capitals, percent-encoding, the form of accents, underscores for
/// spaces, and the extension, or two of them as in a.jpg.txt.
std::string plain_name(const std::filesystem::path& file);

/// The plain names that the image of a label file may have, the likeliest first.
std::vector<std::string> image_names_for(const std::filesystem::path& label_file);

/// Whether a folder is called labels, labels_corrected, old-annotations or the like.
bool is_label_folder(std::string_view name);

/// Whether a file holds boxes as some labelling tool writes them, going by a few telling words.
bool holds_boxes(const std::filesystem::path& file);

/// The refusal for two sources that no convention decides between. `topic` is as in "about the classes".
Error disagreement(const std::filesystem::path& one, const std::filesystem::path& other, std::string_view topic);

/// Chooses among the label files of one image, of which there is at least one. Those in a `usual` place come before
/// `others`, and one that they overrule goes to `warnings`. Throws if equals disagree, or if the folder of an overruled
/// one says that it is the newer.
std::filesystem::path choose_label_file(std::span<const std::filesystem::path> usual,
                                        std::span<const std::filesystem::path> others, Remarks& warnings);

/// Looks round the images of a list for labels that `find_label_file` passes over. It lists each folder once.
class LabelSurvey {
public:
    /// The image's label file, if it has one. Throws if it has rivals, or if there is none though labels exist.
    std::optional<std::filesystem::path> label_file(const std::filesystem::path& image, Remarks& warnings);

    /// A file that holds the image's boxes in any format, perhaps under an altered name.
    std::optional<std::filesystem::path> any_boxes_for(const std::filesystem::path& image);

private:
    using Paths = std::vector<std::filesystem::path>;

    struct Surroundings {
        Paths usual;                                                           // the folders that are read
        Paths others;                                                          // folders of labels beside those
        std::optional<std::unordered_map<std::string, Paths>> files_by_image;  // by plain name, once needed
    };

    Surroundings& surroundings_of(const std::filesystem::path& image);

    std::map<std::filesystem::path, Surroundings> surroundings_;  // by the images' folder
};

}  // namespace dusknet
