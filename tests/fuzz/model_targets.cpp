#include <cstring>

#include "formats/files/checksum.h"
#include "formats/npy.h"
#include "fuzz/targets.h"
#include "graph/fuse.h"
#include "import/run_tail.h"
#include "int8/network.h"
#include "layers/lowering.h"
#include "runtime/model.h"
#include "runtime/stored_parameters.h"
#include "train/checkpoints.h"
#include "train/history.h"
#include "train/settings.h"

namespace dusknet::testing {
namespace {

namespace fs = std::filesystem;

fs::path sample(const fs::path& name) { return DUSKNET_ROOT "/tests/samples" / name; }

void read_every_array(const Graph& graph, const Parameters& parameters) {
    for (ParameterId id = 0; id < std::ssize(graph.parameters); ++id) {
        parameters.values(id, graph.parameters[id].count());
    }
}

void try_cfg(const fs::path& file) {
    const Model model(file);
    fuse(model.lower(model.size()));
    refit(read_training_settings(model.cfg()), 100);
}

void try_weights(const fs::path& file) {
    static const std::array graphs{lower_layers(read_cfg(sample("cfg/quantized.cfg"))).graph,
                                   lower_layers(read_cfg(sample("cfg/connected.cfg"))).graph};
    std::optional<Error> refusal;
    bool fits_one = false;
    for (const Graph& graph : graphs) {
        try {
            const StoredParameters start(file, graph, "net.cfg", 2);
            if (start.fits_whole_network() && start.verify().empty()) read_every_array(graph, start);
            fits_one = true;
            const StoredParameters whole(file, graph, "net.cfg");
        } catch (const Error& error) {
            refusal = error;
        }
    }
    if (!fits_one) throw Error(refusal->diagnostic());
}

void try_int8(const fs::path& file) {
    static const Graph graph = lower_layers(read_cfg(sample("cfg/quantized.cfg"))).graph;
    const Int8Network network(read_int8_file(file));
    network.check_fit(graph, "net.cfg");
    read_every_array(network.quantized(graph, Rounding::after_every_op), network);
    fuse_rounding(fuse(network.quantized(graph)));
    for (int layer = 0; layer < std::ssize(graph.layers); ++layer) {
        Tensor output(graph.shape(graph.layers[layer].output));
        network.undo_equalization(layer, output);
    }
}

/// On made-up values in place of the layers' results, if those are few.
void try_tail(const importer::Tail& tail) {
    std::vector<importer::Array> feeds;
    for (const importer::Tail::Feed& feed : tail.feeds) {
        if (importer::product(feed.shape) > 1 << 16) return;
        std::vector<float> values(importer::checked_count(feed.shape));
        for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * 7 % 11) / 4 - 1;
        feeds.emplace_back(feed.shape, std::move(values));
    }
    ThreadPool thread_pool(1);
    run_tail(tail, std::move(feeds), thread_pool);
}

void try_onnx(const fs::path& file) {
    const Model model(file);
    const Graph graph = model.lower(model.size());
    fuse(graph);
    read_every_array(graph, model.parameters());
    if (model.imported()->tail) try_tail(*model.imported()->tail);
}

void try_state(const fs::path& file) {
    const RunState run = read_state(file).run;
    history_csv(run.history);
    if (!run.history.empty()) history_chart(run.history, std::max(run.terms.steps, run.latest.step));
}

void end_with_checksum(std::string& bytes) {
    if (bytes.size() < sizeof(uint32_t)) return;
    const std::string_view body(bytes.data(), bytes.size() - sizeof(uint32_t));
    const uint32_t checksum = Checksum().add_values(body).value();
    std::memcpy(&bytes[body.size()], &checksum, sizeof(checksum));
}

/// Also sets both lengths, so that the table can grow and shrink. Its last member is the width.
void seal_int8(std::string& bytes) {
    constexpr size_t table_start = 24;
    const size_t table_end = bytes.find('}', bytes.find("\"width\"", table_start));
    if (table_end == std::string::npos) return;
    const auto table_bytes = static_cast<uint32_t>(table_end + 1 - table_start);
    const uint64_t file_bytes = bytes.size();
    std::memcpy(&bytes[12], &table_bytes, sizeof(table_bytes));
    std::memcpy(&bytes[16], &file_bytes, sizeof(file_bytes));
    end_with_checksum(bytes);
}

}  // namespace

std::vector<FuzzTarget> model_targets() {
    return {{"cfg", "net.cfg", try_cfg},
            {"weights", "net.weights", try_weights},
            {"int8", "net.int8", try_int8, seal_int8},
            {"onnx", "net.onnx", try_onnx},
            {"state", "net.state", try_state, end_with_checksum},
            {"npy", "input.npy", [](const fs::path& file) { read_npy(file); }}};
}

}  // namespace dusknet::testing
