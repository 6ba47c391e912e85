#include "photos.h"

#include "camera.h"
#include "dataset/dataset.h"
#include "image/codecs/decode.h"
#include "resample.h"

namespace dusknet::scenes {
namespace {

constexpr float max_photo_side = 1024;
constexpr float min_cut_out_height = 20;

Image within_size_limit(Image image) {
    const auto [columns, rows] = image.size();
    const float factor = std::max(columns, rows) / max_photo_side;
    if (factor <= 1) return image;
    Canvas canvas({static_cast<int>(std::ceil(columns / factor)), static_cast<int>(std::ceil(rows / factor))});
    cover_with(canvas, image, frame_of(image));
    Dice unused(0);
    return Camera{}.photograph(canvas, unused);
}

Scene load_photo(const Dataset& dataset, size_t index) {
    Scene photo{within_size_limit(load_image(dataset.images[index]))};
    const Bounds frame = frame_of(photo.image);
    for (const Label& label : dataset.labels(index)) {
        const Pose pose = Pose::turned({label.x * frame.right, label.y * frame.bottom},
                                       {label.width * frame.right / 2, label.height * frame.bottom / 2}, 0);
        photo.objects.push_back({label.class_id, bounds_of(pose.to_picture(rectangle({-1, -1, 1, 1}))).within(frame)});
    }
    return photo;
}

int objects_in(const Scene& photo, const Bounds& area) {
    return static_cast<int>(
        std::ranges::count_if(photo.objects, [&](const Object& object) { return object.bounds.meets(area); }));
}

Bounds any_part(const Bounds& frame, float share, Dice& dice) {
    const Point size{frame.right * std::min(share * dice.scale(0.85F, 1.18F), 1.0F), frame.bottom * share};
    const Point corner = dice.point_in({0, 0, frame.right - size.x, frame.bottom - size.y});
    return {corner.x, corner.y, corner.x + size.x, corner.y + size.y};
}

/// No object is cut so much that it is unclear whether it should be labelled.
Bounds choose_crop(const Scene& photo, Dice& dice) {
    const bool wants_objects = dice.chance(0.4F);
    for (int attempt = 0; attempt < 30; ++attempt) {
        const Bounds crop = any_part(frame_of(photo.image), dice.uniform(0.35F, 1), dice);
        const auto is_cut = [&](const Object& object) {
            return object.bounds.meets(crop) && object.bounds.within(crop).area() < 0.75F * object.bounds.area();
        };
        const bool as_wanted = attempt >= 20 || wants_objects == (objects_in(photo, crop) > 0);
        if (as_wanted && std::ranges::none_of(photo.objects, is_cut)) return crop;
    }
    return frame_of(photo.image);
}

/// 1 on the outline that a sign of this class has in its box.
float reach_of(Point point, SignClass sign_class) {
    if (sign_class == speed_limit) return std::sqrt(point.x * point.x + point.y * point.y);
    const float square = std::max(std::abs(point.x), std::abs(point.y));
    return sign_class == stop ? std::max(square, (std::abs(point.x) + std::abs(point.y)) * 0.707F) : square;
}

}  // namespace

void CutOut::paste(Canvas& canvas, const Pose& pose, const Light& light) const {
    constexpr float faded_at = 1.08F;
    constexpr float fade_width = 0.12F;
    const Pose source = Pose::filling(bounds);
    const float shrinkage = source.down.y / pose.down.y;
    canvas.shade(pose.to_picture(rectangle(Bounds{}.grown(faded_at))), [&](int x, int y) {
        const Point point = pose.to_plane({x + 0.5F, y + 0.5F});
        return Ink{light.on(sample(*photo, source.to_picture(point), shrinkage)),
                   std::clamp((faded_at - reach_of(point, sign_class)) / fade_width, 0.0F, 1.0F)};
    });
}

Photos::Photos(const std::filesystem::path& list, ThreadPool& thread_pool) {
    const Dataset dataset = read_dataset(list, sign_classes);
    std::vector<std::optional<Scene>> loaded(dataset.images.size());
    thread_pool.for_each(static_cast<int>(loaded.size()),
                         [&](int i, int /*worker*/) { loaded[i] = load_photo(dataset, i); });
    for (std::optional<Scene>& photo : loaded) photos_.push_back(std::move(photo).value());

    for (const Scene& photo : photos_) {
        for (const auto& [class_id, bounds] : photo.objects) {
            const bool whole = bounds.grown(2).within(frame_of(photo.image)).area() >= bounds.grown(2).area();
            if (!whole || bounds.height() < min_cut_out_height || objects_in(photo, bounds.grown(-2)) != 1) continue;
            cut_outs_[class_id].push_back({&photo.image, bounds, static_cast<SignClass>(class_id)});
        }
    }
}

std::vector<Object> Photos::draw_crop(Canvas& canvas, Dice& dice) const {
    const Scene& photo = dice.among(photos_);
    const Bounds crop = choose_crop(photo, dice);
    const bool mirrored = objects_in(photo, crop) == 0 && dice.chance(0.5F);
    cover_with(canvas, photo.image, mirrored ? Bounds{crop.right, crop.top, crop.left, crop.bottom} : crop);

    std::vector<Object> objects;
    for (const auto& [class_id, bounds] : photo.objects) {
        if (!bounds.meets(crop)) continue;
        Path corners = rectangle(bounds.within(crop));
        for (Point& corner : corners) corner = Pose::filling(crop).to_plane(corner);
        objects.push_back({class_id, bounds_of(Pose::filling(canvas.bounds()).to_picture(corners))});
    }
    return objects;
}

std::optional<CutOut> Photos::blank_patch(Dice& dice) const {
    const Scene& photo = dice.among(photos_);
    const Bounds patch = any_part(frame_of(photo.image), dice.scale(0.08F, 0.3F), dice);
    if (objects_in(photo, patch) > 0) return std::nullopt;
    return CutOut{&photo.image, patch, dice.one_of({speed_limit, traffic_light})};
}

}  // namespace dusknet::scenes
