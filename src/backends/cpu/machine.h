#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/microkernels.h"
#include "core/tensor.h"

namespace dusknet::cpu {

/// An instruction set that this processor has, for one type of element. A layer with few channels may run best on a
/// narrower one.
struct VectorUnit {
    const ProductMicrokernels* products;
    const Microkernels* kernels;
    // What is particular to each type, at the same width.
    const FloatMicrokernels* floats;
    const Int8Microkernels* int8;
    double cycles;  // per multiply-add, or per load, of one vector
    // The instructions that multiply one vector, in a direct product and at a Winograd point.
    double direct_multiplies = 1;
    double point_multiplies = 1;
    const Int16Microkernels* int16 = nullptr;  // set if the products round floats to 16 bits

    int lanes() const { return kernels->lanes; }
    int registers() const { return kernels->registers; }
    const TrainingMicrokernels& training() const { return floats->training; }
    int vectors_for(int channels) const { return divide_up(channels, lanes()); }
    std::string describe(int vectors) const { return std::to_string(vectors) + "x" + std::to_string(lanes()); }

    /// To round one row of `depth` floats to 16 bits.
    double rounding_cycles(int depth) const { return (9 + 4.0 * vectors_for(depth)) * cycles; }

    /// One step of Winograd's product on a block of sums.
    double product_cycles(double rows, int vectors, double extra_loads) const;

    /// `depth` steps of a direct product for `rows` rows in blocks of at most `most_rows`, and `block_overhead` cycles
    /// for each block.
    double panel_cycles(int rows, int most_rows, int vectors, double depth, double block_overhead) const;
};

/// What the cost model knows. It counts the cycles of one core, and only the ranking of its estimates matters.
struct Machine {
    static constexpr int level1_floats = 8 << 10;
    // The part that a pass can count on. A Raspberry Pi has 2 MB at most, or no third level.
#if defined(__aarch64__)
    static constexpr double level3_floats = 1 << 18;
#else
    static constexpr double level3_floats = 3 << 20;
#endif
    static constexpr double level2_cycles_per_float = 1.0 / 8;
    static constexpr double level3_cycles_per_float = 1.0 / 4;

    static constexpr double job_cycles = 1500;  // to hand out a job and learn that it is done

    std::vector<VectorUnit> units;  // the widest first
    std::vector<VectorUnit> int8_units;
    std::vector<VectorUnit> int16_units;  // for floats too; none unless they were asked for
    int threads = 1;
    double level2_floats = 0;

    /// This processor, using no instruction set newer than `max_isa` unless that is empty.
    static Machine detect(std::string_view max_isa, int threads, bool int16 = false);

    const std::vector<VectorUnit>& units_for(Element input) const {
        return input == Element::uint8 ? int8_units : units;
    }

    /// The unit that gets through a pixel of `channels` soonest.
    const VectorUnit& unit_for(int channels, Element input = Element::float32) const;

    /// How many tasks to cut a job into: one if it is tiny, else enough for a fast core to take work from a slow one.
    int tasks_for(double cycles) const;

    /// The wall time of a job of `cycles` in all, cut into equal tasks.
    double wall_cycles(double cycles, int tasks) const;
};

}  // namespace dusknet::cpu
