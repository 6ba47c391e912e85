#include <nanobind/ndarray.h>

#include <cstdint>
#include <span>

#include "core/cores.h"
#include "core/thread_pool.h"
#include "image/codecs/decode.h"
#include "image/codecs/depth.h"
#include "python/bindings.h"
#include "runtime/model.h"

namespace dusknet::python {
namespace {

void translate(const std::exception_ptr& thrown, void* type) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        PyErr_SetObject(static_cast<PyObject*>(type), text_of(error.what()).ptr());
    }
}

void bind_error(nb::module_& module) {
    PyObject* const type = PyErr_NewExceptionWithDoc(
        "dusknet.Error", "A file or setting is at fault. The text names the place, the cause and the remedy.",
        PyExc_ValueError, nullptr);
    module.attr("Error") = nb::handle(type);
    nb::register_exception_translator(translate, type);
}

auto files_of_model(const std::filesystem::path& model, const std::filesystem::path& weights) {
    const ModelFiles files = trained_files({model, weights});
    return std::pair(files.cfg, unless_empty(files.weights));
}

nb::bytes grey_to_8_bits(const nb::ndarray<const uint16_t, nb::ndim<2>, nb::c_contig>& grey, int stated_white) {
    const std::span samples(grey.data(), grey.size());
    const Size size{static_cast<int>(grey.shape(1)), static_cast<int>(grey.shape(0))};
    const Image image = to_8_bits(samples, size, 1, white_of(samples, stated_white));
    return nb::bytes(image.bytes().data(), image.bytes().size());
}

}  // namespace

nb::str text_of(std::string_view bytes) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

std::optional<Size> size_of(const OptionalSize& size) {
    return size ? std::optional(Size{size->first, size->second}) : std::nullopt;
}

Options options_of(const OptionalSize& size, bool letterbox, int threads, const std::string& backend) {
    const auto [width, height] = size.value_or(std::pair(0, 0));
    return {.letterbox = letterbox, .width = width, .height = height, .threads = threads, .backend = backend};
}

void log_note(std::string_view text) {
    nb::module_::import_("logging").attr("getLogger")("dusknet").attr("info")("%s", text_of(text));
}

void raise_warning(const Diagnostic& warning) {
    nb::module_::import_("dusknet._arguments").attr("warn")(text_of(warning.text()));
}

}  // namespace dusknet::python

NB_MODULE(_engine, module) {
    using namespace dusknet::python;
    nb::set_leak_warnings(false);  // a daemon thread rightly holds its detector to the end
    module.attr("version") = DUSKNET_VERSION;
    module.attr("max_threads") = dusknet::ThreadPool::max_threads;
    module.attr("max_image_pixels") = dusknet::max_image_pixels;
    module.def("usable_cores", dusknet::usable_cores);
    module.def("files_of_model", files_of_model);
    module.def("is_whole_model", dusknet::is_whole_model);
    module.def("is_model_name", dusknet::is_model_name);
    module.def("grey_to_8_bits", grey_to_8_bits);
    bind_error(module);
    bind_detector(module);
    bind_lab(module);
    bind_map(module);
    bind_convert(module);
    bind_project(module);
    bind_raw(module);
    bind_train(module);
}
