#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "api/dusknet/detector.h"
#include "api/dusknet/listener.h"
#include "api/dusknet/model.h"
#include "core/error.h"
#include "core/shape.h"
#include "python/gil.h"

// The module dusknet._engine. The package around it checks the arguments, and makes its results of the dicts from here.

namespace dusknet::python {

namespace nb = nanobind;

void bind_detector(nb::module_& module);
void bind_lab(nb::module_& module);
void bind_map(nb::module_& module);
void bind_convert(nb::module_& module);
void bind_project(nb::module_& module);
void bind_raw(nb::module_& module);
void bind_train(nb::module_& module);

/// Bytes that are not UTF-8, as in some file names, become escapes.
nb::str text_of(std::string_view bytes);

/// Python would take an empty path for the working folder.
inline std::optional<std::filesystem::path> unless_empty(const std::filesystem::path& path) {
    return path.empty() ? std::nullopt : std::optional(path);
}

/// Width and height, or nothing for those of the cfg.
using OptionalSize = std::optional<std::pair<int, int>>;

std::optional<Size> size_of(const OptionalSize& size);

/// The options that every function of the package takes.
Options options_of(const OptionalSize& size, bool letterbox, int threads, const std::string& backend);

/// The fields of the package's `Timings`.
nb::tuple timings_tuple(const Timings& timings);

/// Under the GIL: to the package's logger, and as an InputWarning.
void log_note(std::string_view text);
void raise_warning(const Diagnostic& warning);

/// Passes on what a library call says. Ctrl-C ends the call, and so does whatever Python raises meanwhile.
/// `Base` is Listener, or a capability's own kind of it.
///
///     PythonListener listener;
///     const PrecisionReport report = listener.run([&] { return evaluate(options, listener); });
template <class Base = Listener>
class PythonListener : public Base {
public:
    /// What `work` returns. It runs without the GIL, and must touch no Python object.
    template <class Work>
    auto run(const Work& work) {
        ReleasedGil released;
        gil_ = &released;
        try {
            auto result = work();
            released.obey_interruption();
            return result;
        } catch (const Error&) {
            released.obey_interruption();  // the library may have made an Error of what Python raised
            throw;
        }
    }

    void note(const std::string& text) override {
        call([&] { log_note(text); });
    }
    void warn(const Diagnostic& warning) override {
        call([&] { raise_warning(warning); });
    }
    void stage(const std::string& /*text*/) override { gil_->obey_interruption(); }
    void progress(size_t /*done*/, size_t /*total*/) override { gil_->obey_interruption(); }
    bool should_stop() override { return gil_->is_interrupted(); }

protected:
    /// Only during `run`. Its `call` keeps what is raised for `should_stop`, so that the library can save its
    /// work.
    ReleasedGil& gil() { return *gil_; }

    /// Runs `action` under the GIL, and throws at once what it raises.
    void call(const std::function<void()>& action) {
        gil_->call(action);
        gil_->obey_interruption();
    }

private:
    ReleasedGil* gil_ = nullptr;
};

/// For a call that goes through a data set's faults and then throws: the Error gets a line for each.
template <class Base = Listener>
class FaultListingListener : public PythonListener<Base> {
public:
    template <class Work>
    auto run_listing_faults(const Work& work) {
        try {
            return this->run(work);
        } catch (const Error& error) {
            throw Error(error.what() + faults_);
        }
    }

    void fault(const Diagnostic& error) override { faults_ += "\n" + error.text(); }

private:
    std::string faults_;
};

}  // namespace dusknet::python
