#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/detecting.h"
#include "cli/flags.h"
#include "cli/layer_table.h"
#include "cli/prediction_text.h"
#include "cli/progress.h"
#include "darknet/dialect.h"
#include "formats/image_list.h"
#include "formats/text.h"
#include "image/decode.h"
#include "image/encode.h"
#include "results/image_outputs.h"
#include "runtime/picture.h"

namespace dusknet::cli {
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

std::vector<std::string> class_names(Network& network, const Dialect& dialect) {
    if (!network.has_given_names() && fs::is_regular_file(dialect.data)) {
        try {
            return network.class_names(DataFile(dialect.data).names_file());
        } catch (const Error& error) {
            note(fmt::format("{} is ignored: {}", dialect.data, error.what()));
        }
    }
    std::vector<std::string> names = network.class_names();
    if (names.size() == dialect.names.size() && names.front() == "0") {
        names.assign(dialect.names.begin(), dialect.names.end());
    }
    return names;
}

bool saves_labels(const Arguments& arguments) {
    return arguments.has(save_labels_flag) || arguments.has(replace_labels_flag);
}

int classes_to_report(const Network& network, const Arguments& arguments, const Dialect& dialect) {
    if (network.model().is_detector()) return 0;
    if (saves_labels(arguments)) throw Error("-save_labels needs boxes, and this is a classifier", "leave it out");
    int top = arguments.integer(top_flag, {0, 1'000'000}).value_or(0);
    if (top == 0 && network.data()) top = network.data()->count("top").value_or(0);
    return top == 0 ? dialect.top : top;
}

std::string table_of(const std::vector<api::LayerTime>& times) {
    std::vector<LayerRow> rows;
    rows.reserve(times.size());
    for (const auto& [layers, kind, channels, height, width, ms] : times) {
        rows.push_back({.layers = layers, .kind = kind, .output = {channels, height, width}, .ms = ms});
    }
    return layer_table(rows);
}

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

/// One run of the command, in any of its three ways. Each returns whether every image could be read.
class Tester {
public:
    Tester(Network& network, const Arguments& arguments, const Dialect& dialect)
        : network_(network),
          arguments_(arguments),
          dialect_(dialect),
          names_(class_names(network, dialect)),
          preamble_(darknet::preamble(dialect, network.model().cfg(), network.size())),
          request_(request_for(arguments, names_,
                               {.threshold = dialect.threshold,
                                .max_overlap = dialect.max_overlap,
                                .top = classes_to_report(network, arguments, dialect),
                                .picture = arguments.has(draw_flag)})),
          prints_json_(arguments.text(out_flag) == "-"),
          files_{.results = prints_json_ ? std::nullopt : arguments.text(out_flag),
                 .picture_folder = arguments.text(draw_flag),
                 .labels = saves_labels(arguments),
                 .replaces_labels = arguments.has(replace_labels_flag)},
          outputs_(files_, names_, network.inputs()) {}

    bool run_one(const std::string& image) {
        admit({image});
        const bool draws = admit_default_picture(network_.inputs());
        api::Request request = request_with(draws);
        request.layer_times = true;
        const api::Result result = make_detector(1).detect(find_image(image), request);
        print_aside(table_of(result.timings.layers) + "\n");
        deliver(0, image, result, draws, network_.inputs());
        commit();
        if (draws) announce("the picture", default_picture);
        return true;
    }

    /// With `prompts`, the outputs are what `run_prompted` would give for these paths.
    bool run_many(const std::vector<std::string>& images, bool prompts) {
        admit(images);
        const bool draws_last = prompts && admit_default_picture(network_.inputs());
        const api::Detector detector = make_detector(images.size());
        std::vector<api::Input> files(images.size());
        std::ranges::transform(images, files.begin(), [](const std::string& image) { return find_image(image); });
        std::optional<std::pair<size_t, api::Result>> last;
        Progress progress(images.size());
        const auto on_result = [&](size_t index, api::Result result) {
            if (prompts) print_prompt();
            deliver(index, images[index], result, false, network_.inputs());
            last.emplace(index, std::move(result));
            progress.advance(false);
        };
        detector.detect_each(files, request_, on_result, [&](size_t /*index*/, const api::Error& error) {
            if (prompts) print_prompt();
            report({{}, error.what()});
            progress.advance(true);
        });
        print_aside(progress.summary());
        if (draws_last && last) write_default_picture(images[last->first], last->second);
        commit();
        if (prompts) print_prompt();
        return progress.failures() == 0;
    }

    /// Answers each path before it reads the next.
    bool run_prompted() {
        admit_default_picture(network_.inputs());
        const api::Detector detector = make_detector(1);
        bool all_read = true;
        size_t index = 0;
        for (std::string line; print_prompt(), std::getline(std::cin, line);) {
            const std::string_view path = trim(without_byte_order_mark(line));
            if (!path.empty()) all_read &= answer(detector, locate(path, {}), index++);
        }
        commit();
        return all_read;
    }

private:
    void admit(const std::vector<std::string>& images) {
        for (const std::string& image : images) network_.inputs().add(find_image(image));
        size_t frame_id = 0;
        for (const std::string& image : images) outputs_.admit(++frame_id, find_image(image), network_.inputs());
    }

    /// Whether to write it. It gives way to -draw, and to an input of that name.
    bool admit_default_picture(const Inputs& inputs) const {
        if (files_.picture_folder) return false;
        if (inputs.contains(default_picture)) {
            note(fmt::format("no picture is drawn, since {} is an input; -draw DIR keeps one", default_picture));
            return false;
        }
        try {
            inputs.check(default_picture, output_kinds::fixed_name());
        } catch (const Error& error) {
            throw Error(error.diagnostic().where, error.diagnostic().problem,
                        "run in another folder, or add -draw DIR");
        }
        return true;
    }

