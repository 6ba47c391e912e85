#include "train/project/start_weights.h"

#include "formats/data.h"
#include "layers/lowering.h"
#include "runtime/stored_parameters.h"
#include "train/project/restore_batch_norm.h"
#include "train/settings.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// The statistics are measured on samples such as training will draw.
void write_with_batch_norm(const BaseNetwork& base, const fs::path& folder, int threads, OutputFile& file) {
    const Model project(folder / ProjectFolder::cfg_name);
    const Dataset images = read_dataset(DataFile(folder / ProjectFolder::data_name).file("train"), project.classes());
    const Sampler sampler(images, read_training_settings(project.cfg()).augmentation, project.channels(), 0, 0,
                          project.preprocessing());
    ParameterStore store(lower_layers(base.cfg, project.size()).graph.parameters);
    restore_batch_norm(base.model->lower(project.size()), base.model->parameters(), sampler, threads, store);
    write_parameters(file, store.specs(), store, project.layer_count());
}

}  // namespace

StagedFolder::Entries start_entries(const BaseNetwork& base) {
    if (!base.weights) return {};
    if (base.names.empty()) return {ProjectFolder::start_weights_name};
    return {ProjectFolder::start_weights_name, ProjectFolder::start_names_name};
}

void write_start_weights(const BaseNetwork& base, const fs::path& folder, int threads) {
    if (!base.weights) return;
    if (!base.names.empty()) {
        OutputFile names(folder / ProjectFolder::start_names_name);
        for (const std::string& name : base.names) names.write(name + "\n");
        names.commit();
    }
    if (!base.model) {
        copy_output(*base.weights, folder / ProjectFolder::start_weights_name);
        return;
    }
    OutputFile file(folder / ProjectFolder::start_weights_name);
    if (base.restores_batch_norm) {
        write_with_batch_norm(base, folder, threads, file);
    } else {
        base.model->save_weights(file);
    }
    file.commit();
}

}  // namespace dusknet
