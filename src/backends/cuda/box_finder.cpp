#include "backends/cuda/box_finder.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace dusknet::cuda {

DeviceBoxFinder::DeviceBoxFinder(const DeviceProgram& program, std::byte* arena, Stream& stream)
    : program_(program),
      arena_(arena),
      stream_(stream),
      count_(program.device->allocate(sizeof(int))),
      list_(program.device->allocate(capacity_ * sizeof(Detection))) {}

std::vector<Detection> DeviceBoxFinder::find(int slot, float threshold, Scoring scoring) {
    std::vector<Detection> found =
        decode(slot, threshold, scoring == Scoring::by_class ? Offered::each_class : Offered::objectness);
    std::ranges::sort(found, {}, [](const Detection& d) { return std::pair(d.box_id, d.class_id); });
    return found;
}

std::optional<Detection> DeviceBoxFinder::find_best(int slot) {
    const std::vector<Detection> found = decode(slot, -std::numeric_limits<float>::infinity(), Offered::best_class);
    return found.empty() ? std::nullopt : std::optional(*std::ranges::min_element(found, ranks_before));
}

std::vector<Detection> DeviceBoxFinder::decode(int slot, float threshold, Offered offered) {
    const int count = count_into_list(slot, threshold, offered);
    if (count > capacity_) {
        list_ = program_.device->allocate(count * sizeof(Detection));
        capacity_ = count;
        return decode(slot, threshold, offered);
    }
    std::vector<Detection> found(count);
    if (count == 0) return found;
    stream_.copy(found.data(), list_.get(), count * sizeof(Detection));
    stream_.wait();
    return found;
}

int DeviceBoxFinder::count_into_list(int slot, float threshold, Offered offered) {
    const DetectionList list{reinterpret_cast<Detection*>(list_.get()), reinterpret_cast<int*>(count_.get()),
                             capacity_};
    stream_.clear(count_.get(), sizeof(int));
    int box_id = 0;
    for (size_t index = 0; index < program_.graph.heads.size(); ++index) {
        const Head& head = program_.graph.heads[index];
        const DeviceView in = program_.arena.view(head.input, arena_).image(slot);
        const DecodeBoxes kernel{.in = in,
                                 .head = &head,
                                 .anchors = head.anchors.empty() ? nullptr : program_.anchors[index],
                                 .first_box_id = box_id,
                                 .threshold = threshold,
                                 .offered = offered,
                                 .found = list};
        stream_.launch(kernel);
        box_id += static_cast<int>(kernel.threads());
    }
    int count = 0;
    stream_.copy(&count, count_.get(), sizeof(int));
    stream_.wait();
    return count;
}

}  // namespace dusknet::cuda
