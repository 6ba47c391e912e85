#include <darknet.h>
#include <stdio.h>

int main(int argc, char** argv) {
    network* net = argc == 4 ? load_network(argv[1], argv[2], 0) : NULL; /* CFG WEIGHTS IMAGE */
    if (!net) return 1;
    image picture = load_image_color(argv[3], 0, 0);
    network_predict_image(net, picture);
    int count = 0;
    detection* found = get_network_boxes(net, picture.w, picture.h, 0.25f, 0, NULL, 0, &count, 0);
    if (count > 0) do_nms_sort(found, count, found[0].classes, 0.45f);
    for (detection* each = found; each < found + count; ++each) {
        if (each->best_class_idx >= 0) printf("class %d at %.0f, %.0f\n", each->best_class_idx, each->bbox.x, each->bbox.y);
    }
    free_detections(found, count);
    free_image(picture);
    free_network_ptr(net);
}