    void print_prompt() const {
        if (!prints_json_) print(prompt);
    }

    void commit() {
        const ImageOutputReport written = outputs_.commit();
        if (files_.picture_folder) announce(counted(written.pictures, "picture"), *files_.picture_folder);
        if (files_.labels) announce_labels(written.labels);
        if (files_.results) announce("the results", *files_.results);
    }

    api::Detector make_detector(size_t batch) const {
        Options options = network_.options();
        options.batch = batch;
        return load_detector(network_, options, names_);
    }

    api::Request request_with(bool draws) const {
        api::Request request = request_;
        request.picture |= draws;
        return request;
    }

    void write_default_picture(const std::string& image, const api::Result& result) {
        const Image picture = draw_objects(load_image(find_image(image)), detections_of(result), names_);
        network_.inputs().write(default_picture, output_kinds::fixed_name(), marked_picture(encode_jpeg(picture)));
    }

    bool answer(const api::Detector& detector, const std::string& image, size_t index) {
        // Earlier images are not remembered: a script may delete them, and their inodes are then reused.
        Inputs inputs = network_.inputs();
        inputs.add(find_image(image));
        outputs_.admit(index + 1, find_image(image), inputs);
        const bool draws = admit_default_picture(inputs);
        api::Result result;
        try {
            result = detector.detect(find_image(image), request_with(draws));
        } catch (const api::Error& error) {
            report({{}, error.what()});
            return false;
        }
        deliver(index, image, result, draws, inputs);
        return true;
    }

    /// The files come first, so that a script that has read the lines finds them.
    void deliver(size_t index, const std::string& image, const api::Result& result, bool draws, const Inputs& inputs) {
        const ResultRecord record{result, index + 1, image};
        if (draws) inputs.write(default_picture, output_kinds::fixed_name(), marked_picture(result.picture));
        outputs_.add(record, find_image(image), inputs);
        print(prints_json_ ? json_line(record, names_) : preamble_ + lines(image, result));
        if (network_.model().is_detector() && result.objects.empty()) explain_silence(image, result.near_miss);
    }

    std::string lines(const std::string& image, const api::Result& result) const {
        const bool as_yolo = dialect_.lines == Dialect::Lines::yolo && network_.model().is_detector();
        return (as_yolo ? yolo_lines : detector_lines)(image, result, names_, arguments_.has(ext_output_flag));
    }

    void explain_silence(const std::string& image, const std::optional<api::NearMiss>& best) const {
        note(fmt::format("{}: nothing scores above the threshold of {}{}", image, request_.threshold,
                         best ? fmt::format("; the best is {} at {:.3g}", names_[best->class_id], best->score) : ""));
    }

    Network& network_;
    const Arguments& arguments_;
    const Dialect& dialect_;
    std::vector<std::string> names_;
    std::string preamble_;
    api::Request request_;
    bool prints_json_;
    ImageOutputOptions files_;
    ImageOutputs outputs_;
};

/// The file behind `< list.txt`. Nobody waits for each answer then, so its images can run side by side.
std::optional<fs::path> list_on_stdin() {
    std::error_code failure;
    const fs::path file = fs::canonical(standard_input, failure);
    const bool is_whole_file = fs::is_regular_file(file, failure) && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0;
    return is_whole_file && !fs::is_empty(file, failure) ? std::optional(file) : std::nullopt;
}

bool run(const Arguments& arguments, const Dialect& dialect) {
    const ModelFiles files = model_files(arguments);

    ConsoleListener listener;
    Network network(files.source(), files.data_or_none(), model_options(files, arguments), listener);
    for (const std::string& operand : files.rest) network.inputs().add(find_image(operand));
    if (files.rest.empty()) network.inputs().add(standard_input);

    const std::vector<std::string> images = expand_images(files.rest);
    Tester tester(network, arguments, dialect);
    if (images.size() == 1) return tester.run_one(images.front());
    if (images.size() > 1) return tester.run_many(images, false);
    const std::optional<fs::path> list = list_on_stdin();
    return list ? tester.run_many(read_image_list(*list), true) : tester.run_prompted();
}

Command command_in(const Dialect& dialect) {
    return {.name = dialect.command,
            .operands = "[DATA] CFG WEIGHTS [IMAGE, FOLDER or LIST.txt ...]",
            .summary = "Detects the objects in images, or classifies them",
            .details =
                "One image gives a table of layer times and predictions.jpg. Many run side by side, and are reported\n"
                "in order. With none, paths come from stdin. WEIGHTS may be a folder that holds <cfg name>.weights.",
            .example = "yolov4-tiny.cfg yolov4-tiny.weights photos -out result.json -draw drawn",
            .flags = with_engine_flags({thresh_flag, ext_output_flag, out_flag, draw_flag, save_labels_flag,
                                        replace_labels_flag, names_flag, size_flag, letter_box_flag, nms_flag,
                                        agnostic_flag, top_flag}),
            .run = [dialect](const Arguments& arguments) { return run(arguments, dialect); }};
}

}  // namespace

Command test_command() { return command_in({}); }

std::vector<Command> test_spellings() {
    std::vector<Command> commands;
    for (const Dialect& dialect : darknet::test_dialects()) {
        Command& command = commands.emplace_back(command_in(dialect));
        command.details = dialect.details;
        command.example = "model.cfg model.weights dog.jpg";
    }
    return commands;
}

}  // namespace dusknet::cli
