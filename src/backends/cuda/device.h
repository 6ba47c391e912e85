#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/cuda/kernels/kernels.h"
#include "core/error.h"

// All that the backend asks of a GPU. nvidia/ implements it with the real libraries, and the tests emulate it.

namespace dusknet::cuda {

/// Starts at a multiple of 256 bytes. It must outlive the work that uses it.
using Memory = std::shared_ptr<std::byte>;

/// Puts work on a stream.
using Work = std::function<void()>;

/// Column-major matrices at even distances. Both distances count elements.
struct Matrices {
    std::byte* data;
    int column_stride;
    int64_t matrix_stride;
};

/// `count` times c = transposed(a) * b. The sums, and c, are always in 32 bits.
struct MatrixProduct {
    int rows;
    int columns;
    int depth;
    int count;
    bool half;  // a and b
    Matrices a;
    Matrices b;
    Matrices c;
};

/// A convolution for cuDNN. The tensors have one precision, are NHWC without gaps, and start at multiples of 16
/// bytes. The padding is the same on both sides.
struct LibraryConvolution {
    DeviceView in;
    DeviceView weights;  // an image for each filter
    DeviceView out;
    Window window;
    int groups = 1;
    std::optional<DeviceView> bias;
    bool rectifies = false;  // after the bias
};

struct LibraryAlgorithm {
    int id;
    std::string name;
    size_t workspace_bytes;
};

/// The library does not run an algorithm that it offered.
class Declined : public Error {
public:
    using Error::Error;
};

/// A CUDA graph.
class Recording {
public:
    virtual ~Recording() = default;

    /// Puts it on the stream that made it.
    virtual void replay() = 0;

    /// If it is timed, and once the stream has been waited for.
    virtual double step_ms(size_t step) const = 0;
};

/// A queue of work, for one thread at a time. Nothing need have happened, nor any source been read, until `wait`.
class Stream {
public:
    virtual ~Stream() = default;

    /// In any direction between the host and the device.
    virtual void copy(void* to, const void* from, size_t bytes) = 0;
    virtual void clear(std::byte* data, size_t bytes) = 0;
    virtual void multiply(const MatrixProduct& product) = 0;

    /// None without cuDNN.
    virtual std::vector<LibraryAlgorithm> algorithms_for(const LibraryConvolution& convolution) = 0;
    virtual void convolve(const LibraryConvolution& convolution, const LibraryAlgorithm& algorithm,
                          std::byte* workspace) = 0;

    /// It may run the steps once as well. If `timed`, events go between them, which slows the replay.
    virtual std::unique_ptr<Recording> record(std::span<const Work> steps, bool timed) = 0;
    virtual void wait() = 0;

    void launch(const DeviceKernel& kernel);

    template <class Formula>
    void fill(const DeviceView& out, const Formula& formula) {
        launch(Fill<Formula>{out, formula});
    }

protected:
    virtual void launch_threads(const DeviceKernel& kernel, int threads) = 0;
};

/// Threads may share it.
class Device {
public:
    virtual ~Device() = default;

    virtual std::string name() const = 0;
    virtual std::unique_ptr<Stream> make_stream() const = 0;

    /// Throws an Error that says what to do if there is no room.
    Memory allocate(size_t bytes) const;

    /// On the host, where the device can copy at full speed.
    virtual Memory allocate_pinned(size_t bytes) const = 0;

    /// The energy that the whole board has used since some time in the past, if it counts that.
    virtual std::optional<double> joules() const = 0;

protected:
    /// Null if there is no room.
    virtual Memory try_allocate(size_t bytes) const = 0;
};

/// The mean time of `work` among `repeats` of it in a row, without the cost of launching it.
double time_ms(Stream& stream, const Work& work, int repeats);

}  // namespace dusknet::cuda
