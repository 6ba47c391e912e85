#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "api/dusknet/detect.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/detecting.h"
#include "cli/flags.h"
#include "cli/operands.h"
#include "cli/reports/profile_report.h"
#include "darknet/dialect.h"
#include "formats/image_list.h"
#include "formats/text.h"
#include "results/class_list.h"
#include "results/result_writer.h"

namespace dusknet::cli::test_command {
namespace {

namespace fs = std::filesystem;
using darknet::Dialect;

constexpr Flag out_flag{"out", "FILE", "Write the results: JSON, .jsonl, .csv, or - for JSON Lines on stdout"};
constexpr Flag draw_flag{"draw", "DIR", "Keep a picture of each image there"};
constexpr Flag save_labels_flag{"save_labels", "", "Write each image's boxes as its label file, unless it has one"};
constexpr Flag replace_labels_flag{"replace_labels", "", "The same, replacing the label files that are there"};
constexpr Flag top_flag{"t", "N", "How many classes a classifier reports (default: top in DATA, else 5)"};

constexpr std::string_view prompt = "Enter Image Path: ";
constexpr std::string_view default_picture = "predictions.jpg";
constexpr std::string_view standard_input = "/dev/stdin";

void announce_labels(const LabelReport& labels) {
    std::string text = "Wrote " + counted(labels.written, "label file");
    if (labels.replaced > 0) text += fmt::format(", replacing {}", labels.replaced);
    if (labels.kept > 0)
        text += fmt::format(", and kept {} already there; -replace_labels replaces those too", labels.kept);
    print_aside(text + "\n");
    for (const fs::path& list : labels.new_class_lists) announce("the class names", list);
    for (const fs::path& list : labels.followed_lists) {
        note(fmt::format("the classes are numbered as in {}, and not as in the model", list.string()));
    }
    if (labels.assumed_numbering) {
        note(
            fmt::format("no list of classes was there; check that the kept labels follow the new {}", class_list_name));
    }
}

enum class Images {
    one,
    many,
    listed_on_stdin,  // the output is what `prompted` would give for these paths
    prompted
};

class ImagePrinter : public ConsoleListener<DetectionListener> {
public:
    ImagePrinter(const Arguments& arguments, const Dialect& dialect, Images images, float threshold)
        : dialect_(dialect),
          images_(images),
          threshold_(threshold),
          as_json_(arguments.text(out_flag) == "-"),
          coordinates_(arguments.has(ext_output_flag)) {}

    void start(const ModelSummary& model) override {
        model_ = model;
        preamble_ = darknet::preamble(dialect_, model);
    }

    std::optional<std::string> next_image() override {
        for (std::string line; print_prompt(), std::getline(std::cin, line);) {
            const std::string_view path = trim(without_byte_order_mark(line));
            if (!path.empty()) return locate(path, {});
        }
        return std::nullopt;
    }

    void found(const ResultRecord& record) override {
        const Result& result = record.result;
        if (images_ == Images::listed_on_stdin) print_prompt();
        if (images_ == Images::one) print_aside(layer_table(result.timings.layers) + "\n");
        const auto lines = dialect_.lines == Dialect::Lines::yolo && model_.is_detector ? yolo_lines : detector_lines;
        print(as_json_ ? json_line(record, model_.class_names)
                       : preamble_ + lines(record.file, result, model_.class_names, coordinates_));
        if (model_.is_detector && result.objects.empty()) explain_silence(record.file, result.near_miss);
    }

    void fault(const Diagnostic& error) override {
        if (images_ == Images::one) throw Error(error);
        if (images_ == Images::listed_on_stdin) print_prompt();
        ConsoleListener::fault(error);
    }

    void progress(size_t done, size_t total) override {
        if (images_ != Images::one) ConsoleListener::progress(done, total);
    }

    void print_prompt() const {
        if (!as_json_) print(prompt);
    }

private:
    void explain_silence(std::string_view image, const std::optional<NearMiss>& best) {
        const std::string nearest =
            best ? fmt::format("; the best is {} at {:.3g}", model_.class_names[best->class_id], best->score) : "";
        note(fmt::format("{}: nothing scores above the threshold of {}{}", image, threshold_, nearest));
    }

