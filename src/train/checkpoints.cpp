#include "train/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <utility>
#include <vector>

#include "formats/files/checksum.h"
#include "formats/files/input_file.h"
#include "formats/version.h"
#include "runtime/stored_parameters.h"
#include "train/history.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

constexpr std::array signature{'D', 'U', 'S', 'K', 'S', 'T', 'A', 'T'};
constexpr uint32_t current_version = 1;

struct Header {
    std::array<char, 8> magic = signature;
    uint32_t version = current_version;
    uint32_t weights_checksum = 0;
    uint64_t records = 0;
    uint64_t optimizer_floats = 0;
    RunTerms terms;
    TrainingStep latest;
};
static_assert(sizeof(RunTerms) == 32 && sizeof(TrainingStep) == 48 && sizeof(Header) == 112,
              "a new layout is a new version, and has no padding");

bool is_sound(const TrainingStep& record) {
    const std::array<double, 6> reals{record.seconds, record.loss, record.average_loss,
                                      record.rate,    record.map,  record.best_map};
    return record.seen >= 0 && record.step >= 0 &&
           std::ranges::all_of(reals, [](double x) { return std::isfinite(x); });
}

/// A right checksum shows only that the file is as it was written.
bool is_sound(const RunState& run) {
    const RunTerms& terms = run.terms;
    return terms.steps >= 0 && terms.map_epochs >= 0 && std::isfinite(terms.minutes) && terms.minutes >= 0 &&
           is_sound(run.latest) &&
           std::ranges::all_of(run.history, [](const TrainingStep& row) { return is_sound(row); });
}

bool is_same_file(const fs::path& a, const fs::path& b) {
    std::error_code missing;
    return fs::equivalent(a, b, missing);
}

/// A link will do, because a checkpoint is replaced and never rewritten.
void duplicate(const fs::path& from, const fs::path& to) {
    std::error_code failure;
    fs::create_hard_link(fs::canonical(from, failure), to, failure);
    if (failure) copy_output(from, to);
}

template <class Write>
void write_durably(const fs::path& path, const Write& write) {
    OutputFile file(path);
    write(file);
    file.sync();
    file.commit();
}

}  // namespace

uint32_t weights_checksum(const ParameterStore& store, int64_t seen) {
    Checksum checksum;
    checksum.add_values(std::array{seen});
    for (ParameterId id = 0; id < std::ssize(store.specs()); ++id) checksum.add_values(store.array(id));
    return checksum.value();
}

void write_state(OutputFile& file, const ParameterStore& store, const RunState& run,
                 std::span<const std::span<float>> optimizer) {
    Header header{.weights_checksum = weights_checksum(store, run.latest.seen),
                  .records = run.history.size(),
                  .terms = run.terms,
                  .latest = run.latest};
    for (const std::span<float> part : optimizer) header.optimizer_floats += part.size();

    Checksum checksum;
    const auto put = [&](auto values) {
        checksum.add_values(values);
        file.write_values<std::byte>(std::as_bytes(values));
    };
    put(std::span(&header, 1));
    put(std::span(run.history));
    for (const std::span<float> part : optimizer) put(part);
    file.write_values<uint32_t>(std::array{checksum.value()});
}

SavedState read_state(const fs::path& path) {
    const InputFile file(path, "a training state");
    const auto damaged = [&] { return Error(file.where(), "is damaged", {}); };
    Checksum checksum;
    int64_t offset = 0;
    const auto take = [&](auto values) {
        file.read_at(offset, std::as_writable_bytes(values));
        checksum.add_values(values);
        offset += values.size_bytes();
    };

    Header header;
    const uint64_t bytes = file.size();
    if (bytes < sizeof(header)) throw damaged();
    take(std::span(&header, 1));
    if (header.magic != signature) throw Error(file.where(), "is not a training state", {});
    require_version(file.where(), header.version, current_version);
    const uint64_t body = header.records * sizeof(TrainingStep) + header.optimizer_floats * sizeof(float);
    const bool may_have_wrapped = header.records > bytes || header.optimizer_floats > bytes;
    if (may_have_wrapped || sizeof(header) + body + sizeof(uint32_t) != bytes) throw damaged();

    SavedState state{header.weights_checksum,
                     {header.terms, header.latest, std::vector<TrainingStep>(header.records)},
                     std::vector<float>(header.optimizer_floats)};
    take(std::span(state.run.history));
    take(std::span(state.optimizer));
    const uint32_t computed = checksum.value();
    uint32_t stored = 0;
    take(std::span(&stored, 1));
    if (stored != computed || !is_sound(state.run)) throw damaged();
    return state;
}

