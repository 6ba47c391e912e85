// Writes a .weights file of seeded values for any cfg, for the benchmark and the tests.

#include <fmt/core.h>

#include "runtime/model.h"

int main(int argc, char** argv) try {
    if (argc != 3) throw dusknet::Error("usage: seed_weights CFG OUT.weights");
    const dusknet::Model model(argv[1]);
    const std::filesystem::path cfg = model.cfg_path();
    dusknet::OutputFile file(argv[2], {&cfg, 1});
    model.save_weights(file);
    file.commit();
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
