#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/cfg/section.h"

namespace dusknet {

/// Changes settings in the text of a cfg, and leaves its layout and comments as they are. The sections are those that
/// were parsed from the same lines.
class CfgEditor {
public:
    explicit CfgEditor(const std::vector<std::string>& lines);

    /// A key that the section lacks is added at its end.
    void set(const Section& section, std::string_view key, std::string_view value);
    void remove(const Section& section, std::string_view key);

    std::vector<std::string> lines() const;

private:
    struct Line {
        std::string text;
        bool removed = false;
        std::vector<std::string> added;  // after it
    };

    std::vector<Line> lines_;
};

}  // namespace dusknet
