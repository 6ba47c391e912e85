#include <string>
#include <vector>

#include "core/error.h"
#include "darknet/c_api/interface.h"
#include "formats/data.h"
#include "formats/names.h"

namespace dusknet::darknet {

const char* path_from(const char* text) {
    if (text == nullptr) throw Error("a file's name is null");
    return text;
}

DARKNET_API metadata get_metadata(const char* data_file) {
    return guarded([&] {
        constexpr int default_classes = 2;
        const DataFile data(path_from(data_file));
        const int classes = data.count("classes").value_or(default_classes);
        const auto file = data.names_file();
        const std::vector<std::string> names = file ? read_names(*file, classes) : std::vector<std::string>();
        const metadata result{classes, allocate<char*>(classes)};
        for (int id = 0; id < classes; ++id) result.names[id] = c_string(file ? names[id] : std::to_string(id));
        return result;
    });
}

DARKNET_API void free_ptrs(void** pointers, int count) {
    for (int i = 0; pointers != nullptr && i < count; ++i) std::free(pointers[i]);
    std::free(pointers);
}

}  // namespace dusknet::darknet
