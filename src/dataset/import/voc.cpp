#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <pugixml.hpp>

#include "dataset/import/encoding.h"
#include "dataset/import/importers.h"
#include "formats/files/input_file.h"
#include "formats/text.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

class VocFile {
public:
    explicit VocFile(const fs::path& file)
        : file_(file), bytes_(InputFile(file, "an XML file").read_rest(max_text_bytes)) {
        pugi::xml_parse_result result =
            document_.load_buffer(bytes_.data(), bytes_.size(), pugi::parse_default | pugi::parse_declaration);
        // pugixml itself converts Latin-1 and the encodings of Unicode, and takes any other for UTF-8.
        const std::string declared = document_.child("xml").attribute("encoding").value();
        if (result.encoding == pugi::encoding_utf8 && bytes_.starts_with('<') && !declared.empty() &&
            !lower_case(declared).starts_with("utf")) {
            bytes_ = to_utf8(bytes_, declared, {file.string()});
            result = document_.load_buffer(bytes_.data(), bytes_.size(), pugi::parse_default, pugi::encoding_utf8);
        }
        if (!result) fail(result.offset, fmt::format("is not XML: {}", lower_case(result.description())));
        if (!root()) fail(0, "has no <annotation>, as a PASCAL VOC file does");
    }

    std::string_view image_name() const { return trim(root().child_value("filename")); }

    /// Some tools write no size, or zeros.
    Size size() const {
        const pugi::xml_node size = root().child("size");
        return {size.child("width").text().as_int(), size.child("height").text().as_int()};
    }

    std::vector<Outline> outlines(Collection& collection) const {
        const Location where{file_.string()};
        std::vector<Outline> outlines;
        for (const pugi::xml_node object : root().children("object")) {
            const std::string_view name = trim(object.child_value("name"));
            if (name.empty()) fail(object.offset_debug(), "an object has no <name>");
            require_utf8(name, where);
            Outline outline = outline_in(object, collection.class_id(name), where, collection.warnings);
            const std::string difficult = lower_case(trim(object.child_value("difficult")));
            if (difficult == "true" || parse_real(difficult) == 1) outline.kind = BoxKind::difficult;
            outlines.push_back(outline);
        }
        const pugi::xml_node stray =
            root().find_node([](pugi::xml_node node) { return std::string_view(node.name()) == "bndbox"; });
        if (outlines.empty() && !stray.empty())
            fail(stray.offset_debug(), "a <bndbox> is not in an <object> of the <annotation>");
        return outlines;
    }

private:
    pugi::xml_node root() const { return document_.child("annotation"); }

    Outline outline_in(pugi::xml_node object, int class_id, const Location& where, Remarks& warnings) const {
        if (const pugi::xml_node box = object.child("robndbox")) {  // roLabelImg's
            const double left = number(box, "cx") - number(box, "w") / 2;
            const double top = number(box, "cy") - number(box, "h") / 2;
            return outline_of_turned({class_id, left, top, left + number(box, "w"), top + number(box, "h")},
                                     number(box, "angle") * 180 / std::numbers::pi);
        }
        const pugi::xml_node box = object.child("bndbox");
        if (!box) return outline_of(class_id, polygon_in(object));
        if (!box.next_sibling("bndbox").empty()) fail(box.offset_debug(), "an object has more than one <bndbox>");
        const std::vector<double> edges{number(box, "xmin"), number(box, "ymin"), number(box, "xmax"),
                                        number(box, "ymax")};
        Outline outline = outline_between(class_id, edges, where, warnings);

        // VOC names the first and the last pixel, counting from 1. CVAT, which adds <attributes>, and other tools that
        // write fractions of a pixel give the edges themselves.
        const pugi::xml_node attributes = object.child("attributes");
        if (!attributes && std::ranges::all_of(edges, [](double edge) { return edge == std::floor(edge); })) {
            if (outline.left >= 1) --outline.left;
            if (outline.top >= 1) --outline.top;
        }
        for (const pugi::xml_node attribute : attributes.children("attribute")) {
            if (trim(attribute.child_value("name")) == "rotation")
                return outline_of_turned(outline, number(attribute, "value"));
        }
        return outline;
    }

    std::vector<double> polygon_in(pugi::xml_node object) const {
        std::vector<double> points;
        const pugi::xml_node polygon = object.child("polygon");
        for (int point = 1; polygon.child(fmt::format("x{}", point).c_str()); ++point) {
            for (const char axis : {'x', 'y'}) points.push_back(number(polygon, fmt::format("{}{}", axis, point)));
        }
        if (points.empty()) fail(object.offset_debug(), "an object has no <bndbox>");
        return points;
    }

    double number(pugi::xml_node parent, const std::string& name) const {
        const std::string_view text = trim(parent.child_value(name.c_str()));
        const std::optional<double> value = parse_real(text);
        if (!value) fail(parent.offset_debug(), fmt::format("<{}> is {}, not a number", name, in_quotes(text)));
        return *value;
    }

    [[noreturn]] void fail(ptrdiff_t offset, const std::string& problem) const {
        const auto line = std::ranges::count(std::string_view(bytes_).substr(0, offset), '\n') + 1;
        throw Error({file_.string(), static_cast<int>(line)}, problem, export_again);
    }

    fs::path file_;
    std::string bytes_;
    pugi::xml_document document_;
};

}  // namespace

// A file goes with the image of its own name: the <filename> in it is often stale.
Collection import_voc(const Folder& folder) {
    Collection collection = unlabelled(folder, "PASCAL VOC XML");
    const std::vector<fs::path> files = folder.label_files(".xml", collection);
    for (size_t image = 0; image < files.size(); ++image) {
        if (files[image].empty()) continue;
        Photo& photo = collection.photos[image];
        photo.label_file = files[image].string();
        photo.in_pixels = true;
        try {
            const VocFile file(files[image]);
            if (const std::string_view name = file.image_name();
                !name.empty() && folder.find_image(name, files[image]).value_or(image) != image) {
                collection.warnings.add({Location{photo.label_file},
                                         "has another image as its <filename>, but is read for the one of its own name",
                                         "see that its boxes fit, with `detector check`"});
            }
            photo.size = file.size();
            photo.outlines = file.outlines(collection);
        } catch (const Error& error) {
            collection.errors.push_back(error.diagnostic());
        }
    }
    sort_classes(collection);
    return collection;
}

}  // namespace dusknet
