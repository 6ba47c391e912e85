#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/cpu/cpu.h"
#include "int8/network.h"
#include "random_networks/generator.h"
#include "random_networks/sensitivity.h"

namespace dusknet::testing {

/// How near one comparison came to its limit, which is 1.
struct Outcome {
    double share = 0;
    int draws = 1;  // of values, until they agreed. 0 if the oracle gave nothing to compare with
};

/// An ONNX file, and what it should make of an input.
struct Export {
    std::string bytes;
    Tensor input;
    Arrays outputs;
    std::vector<double> tolerances;  // for the norm of the error in each
};

/// One seed's network, threads, instruction set and kernels, and the comparisons of its results with those of `blas`.
class Trial {
public:
    explicit Trial(uint64_t seed);

    const std::string& cfg() const { return network_.cfg; }
    std::string settings() const;

    Outcome compare_outputs();
    Outcome compare_emulated_gpu();
    Outcome compare_gradients();
    Outcome compare_gradients_with_differences();
    Outcome compare_int8();

    Export exported();
    Export exported_int8();

private:
    cpu::Picker picker();
    Tensor image(int number) const;
    Arrays on_blas(const Graph& graph, const Parameters& parameters, const Tensor& input);
    Arrays on_blas_shaken(const Graph& graph, const Tensor& input);
    Outcome compare_with_blas(const Program& program, ThreadPool& thread_pool);
    const Int8Network& int8();

    uint64_t seed_;
    Random random_;
    RandomNetwork network_;
    Graph graph_;  // with some inner layers as further outputs
    RandomParameters parameters_;
    CompileOptions options_;
    bool picks_any_kernel_;
    Random kernel_choices_{0};
    ThreadPool alone_{1};
    std::optional<Int8Network> int8_;
};

}  // namespace dusknet::testing