fs::path state_path(const fs::path& weights) { return fs::path(weights).replace_extension(".state"); }

fs::path pending_state_path(const fs::path& weights) { return state_path(weights) += ".new"; }

std::string checkpoint_base(const fs::path& cfg) {
    const std::string name = cfg.filename().string();
    return name.substr(0, name.find('.', 1));
}

Checkpoints::Checkpoints(fs::path folder, std::string base, RunSource source, TrainingListener& listener)
    : folder_(create_output_folder(std::move(folder))),
      base_(std::move(base)),
      source_(std::move(source)),
      listener_(listener),
      lock_(folder_ / fmt::format(".{}.lock", base_)) {
    if (lock_.is_contested()) {
        throw Error({folder_.string()}, fmt::format("another run is writing the checkpoints of {} here", base_),
                    "wait for it, or give this one another backup folder");
    }
}

fs::path Checkpoints::weights_path(std::string_view tag) const {
    return folder_ / fmt::format("{}_{}.weights", base_, tag);
}

void Checkpoints::save_weights(std::string_view tag, const ParameterStore& store, int64_t seen) {
    make_room();
    write_durably(weights_path(tag),
                  [&](OutputFile& file) { write_parameters(file, store.specs(), store, INT_MAX, seen); });
}

void Checkpoints::save_run(const ParameterStore& store, const RunState& run,
                           std::span<const std::span<float>> optimizer, int steps) {
    make_room();
    // These come first: once the state says that the run is over, nothing would write them again.
    write_durably(csv_path(), [&](OutputFile& file) { file.write(history_csv(run.history)); });
    write_durably(chart_path(), [&](OutputFile& file) { file.write(history_chart(run.history, steps)); });
    const fs::path last = weights_path("last");
    write_durably(pending_state_path(last), [&](OutputFile& file) { write_state(file, store, run, optimizer); });
    save_weights("last", store, run.latest.seen);
    move_output(pending_state_path(last), state_path(last));
}

bool Checkpoints::is_result(const fs::path& file) const {
    const fs::path last = weights_path("last");
    for (const fs::path& named : {last, state_path(last), pending_state_path(last), weights_path("best"),
                                  weights_path("final"), csv_path(), chart_path(), report_path()}) {
        if (file.filename() == named.filename()) return true;
    }
    const std::string stem = file.stem().string();
    return file.extension() == ".weights" && stem.starts_with(base_ + "_") &&
           stem.find_first_not_of("0123456789", base_.size() + 1) == std::string::npos;
}

void Checkpoints::make_room() {
    if (std::exchange(has_room_, true)) return;
    const fs::path last = weights_path("last");
    const bool was_pending = is_same_file(source_.state, pending_state_path(last));
    const bool goes_on_here = was_pending || is_same_file(source_.state, state_path(last));
    if (was_pending) move_output(pending_state_path(last), state_path(last));  // before the next state takes its place

    std::vector<fs::path> earlier;
    std::error_code failure;
    for (const fs::path& file : fs::directory_iterator(folder_, failure)) {
        if (goes_on_here ? file.filename() == weights_path("final").filename() : is_result(file))
            earlier.push_back(file);
    }
    if (failure) throw Error({folder_.string()}, "cannot be read: " + failure.message(), "check its permissions");
    if (!earlier.empty()) set_aside(earlier);
}

void Checkpoints::set_aside(std::span<const fs::path> files) {
    fs::path archive;
    std::error_code ignored;
    for (int number = 1; archive.empty() || fs::exists(archive, ignored); ++number) {
        archive = folder_ / fmt::format("earlier-{}", number);
    }
    create_output_folder(archive);
    for (const fs::path& file : files) {
        const bool stays = is_same_file(file, weights_path("best")) || is_same_file(file, source_.weights);
        const fs::path kept = archive / file.filename();
        (stays ? duplicate : move_output)(file, kept);
        // This run would otherwise write through the link, and so replace the file that it leads to.
        if (stays && fs::is_symlink(file, ignored) && fs::remove(file, ignored)) duplicate(kept, file);
    }
    listener_.note(fmt::format("the results of an earlier run are kept in {}", archive.string()));
}

}  // namespace dusknet
