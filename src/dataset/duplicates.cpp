#include "dataset/duplicates.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/disjoint_sets.h"

namespace dusknet {
namespace {

constexpr int thumbnail_side = 32;
constexpr int frequencies = 8;

constexpr int duplicate_bits = 6;
constexpr int next_frame_bits = 14;  // files that follow each other are likely to be frames of one film

using Row = std::array<float, thumbnail_side>;

/// The pixels that one of the thumbnail's covers along an axis: at least one.
std::pair<int, int> cell(int index, int64_t extent) {
    const int64_t first = index * extent / thumbnail_side;
    return {first, std::max(first + 1, (index + 1) * extent / thumbnail_side)};
}

std::array<Row, thumbnail_side> thumbnail_of(const Image& grey) {
    std::array<Row, thumbnail_side> thumbnail{};
    for (int row = 0; row < thumbnail_side; ++row) {
        const auto [top, bottom] = cell(row, grey.size().height);
        for (int column = 0; column < thumbnail_side; ++column) {
            const auto [left, right] = cell(column, grey.size().width);
            uint32_t sum = 0;
            for (int y = top; y < bottom; ++y) sum = std::accumulate(grey.pixel(y, left), grey.pixel(y, right), sum);
            thumbnail[row][column] = static_cast<float>(sum) / static_cast<float>((bottom - top) * (right - left));
        }
    }
    return thumbnail;
}

/// One coefficient of the discrete cosine transform.
float amplitude(const Row& samples, int frequency) {
    static const auto waves = [] {
        std::array<Row, frequencies> table{};
        for (int wave = 0; wave < frequencies; ++wave) {
            for (int i = 0; i < thumbnail_side; ++i) {
                table[wave][i] = static_cast<float>(std::cos(std::numbers::pi * wave * (i + 0.5) / thumbnail_side));
            }
        }
        return table;
    }();
    return std::inner_product(samples.begin(), samples.end(), waves[frequency].begin(), 0.0F);
}

/// Two hashes that differ in n bits agree in one of any n + 1 pieces, so only those that share a piece are compared.
void join_close_hashes(const std::map<uint64_t, size_t>& photo_by_hash, DisjointSets& sets) {
    constexpr int piece_bits = 64 / (duplicate_bits + 1);
    for (int piece = 0; piece <= duplicate_bits; ++piece) {
        std::vector<std::vector<std::pair<uint64_t, size_t>>> buckets(1 << piece_bits);
        for (const auto& [hash, photo] : photo_by_hash) {
            auto& bucket = buckets[(hash >> (piece * piece_bits)) % buckets.size()];
            for (const auto& [other_hash, other] : bucket) {
                if (look_alike(hash, other_hash)) sets.join(photo, other);
            }
            bucket.emplace_back(hash, photo);
        }
    }
}

/// Roboflow calls the copies of cat.jpg cat_jpg.rf.HASH.jpg.
bool are_copies(const Photo& a, const Photo& b) {
    const std::filesystem::path original = a.file.stem().stem();
    return original.extension() == ".rf" && original == b.file.stem().stem();
}

}  // namespace

bool look_alike(uint64_t a, uint64_t b) { return std::popcount(a ^ b) <= duplicate_bits; }

uint64_t perceptual_hash(const Image& grey) {
    const std::array<Row, thumbnail_side> thumbnail = thumbnail_of(grey);
    std::vector<float> spectrum;
    for (int across = 0; across < frequencies; ++across) {
        Row column{};
        std::ranges::transform(thumbnail, column.begin(), [&](const Row& row) { return amplitude(row, across); });
        for (int down = 0; down < frequencies; ++down) spectrum.push_back(amplitude(column, down));
    }
    std::vector<float> sorted = spectrum;
    std::ranges::sort(sorted);
    uint64_t hash = 0;
    for (const float value : spectrum) hash = hash << 1 | (value >= sorted[sorted.size() / 2] ? 1 : 0);
    return hash;
}

std::vector<std::vector<size_t>> group_duplicates(std::span<const Photo> photos, std::span<const std::string> clips) {
    DisjointSets sets(photos.size());
    std::map<uint64_t, size_t> photo_by_hash;
    std::map<std::string_view, size_t> photo_by_clip;
    for (size_t i = 0; i < photos.size(); ++i) {
        if (!clips[i].empty()) sets.join(i, photo_by_clip.emplace(clips[i], i).first->second);
        sets.join(i, photo_by_hash.emplace(photos[i].hash, i).first->second);
        if (i == 0) continue;
        const bool looks_like_last = std::popcount(photos[i].hash ^ photos[i - 1].hash) <= next_frame_bits;
        if (looks_like_last || are_copies(photos[i], photos[i - 1])) sets.join(i, i - 1);
    }
    join_close_hashes(photo_by_hash, sets);

    std::vector<std::vector<size_t>> groups(photos.size());
    for (size_t i = 0; i < photos.size(); ++i) groups[sets.find(i)].push_back(i);
    std::erase_if(groups, [](const std::vector<size_t>& group) { return group.empty(); });
    return groups;
}

}  // namespace dusknet