    const Dialect& dialect_;
    Images images_;
    float threshold_;
    bool as_json_;
    bool coordinates_;
    ModelSummary model_;
    std::string preamble_;
};

/// The file behind `< list.txt`. Nobody waits for each answer then, so its images can run side by side.
std::optional<fs::path> list_on_stdin() {
    std::error_code failure;
    const fs::path file = fs::canonical(standard_input, failure);
    const bool is_whole_file = fs::is_regular_file(file, failure) && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
    return is_whole_file && !fs::is_empty(file, failure) ? std::optional(file) : std::nullopt;
}

Images choose_images(const std::vector<std::string>& operands, ImageFiles& images) {
    images = list_images(operands);
    if (!images.paths.empty()) return images.paths.size() == 1 ? Images::one : Images::many;
    images.lists.emplace_back(standard_input);
    if (const std::optional<fs::path> list = list_on_stdin()) images.paths = read_image_list(*list);
    return images.paths.empty() ? Images::prompted : Images::listed_on_stdin;
}

bool run(const Arguments& arguments, const Dialect& dialect) {
    const ModelOperands operands = model_operands(arguments);
    const int top = arguments.integer(top_flag, {0, 1'000'000}).value_or(0);
    const Request defaults{
        .threshold = dialect.threshold, .max_overlap = dialect.max_overlap, .top = top > 0 ? top : dialect.top};
    DetectImagesOptions options{.model = operands.trained_model(),
                                .data = operands.data,
                                .options = model_options(operands, arguments),
                                .request = request_for(arguments, defaults),
                                .results = arguments.text(out_flag) == "-" ? std::nullopt : arguments.text(out_flag),
                                .picture_folder = arguments.text(draw_flag),
                                .labels = arguments.has(save_labels_flag) || arguments.has(replace_labels_flag),
                                .replaces_labels = arguments.has(replace_labels_flag),
                                .top_from_data = top == 0,
                                .fallback_data = dialect.data,
                                .fallback_names = {dialect.names.begin(), dialect.names.end()}};
    const Images images = choose_images(operands.rest, options.images);
    options.request.layer_times = images == Images::one;
    if (images != Images::many && !options.picture_folder) options.last_picture = default_picture;

    ImagePrinter printer(arguments, dialect, images, options.request.threshold);
    const DetectImagesResult written = detect_images(options, printer);
    if (options.picture_folder) announce(counted(written.pictures, "picture"), *options.picture_folder);
    if (options.labels) announce_labels(written.labels);
    if (options.results) announce("the results", *options.results);
    if (images == Images::one && written.has_last_picture) announce("the picture", default_picture);
    if (images == Images::listed_on_stdin) printer.print_prompt();
    return printer.faults() == 0;
}

Command command_in(const Dialect& dialect) {
    return {.name = dialect.command,
            .operands = "[DATA] MODEL [IMAGE, FOLDER or LIST.txt ...]",
            .summary = "Detects the objects in images, or classifies them",
            .details =
                "One image gives a table of layer times and predictions.jpg. Many run side by side, and are reported\n"
                "in order. With none, paths come from stdin.",
            .example = "yolo26n.onnx photos -out result.json -draw drawn",
            .flags = with_engine_flags({thresh_flag, ext_output_flag, out_flag, draw_flag, save_labels_flag,
                                        replace_labels_flag, names_flag, size_flag, letter_box_flag, tile_flag,
                                        tile_size_flag, nms_flag, agnostic_flag, top_flag}),
            .run = [dialect](const Arguments& arguments) { return run(arguments, dialect); }};
}

}  // namespace

Command describe() { return command_in({}); }

std::vector<Command> spellings() {
    std::vector<Command> commands;
    for (const Dialect& dialect : darknet::test_dialects()) {
        Command& command = commands.emplace_back(command_in(dialect));
        command.details = dialect.details;
        command.example = "model.cfg model.weights dog.jpg";
    }
    return commands;
}

}  // namespace dusknet::cli::test_command
