#include "dataset/split.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/random.h"
#include "dataset/clips.h"
#include "dataset/duplicates.h"

namespace dusknet {
namespace {

constexpr double valid_share = 0.2;
constexpr double largest_valid_share = 0.35;  // for a class that shares its photos with the one being filled

using Members = std::vector<size_t>;

struct Group {
    Members members;
    std::map<size_t, double> photos_by_class;  // those that show nothing count as one more class
    bool in_valid = false;
    bool is_settled = false;
};

constexpr size_t run_count = 10;

void add_runs(const Members& frames, std::vector<Members>& groups) {
    for (size_t run = 0; run < run_count; ++run) {
        Members members(frames.begin() + run * frames.size() / run_count,
                        frames.begin() + (run + 1) * frames.size() / run_count);
        if (!members.empty()) groups.push_back(std::move(members));
    }
}

/// A fixed camera makes all frames alike, and so one group. That is cut into its clips, or else into runs of
/// consecutive frames. Returns whether there was such a group.
bool cut_up_dominant_group(std::vector<Members>& groups, std::span<const std::string> clips) {
    const auto largest = std::ranges::max_element(groups, {}, &Members::size);
    if (largest->size() * run_count <= clips.size() * (run_count - 1) || largest->size() < 2) return false;
    std::map<std::string_view, Members> by_clip;
    for (const size_t photo : *largest) by_clip[clips[photo]].push_back(photo);
    std::set<std::string_view> all_clips(clips.begin(), clips.end());
    all_clips.erase("");
    const bool keep_clips = all_clips.size() > 1;
    if (keep_clips && by_clip.size() == 1 && !by_clip.contains("")) return false;
    groups.erase(largest);
    for (auto& [clip, frames] : by_clip) {
        if (keep_clips && !clip.empty()) {
            groups.push_back(std::move(frames));
        } else {
            add_runs(frames, groups);
        }
    }
    return true;
}

/// Puts a photo that keeps its side at the front of its group, which then has that side. If there are some on both
/// sides, those of valid become a group of their own.
void settle_groups(const Collection& collection, std::vector<Members>& groups) {
    const auto keeps = [&](Subset side) {
        return [&, side](size_t photo) {
            return collection.photos[photo].keeps_side && collection.photos[photo].subset == side;
        };
    };
    for (size_t i = 0, count = groups.size(); i < count; ++i) {
        Members& members = groups[i];
        const auto rest = std::stable_partition(members.begin(), members.end(), keeps(Subset::valid));
        if (std::stable_partition(rest, members.end(), keeps(Subset::train)) == rest || rest == members.begin())
            continue;
        Members in_valid(members.begin(), rest);
        members.erase(members.begin(), rest);
        groups.push_back(std::move(in_valid));
    }
}

class Splitter {
public:
    Splitter(const Collection& collection, std::vector<Members> groups)
        : total_(collection.names.size() + 1), valid_(total_.size()), groups_by_class_(total_.size()) {
        groups_.reserve(groups.size());
        for (Members& members : groups) {
            Group& group = groups_.emplace_back(Group{std::move(members)});
            const Photo& first = collection.photos[group.members.front()];
            group.is_settled = first.keeps_side;
            for (const size_t photo : group.members) {
                std::set<size_t> shown;
                for (const Outline& outline : collection.photos[photo].outlines) shown.insert(outline.class_id);
                if (shown.empty()) shown.insert(background());
                for (const size_t id : shown) ++group.photos_by_class[id];
            }
            for (const auto& [id, photos] : group.photos_by_class) {
                total_[id] += photos;
                if (!group.is_settled) groups_by_class_[id].push_back(&group);
            }
            if (group.is_settled && first.subset == Subset::valid) move(group);
        }
    }

    /// Rare classes choose first, since common ones come along with them.
    const std::vector<Group>& split() {
        std::vector<size_t> classes(total_.size());
        std::iota(classes.begin(), classes.end(), 0);
        std::ranges::stable_sort(classes, {}, [&](size_t id) { return total_[id]; });
        for (const size_t id : classes) {
            if (id != background() && valid_[id] == 0) move_one(id);
        }
        if (std::all_of(valid_.begin(), valid_.end() - 1, [](double photos) { return photos == 0; })) move_cheapest();
        for (const size_t id : classes) fill_share(id);
        return groups_;
    }

private:
    size_t background() const { return total_.size() - 1; }

    /// The largest share of any class that valid would have with this group.
    double share_with(const Group& group) const {
        double share = 0;
        for (const auto& [id, photos] : group.photos_by_class) {
            if (id != background()) share = std::max(share, (valid_[id] + photos) / total_[id]);
        }
        return share;
    }

    /// Gives valid a group that shows this class, unless that would leave train without some class.
    void move_one(size_t id) {
        const auto cost = [&](const Group* group) { return std::max(share_with(*group), valid_share); };
        const auto best = std::ranges::min_element(groups_by_class_[id], {}, cost);
        if (best != groups_by_class_[id].end() && cost(*best) < 1) move(**best);
    }

    /// Where each group has a class of its own, valid takes the one that costs train the fewest photos of such classes.
    void move_cheapest() {
        Group* cheapest = nullptr;
        double least_loss = 0;
        for (Group& group : groups_) {
            double loss = 0;
            bool is_measurable = false;
            for (const auto& [id, photos] : group.photos_by_class) {
                if (id == background()) continue;
                if (photos == total_[id]) loss += photos;
                is_measurable = is_measurable || photos < total_[id];
            }
            if (group.is_settled || !is_measurable || (cheapest != nullptr && loss >= least_loss)) continue;
            cheapest = &group;
            least_loss = loss;
        }
        if (cheapest != nullptr) move(*cheapest);
    }

    /// Moves groups to valid while that brings the class nearer to its share.
    void fill_share(size_t id) {
        for (Group* group : groups_by_class_[id]) {
            const bool comes_nearer = valid_[id] + group->photos_by_class[id] / 2 < valid_share * total_[id];
            if (!group->in_valid && comes_nearer && share_with(*group) <= largest_valid_share) move(*group);
        }
    }

    void move(Group& group) {
        group.in_valid = true;
        for (const auto& [id, photos] : group.photos_by_class) valid_[id] += photos;
    }

    std::vector<double> total_;  // photos, by class
    std::vector<double> valid_;
    std::vector<Group> groups_;
    std::vector<std::vector<Group*>> groups_by_class_;
};

/// Returns whether valid got any box.
bool split_groups(Collection& collection, std::vector<Members> groups, uint64_t seed) {
    settle_groups(collection, groups);
    Random random(seed);
    for (int i = 1; i < std::ssize(groups); ++i) std::swap(groups[i], groups[random.between(0, i)]);

    Splitter splitter(collection, std::move(groups));
    for (const Group& group : splitter.split()) {
        for (const size_t photo : group.members) {
            collection.photos[photo].subset = group.in_valid ? Subset::valid : Subset::train;
        }
    }
    return std::ranges::any_of(collection.boxes_per_class(Subset::valid), [](int64_t boxes) { return boxes > 0; });
}

}  // namespace

std::string make_split(Collection& collection, uint64_t seed) {
    const std::vector<std::string> clips = find_clips(collection.photos);
    std::vector<Members> groups = group_duplicates(collection.photos, clips);
    const char* likeness =
        cut_up_dominant_group(groups, clips) ? "nearly all the images look alike or are of one clip" : nullptr;
    if (!split_groups(collection, groups, seed)) {
        std::vector<Members> runs;
        for (const Members& group : groups) add_runs(group, runs);
        if (split_groups(collection, runs, seed)) likeness = "no class is in more than one scene or clip";
    }
    if (collection.count(Subset::valid) == 0) {
        throw Error("no class is labelled in two different images, so none can be set aside to measure the model",
                    "label more images");
    }
    if (likeness == nullptr) {
        const bool has_clips = std::ranges::any_of(clips, [](const std::string& clip) { return !clip.empty(); });
        return fmt::format("made with seed {}, keeping near-duplicates {}together", seed,
                           has_clips ? "and each clip's frames " : "");
    }
    collection.warnings.add({Location(),
                             fmt::format("{}, so valid resembles train and mAP will flatter the model", likeness),
                             "add images of other scenes"});
    return fmt::format("made with seed {}, with similar images on both sides", seed);
}

void split_backgrounds(Collection& collection, uint64_t seed) {
    for (Photo& photo : collection.photos) photo.keeps_side |= !photo.is_background;
    if (std::ranges::all_of(collection.photos, &Photo::keeps_side)) return;
    split_groups(collection, group_duplicates(collection.photos, find_clips(collection.photos)), seed);
}

}  // namespace dusknet
