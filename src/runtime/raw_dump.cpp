#include <fmt/core.h>

#include "api/dusknet/export.h"
#include "api/dusknet/raw.h"
#include "formats/files/inputs.h"
#include "formats/npy.h"
#include "formats/text.h"
#include "runtime/raw.h"

namespace dusknet {

std::vector<std::filesystem::path> api::dump_outputs(const DumpOptions& options, Listener& listener) try {
    const std::filesystem::path model = raw_file(options.model);
    if (options.all_layers || !options.layers.empty())
        throw Error("a raw dump has the file's outputs, and no layers", "ask for one or the other");
    if (!has_extension(options.input, ".npy")) {
        throw Error({options.input.string()}, "is not a .npy file, and a raw network has no preprocessing",
                    "save its input with numpy.save");
    }
    const RawNetwork network(model, options.options);
    if (const std::string& licence = network.description().licence; !licence.empty())
        listener.note(licence_note(model, licence));
    NpyArray input = read_npy_array(options.input);
    if (input.shape.size() == 3) input.shape.insert(input.shape.begin(), 1);
    const std::vector<RawArray> outputs = network.run(input.values.data(), input.shape);

    Inputs inputs;
    for (const std::filesystem::path& file : {model, options.input, options.data}) inputs.add(file);
    create_output_folder(options.out);
    std::vector<std::filesystem::path> files;
    for (size_t i = 0; i < outputs.size(); ++i)
        inputs.check(files.emplace_back(options.out / fmt::format("output{}.npy", i)), output_kinds::raw_output());
    for (size_t i = 0; i < outputs.size(); ++i) {
        const std::unique_ptr<OutputFile> file = inputs.create(files[i], output_kinds::raw_output());
        if (outputs[i].is_integer) {
            write_npy(*file, outputs[i].shape, outputs[i].integers);
        } else {
            write_npy(*file, outputs[i].shape, outputs[i].floats);
        }
        file->commit();
    }
    return files;
} catch (...) {
    rethrow_as_error();
}

}  // namespace dusknet
