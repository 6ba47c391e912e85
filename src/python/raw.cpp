#include "api/dusknet/raw.h"

#include "python/arrays.h"
#include "python/bindings.h"

namespace dusknet::python {
namespace {

using namespace nb::literals;

void load_raw(RawNetwork* place, const std::filesystem::path& file, const OptionalSize& size, int threads,
              const std::string& backend, int gpu, bool fp16, bool int16) {
    Options options = options_of(size, false, threads, backend);
    options.gpu = gpu;
    options.fp16 = fp16;
    options.int16 = int16;
    without_gil([&] { new (place) RawNetwork(file, options); });
}

nb::tuple port_fields(const RawPort& port) {
    nb::list shape;
    for (size_t axis = 0; axis < port.shape.size(); ++axis) {
        const std::string& name = port.extent_names[axis];
        shape.append(port.shape[axis] >= 0 ? nb::cast(port.shape[axis])
                     : name.empty()        ? nb::none()
                                           : nb::object(text_of(name)));
    }
    return nb::make_tuple(text_of(port.name), "tensor(" + port.type + ")", shape);
}

nb::tuple describe_raw(const RawNetwork& network) {
    const RawDescription& file = network.description();
    nb::list outputs;
    for (const RawPort& port : file.outputs) outputs.append(port_fields(port));
    nb::dict metadata;
    for (const auto& [key, value] : file.metadata) metadata[text_of(key)] = text_of(value);
    return nb::make_tuple(port_fields(file.input), outputs,
                          nb::make_tuple(text_of(file.producer), text_of(file.graph_name), text_of(file.description),
                                         file.version, metadata));
}

/// Each output is flat, and comes with its shape.
nb::list run_raw(const RawNetwork& network, const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& input) {
    const std::vector<int64_t> shape(input.shape_ptr(), input.shape_ptr() + input.ndim());
    nb::list outputs;
    for (RawArray& output : without_gil([&] { return network.run(input.data(), shape); })) {
        const size_t count = output.floats.size() + output.integers.size();
        const nb::object values = output.is_integer ? array_of(std::move(output.integers), {count})
                                                    : array_of(std::move(output.floats), {count});
        outputs.append(nb::make_tuple(values, output.shape));
    }
    return outputs;
}

}  // namespace

void bind_raw(nb::module_& module) {
    nb::class_<RawNetwork>(module, "RawNetwork")
        .def("__init__", load_raw, "file"_a, "size"_a.none(), "threads"_a, "backend"_a, "gpu"_a, "fp16"_a, "int16"_a)
        .def("describe", describe_raw)
        .def("run", run_raw);
}

}  // namespace dusknet::python
