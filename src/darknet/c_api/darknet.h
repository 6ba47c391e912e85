#pragma once

/* Darknet's C interface, as libdarknet.so has it. Names and layouts are those of AlexeyAB's, on which wrappers depend.
 * A function that fails prints why to stderr, and returns null or zeros. Give each thread its own network. */

#ifdef __cplusplus
extern "C" {
#else
typedef struct network network;
typedef struct image image;
typedef struct box box;
typedef struct detection detection;
typedef struct det_num_pair det_num_pair;
typedef struct metadata metadata;
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

struct network;

/* Planar, with values from 0 to 1. */
struct image {
    int w, h, c;
    float* data;
};

/* A centre and a size. */
struct box {
    float x, y, w, h;
};

/* One box. The fields without a comment are always zero. */
struct detection {
    box bbox;           /* it may reach outside the image */
    int classes;        /* the length of `prob` */
    int best_class_idx; /* -1 if every score is 0 */
    float* prob;        /* each class's score, or 0 if the threshold or NMS has removed it */
    float* mask;
    float objectness; /* how likely it is to hold any object */
    int sort_class;
    float* uc;
    int points;
    float* embeddings;
    int embedding_size;
    float sim;
    int track_id;
};

typedef enum { DEFAULT_NMS, GREEDY_NMS, DIOU_NMS, CORNERS_NMS } NMS_KIND;

struct det_num_pair {
    int num;
    detection* dets;
};

/* Free the names with `free_ptrs`. */
struct metadata {
    int classes;
    char** names;
};

/* Without `weights`, the parameters are random. `clear` and `batch` make no difference. */
network* load_network(const char* cfg, const char* weights, int clear);
network* load_network_custom(const char* cfg, const char* weights, int clear, int batch);
void free_network_ptr(network* net);
int network_width(network* net);
int network_height(network* net);

/* These return the last output, which the network owns. `input` is planar, at the network's size. */
float* network_predict_ptr(network* net, float* input);
float* network_predict_image(network* net, image input);
float* network_predict_image_letterbox(network* net, image input);

/* The boxes of the last prediction, before NMS, for an image of `width` by `height`. `hierarchy` and `map` are ignored.
 */
detection* get_network_boxes(network* net, int width, int height, float threshold, float hierarchy, int* map,
                             int relative, int* count, int letterboxed);
detection* make_network_boxes(network* net, float threshold, int* count);
void free_detections(detection* candidates, int count);

/* `images` has the network's size, and its data holds the whole batch. */
det_num_pair* network_predict_batch(network* net, image images, int batch, int width, int height, float threshold,
                                    float hierarchy, int* map, int relative, int letterboxed);
void free_batch_detections(det_num_pair* results, int batch);

/* These zero the scores of the boxes that lose: within each class, or by objectness. */
void do_nms_sort(detection* candidates, int count, int classes, float max_overlap);
void diounms_sort(detection* candidates, int count, int classes, float max_overlap, NMS_KIND kind, float beta);
void do_nms_obj(detection* candidates, int count, int classes, float max_overlap);

/* One frame of result.json, with the scores above 0.005. `file` may be null. Free the text with `free`. */
char* detection_to_json(detection* candidates, int count, int classes, char** names, long long frame_id,
                        const char* file);

/* Each of these returns a new image. With a side of 0, a file keeps its size. */
image make_image(int width, int height, int channels);
image load_image_color(const char* file, int width, int height);
image resize_image(image picture, int width, int height);
image letterbox_image(image picture, int width, int height);
void free_image(image picture);

/* `bytes` are rows of pixels with no gaps. */
void copy_image_from_bytes(image picture, const void* bytes);
/* Swaps red and blue. */
void rgbgr_image(image picture);

metadata get_metadata(const char* data_file);
void free_ptrs(void** pointers, int count);

/* These do nothing. */
void set_batch_network(network* net, int batch);
void cuda_set_device(int device);
void init_cpu(void);
void reset_rnn(network* net);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif
