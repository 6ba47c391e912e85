#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <vector>

#include "core/box.h"

namespace dusknet {

/// Finds the boxes that overlap a given one, without looking at those that are far from it or of quite another size.
/// Boxes go on shelves by their area, and on each shelf into the cells of a grid by their centre.
class BoxIndex {
public:
    /// Takes the `box` of each item, and forgets the earlier ones.
    template <class Item>
    void assign(std::span<const Item> items) {
        boxes_.resize(items.size());
        std::ranges::transform(items, boxes_.begin(), &Item::box);
        arrange();
    }

    /// Visits, in no particular order, the place of each item whose IoU with `box` is above `least_iou`, and of some
    /// that fall just short of it.
    template <class Visit>
    void for_each_overlapping(const Box& box, float least_iou, const Visit& visit) const {
        constexpr float for_rounding = 0.99F;
        const float least = std::max(least_iou * for_rounding, 0.0F);
        const Entry query(box);
        for (const Shelf& shelf : std::span(shelves_).first(used_shelves_)) {
            if (shelf.most_area < least * query.area || query.area < least * shelf.least_area) continue;
            const Box region = shelf.centres_near(box, least);
            const int left = shelf.column_of(region.left());
            const int right = shelf.column_of(region.right());
            for (int row = shelf.row_of(region.top()), last = shelf.row_of(region.bottom()); row <= last; ++row) {
                const int* const starts = &starts_[shelf.first_cell + row * shelf.side];
                for (int i = starts[left], end = starts[right + 1]; i < end; ++i) {
                    if (entries_[i].overlaps(query, least)) visit(entries_[i].place);
                }
            }
        }
    }

private:
    struct Entry {
        float left, top, right, bottom, area;
        int place;

        explicit Entry(const Box& box = {}, int item = 0)
            : left(box.left()),
              top(box.top()),
              right(box.right()),
              bottom(box.bottom()),
              area(box.area()),
              place(item) {}

        /// Without a branch or a division.
        bool overlaps(const Entry& other, float least_iou) const {
            const float width = std::min(right, other.right) - std::max(left, other.left);
            const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
            const float shared = width * height;
            return std::min(std::min(width, height), shared - least_iou * (area + other.area - shared)) > 0;
        }
    };

    /// Where a grid begins, and how many cells there are to a unit.
    struct Axis {
        float origin = 0;
        float density = 0;
    };

    struct Shelf {
        int count = 0;
        float least_area = std::numeric_limits<float>::infinity();
        float most_area = 0;
        float widest = 0;
        float tallest = 0;
        int first_cell = 0;
        int side = 1;  // of the grid
        Axis x;
        Axis y;

        int line_at(Axis axis, float position) const {
            const float cells = (position - axis.origin) * axis.density;
            return static_cast<int>(std::min(std::max(0.0F, cells), static_cast<float>(side - 1)));
        }
        int column_of(float position) const { return line_at(x, position); }
        int row_of(float position) const { return line_at(y, position); }

        /// If two boxes have an IoU above t, they meet, and each one's centre lies in the other enlarged (1 - t) / t
        /// times.
        Box centres_near(const Box& box, float least_iou) const {
            const float reach = (1 - least_iou) / std::max(least_iou, 1e-9F);
            return {box.x, box.y, std::min(box.width * reach, box.width + widest),
                    std::min(box.height * reach, box.height + tallest)};
        }
    };

    void arrange();

    std::vector<Box> boxes_;
    std::array<Shelf, 8> shelves_;
    int used_shelves_ = 0;
    std::vector<int> cells_;   // by box
    std::vector<int> starts_;  // by cell, among the entries
    std::vector<Entry> entries_;
};

}  // namespace dusknet
