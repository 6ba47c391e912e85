#include "folder.h"

#include <fmt/core.h>

#include "formats/files/output_file.h"
#include "image/codecs/encode.h"

namespace dusknet::scenes {
namespace {

namespace fs = std::filesystem;

std::string image_name(int number) { return fmt::format("images/scene{:06}.jpg", number); }

void write(const fs::path& path, std::string_view bytes) {
    OutputFile file(path);
    file.write(bytes);
    file.commit();
}

}  // namespace

Folder::Folder(fs::path path) : folder_(std::move(path), {"images", "labels", "names.txt", "valid.txt", "train.txt"}) {
    create_output_folder(folder_.stage() / "images");
    create_output_folder(folder_.stage() / "labels");
}

void Folder::add(int number, const Scene& scene) const {
    const auto [columns, rows] = scene.image.size();
    std::string labels;
    for (const auto& [class_id, bounds] : scene.objects) {
        labels += fmt::format("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", class_id, bounds.centre().x / columns,
                              bounds.centre().y / rows, bounds.width() / columns, bounds.height() / rows);
    }
    const fs::path image = image_name(number);
    write(folder_.stage() / image, encode_jpeg(scene.image));
    write(folder_.stage() / "labels" / image.filename().replace_extension(".txt"), labels);
}

void Folder::finish(int count, std::string_view names) {
    std::string train;
    std::string valid;
    for (int number = 0; number < count; ++number) {
        // Without "./", the scenes of a data set in the working directory would be found first.
        (number % 10 == 9 ? valid : train) += "./" + image_name(number) + "\n";
    }
    write(folder_.stage() / "names.txt", names);
    write(folder_.stage() / "valid.txt", valid);
    write(folder_.stage() / "train.txt", train);
    folder_.commit();
}

}  // namespace dusknet::scenes
