#include "runtime/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/footprint_text.h"
#include "cli/operands.h"
#include "cli/reports/profile_report.h"
#include "cli/wording.h"
#include "formats/inputs.h"
#include "formats/text.h"
#include "lab/latency.h"
#include "lab/profile_page.h"
#include "runtime/model.h"
#include "runtime/network.h"

namespace dusknet::cli {
namespace {

constexpr Flag sizes_flag{"size", "LIST", "Input sizes, as 288,416,640x384 (default: each cfg's)"};
constexpr Flag weights_flag{"weights", "FILE", "Time these weights, or this int8 file, rather than seeded random ones"};
constexpr Flag budget_flag{"budget", "BYTES", "Name the layers whose working set exceeds this much, as 512KB"};
constexpr Flag runs_flag{"runs", "N", "Timed passes (default: about a second's worth)"};
constexpr Flag warmup_flag{"warmup", "N", "Passes before those (default: about a fifth of a second's worth)"};
constexpr Flag fps_flag{"fps", "X", "Pace the passes as a camera would, and add the 95th percentile"};
constexpr Flag unfused_flag{"unfused", "", "Give each layer its own kernel and row"};
constexpr Flag json_flag{"json", "", "Print a JSON array, with an object for each cfg and size"};
constexpr Flag html_flag{"html", "FILE", "Also write a report: the networks side by side, their layers and a roofline"};

constexpr int max_runs = 100'000;

std::shared_ptr<const Model> load(std::string cfg, std::optional<std::string> weights) {
    if (const auto pulled = named_model(cfg)) cfg = pulled->cfg;
    if (const auto pulled = weights ? named_model(*weights) : std::nullopt) weights = pulled->weights;
    if (has_weights_extension(cfg)) throw Error({cfg}, "is not a cfg", "put -weights before it, or leave it out");
    auto model = weights ? std::make_shared<const Model>(cfg, *weights) : std::make_shared<const Model>(cfg);
    warn(model->warnings());
    return model;
}

/// Lowers every network first, so that a bad cfg or size is found before any is timed.
std::vector<ProfileSubject> subjects_of(const Arguments& arguments) {
    if (arguments.operands.empty()) throw UsageError("CFG is missing");
    const std::vector<Size> asked = arguments.sizes(sizes_flag);
    std::vector<ProfileSubject> subjects;
    ConsoleListener listener;
    for (const std::string& cfg : arguments.operands) {
        const std::shared_ptr<const Model> model = load(cfg, arguments.text(weights_flag));
        check_precision(arguments, model->weights_path());
        const std::vector<Size> sizes = asked.empty() || model->has_fixed_size() ? std::vector{model->size()} : asked;
        for (const Size size : sizes)
            subjects.push_back(
                {model, model->lower(noted(model->input_size(size), listener)), !asked.empty() && sizes != asked});
    }
    return subjects;
}

void measure(ProfileSubject& subject, PlanOptions engine, const ProfileOptions& options, bool unfused,
             bool with_limits) {
    show_status(fmt::format("Timing {} at {}", subject.model->cfg_path().stem().string(), to_string(subject.size())));
    if (unfused) engine.kept_layers = all_layers(subject.graph);
    Session session(std::make_shared<const Plan>(subject.graph, subject.model->parameters(), std::move(engine)));
    subject.summary = session.plan().summary();
    subject.profile = profile(session, options);
    if (with_limits) subject.limits = measure_limits(session);
}

/// Null unless a report is wanted.
std::unique_ptr<OutputFile> open_page(const Arguments& arguments, const std::vector<ProfileSubject>& subjects) {
    Inputs inputs;
    for (const ProfileSubject& subject : subjects) {
        inputs.add(subject.model->cfg_path());
        inputs.add(subject.model->weights_path());
    }
    return arguments.has(html_flag) ? inputs.create(arguments.required(html_flag), output_kinds::report()) : nullptr;
}

void write_page(OutputFile& page, const std::vector<ProfileSubject>& subjects, const PlanOptions& engine) {
    std::vector<ProfiledNetwork> networks;
    networks.reserve(subjects.size());
    for (const ProfileSubject& subject : subjects) {
        networks.push_back({subject.cfg(), subject.size(), subject.graph.flops(), subject.parameters(),
                            subject.peak_bytes(), subject.profile, subject.limits});
    }
    page.write(profile_page(networks, describe_bench(engine)));
    page.commit();
    announce("the report", page.path());
}

bool run(const Arguments& arguments) {
    const PlanOptions engine = plan_options(arguments);
    const ProfileOptions options{.runs = arguments.integer(runs_flag, {1, max_runs}),
                                 .warmup = arguments.integer(warmup_flag, {0, max_runs}),
                                 .fps = arguments.real(fps_flag, {0.1, 10'000})};
    std::optional<int64_t> budget;
    if (arguments.has(budget_flag)) budget = to_bytes(budget_flag.spelled(), arguments.required(budget_flag));
    std::vector<ProfileSubject> subjects = subjects_of(arguments);
    const bool json = arguments.has(json_flag);
    const std::unique_ptr<OutputFile> page = open_page(arguments, subjects);
    const bool shows_layers = json || page || subjects.size() == 1;
    for (ProfileSubject& subject : subjects)
        measure(subject, engine, options, arguments.has(unfused_flag), shows_layers);
    if (std::ranges::any_of(subjects, [](const ProfileSubject& subject) { return subject.profile.is_busy; }))
        warn(Profile::busy_warning());
    if (page) write_page(*page, subjects, engine);

    print(json ? profile_json(subjects, engine, budget) : profile_text(subjects, engine, options.fps.has_value()));
    for (const ProfileSubject& subject : subjects) {
        if (budget && !json) {
            const std::string which = fmt::format("{} at {}\n", subject.cfg(), to_string(subject.size()));
            print("\n" + (subjects.size() > 1 ? which : "") +
                  budget_text(footprints(*subject.model, subject.size()), *budget));
        }
        if (!subject.kept_own_size) continue;
        const std::string remark = fmt::format("{} has one size, {}: its connected or local layers fit no other",
                                               subject.cfg(), to_string(subject.size()));
        json ? note(remark) : print(fmt::format("\n  * {}.\n", remark));
    }
    return true;
}

}  // namespace

Command profile_command() {
    return {.name = "profile",
            .operands = "CFG ...",
            .summary = "Times each layer of a network, or compares networks and sizes",
            .details =
                "Needs no weights. Times are the median over repeated passes of one image, without decoding or NMS.\n"
                "Fused layers share a row. Several cfgs or sizes give one line each.",
            .example = "cfg/cpuNet.cfg cfg/yolov2.cfg -size 288,416,544",
            .flags = with_engine_flags({sizes_flag, weights_flag, budget_flag, runs_flag, warmup_flag, fps_flag,
                                        unfused_flag, json_flag, html_flag}),
            .run = run};
}

}  // namespace dusknet::cli
