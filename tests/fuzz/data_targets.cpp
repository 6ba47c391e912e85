#include <fstream>

#include "api/dusknet/pareto.h"
#include "dataset/import/importers.h"
#include "dataset/import/subsets.h"
#include "formats/csv_numbers.h"
#include "formats/data.h"
#include "formats/image_list.h"
#include "formats/labels.h"
#include "formats/names.h"
#include "fuzz/targets.h"
#include "image/codecs/decode.h"
#include "image/codecs/survey.h"
#include "lab/sweep/files.h"

namespace dusknet::testing {
namespace {

namespace fs = std::filesystem;

void try_data(const fs::path& file) {
    read_image_list(file);
    const DataFile data(file);
    data.warnings();
    data.backup_folder();
    read_names(file, data.count("classes").value_or(1));
}

/// The importers pair labels with images by name alone, so an empty image will do.
Folder folder_around(const fs::path& file) {
    const std::ofstream image(file.parent_path() / "a.jpg");
    return Folder(file.parent_path());
}

void finish_import(const Folder& folder, const std::vector<Manifest>& manifests, Collection collection) {
    if (!collection.errors.empty()) throw Error(collection.errors.front());
    find_subsets(folder, manifests, collection);
    collection.boxes_per_class(Subset::train);
}

void try_yolo(const fs::path& file) {
    const Folder folder = folder_around(file);
    Remarks warnings;
    const std::vector<Manifest> manifests = read_yaml_manifests(folder, warnings);
    finish_import(folder, manifests, import_yolo(folder, manifests));
}

void try_labels(const fs::path& file) {
    std::vector<Diagnostic> problems;
    read_labels(file, 80, problems);
    try_yolo(file);
}

void try_voc(const fs::path& file) {
    const Folder folder = folder_around(file);
    finish_import(folder, {}, import_voc(folder));
}

void try_coco(const fs::path& file) {
    const Folder folder = folder_around(file);
    finish_import(folder, {}, import_coco(folder));
}

void try_labelme(const fs::path& file) {
    const Folder folder = folder_around(file);
    finish_import(folder, {}, import_labelme(folder));
}

void try_csv(const fs::path& file) {
    const CsvTable table = read_csv(file, std::array<std::string, 2>{"ms", "map"});
    const auto costs = column_numbers(table, table.columns[0]);
    const auto gains = column_numbers(table, table.columns[1]);
    std::vector<TradeOff> points;
    for (size_t row = 0; row < table.rows.size(); ++row) {
        points.push_back({costs[row], gains[row]});
        csv_line(table.rows[row].cells, table.separator);
    }
    pareto_fronts(points);
}

/// A file is read as each kind in turn, until one fits.
void try_sweep(const fs::path& file) {
    const auto fits = [](const auto& result) {
        try {
            return result.read_any().has_value();
        } catch (const Error&) {
            return false;
        }
    };
    if (fits(ResultFile<UntrainedScore>{file}) || fits(ResultFile<Latency>{file}) || fits(ResultFile<Accuracy>{file}))
        return;
    if (!fits(ResultFile<Shortlist>{file})) read_sweep_settings(file);
}

void try_image(const fs::path& file) {
    const std::string bytes = bytes_of(file);
    const Survey survey = survey_image(bytes);
    if (survey.width * survey.height <= 4096) load_image(file);  // larger ones take longer and reach no more code
}

}  // namespace

std::vector<FuzzTarget> data_targets() {
    return {{"data", "set.data", try_data},
            {"labels", "a.txt", try_labels},
            {"yaml", "data.yaml", try_yolo},
            {"voc", "a.xml", try_voc},
            {"coco", "instances_train.json", try_coco},
            {"labelme", "a.json", try_labelme},
            {"csv", "results.csv", try_csv},
            {"sweep", "sweep.json", try_sweep},
            {"image", "a.jpg", try_image}};
}

}  // namespace dusknet::testing
