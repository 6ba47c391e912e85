#include "dataset/import/earlier_split.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "dataset/duplicates.h"
#include "dataset/label_sources.h"
#include "formats/text.h"

namespace dusknet {
namespace {

/// Pairs photos with records. Where several records fit, one of train comes first: a photo that was trained on must
/// not be measured on, while the reverse does little harm.
class Reunion {
public:
    Reunion(Collection& collection, std::vector<PhotoRecord> records, bool has_own_split)
        : collection_(collection),
          records_(std::move(records)),
          is_found_(records_.size()),
          has_own_split_(has_own_split) {
        std::ranges::stable_sort(records_, {}, &PhotoRecord::subset);
        for (size_t i = 0; i < records_.size(); ++i) {
            by_name_[plain_name(records_[i].source)].push_back(i);
            by_identity_[records_[i].identity].push_back(i);
        }
    }

    /// Among the records that have the photo's name, and no photo yet.
    void pair_by_name(const auto& fits) {
        for (Photo& photo : collection_.photos) {
            if (photo.keeps_side) continue;
            const std::vector<size_t>& namesakes = by_name_[plain_name(photo.file)];
            const auto record =
                std::ranges::find_if(namesakes, [&](size_t i) { return !is_found_[i] && fits(photo, records_[i]); });
            if (record != namesakes.end()) pair(photo, *record);
        }
    }

    /// A copy goes with its original, even if that is there too.
    void pair_by_bytes() {
        for (Photo& photo : collection_.photos) {
            const auto same = by_identity_.find(photo.identity);
            if (!photo.keeps_side && same != by_identity_.end()) pair(photo, same->second.front());
        }
    }

    /// For photos that were saved anew under other names.
    void pair_by_looks() {
        std::vector<Photo> looks;  // the records, and then the photos
        std::vector<size_t> places;
        const auto add = [&](uint64_t hash, size_t place) {
            looks.push_back({.hash = hash});
            places.push_back(place);
        };
        for (size_t i = 0; i < records_.size(); ++i) {
            if (!is_found_[i] && records_[i].identity != 0) add(records_[i].hash, i);
        }
        const size_t record_count = looks.size();
        for (size_t i = 0; i < collection_.photos.size(); ++i) {
            if (!collection_.photos[i].keeps_side) add(collection_.photos[i].hash, i);
        }
        for (const std::vector<size_t>& group : group_duplicates(looks, std::vector<std::string>(looks.size()))) {
            const auto photos = std::ranges::lower_bound(group, record_count);
            if (photos == group.begin()) continue;
            std::map<uint64_t, size_t> by_hash;
            for (auto record = group.begin(); record != photos; ++record) by_hash.emplace(looks[*record].hash, *record);
            for (auto photo = photos; photo != group.end(); ++photo) {
                const auto twin = by_hash.find(looks[*photo].hash);
                pair(collection_.photos[places[*photo]], places[twin != by_hash.end() ? twin->second : group.front()]);
            }
        }
    }

    KeptSides finish() && {
        KeptSides kept{std::ranges::count_if(collection_.photos, &Photo::keeps_side)};
        for (size_t i = 0; i < records_.size(); ++i) {
            if (!is_found_[i]) kept.absent.push_back(std::move(records_[i]));
        }
        return kept;
    }

private:
    void pair(Photo& photo, size_t record) {
        is_found_[record] = true;
        const Subset side = records_[record].subset;
        if (has_own_split_ && !photo.is_background && photo.subset != side) {
            collection_.warnings.add(
                {{photo.file.string()},
                 fmt::format("stays in {}, as in the earlier project, though its folder has it on the other side",
                             side == Subset::train ? "train" : "valid")});
        }
        photo.subset = side;
        photo.keeps_side = true;
    }

    Collection& collection_;
    std::vector<PhotoRecord> records_;
    std::vector<bool> is_found_;
    bool has_own_split_;
    std::map<std::string, std::vector<size_t>> by_name_;
    std::map<uint64_t, std::vector<size_t>> by_identity_;
};

/// A photo of which only the name is left may be here under another.
void guard_against_renamed(Collection& collection, std::span<const PhotoRecord> absent) {
    const int64_t lost = std::ranges::count_if(
        absent, [](const PhotoRecord& record) { return record.identity == 0 && record.subset == Subset::train; });
    if (lost == 0 || std::ranges::all_of(collection.photos, &Photo::keeps_side)) return;
    const bool has_valid = std::ranges::any_of(
        collection.photos, [](const Photo& photo) { return photo.keeps_side && photo.subset == Subset::valid; });
    for (Photo& photo : collection.photos) {
        if (has_valid && !std::exchange(photo.keeps_side, true)) photo.subset = Subset::train;
    }
    collection.warnings.add(
        {Location(),
         fmt::format("the earlier project trained on {} that can no longer be read or found by name, so {}",
                     counted(lost, "photo"),
                     has_valid ? "all the new photos go to train" : "valid may hold some of them"),
         "put its folder of photos back, so that they can be told from the new ones"});
}

}  // namespace

KeptSides keep_earlier_sides(Collection& collection, std::vector<PhotoRecord> earlier, bool has_own_split) {
    if (earlier.empty()) return {};
    Reunion reunion(collection, std::move(earlier), has_own_split);
    reunion.pair_by_name(
        [](const Photo& photo, const PhotoRecord& record) { return photo.identity == record.identity; });
    reunion.pair_by_bytes();
    reunion.pair_by_name(
        [](const Photo& photo, const PhotoRecord& record) { return look_alike(photo.hash, record.hash); });
    reunion.pair_by_looks();
    reunion.pair_by_name([](const Photo& /*photo*/, const PhotoRecord& /*record*/) { return true; });
    KeptSides kept = std::move(reunion).finish();
    if (!has_own_split) guard_against_renamed(collection, kept.absent);
    std::erase_if(kept.absent, [](const PhotoRecord& record) { return record.identity == 0; });
    return kept;
}

}  // namespace dusknet
