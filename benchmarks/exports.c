/* Times the C library for exports.py, as exports.js times the module: timed WIDTH HEIGHT FRAMES
 * Each line of the output has a call's number, a frame's, and microseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "lbf.h"

enum { MOST = 128, PASSES = 5, SEARCHED = 5 };

static void *read_file(const char *path, int32_t *size) {
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    *size = ftell(file);
    rewind(file);
    void *data = aligned_alloc(64, (*size + 63) / 64 * 64);
    return fread(data, *size, 1, file) ? data : NULL;
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int count, char **arguments) {
    int32_t width = atoi(arguments[1]), height = atoi(arguments[2]), frames = atoi(arguments[3]);
    int32_t size, frame_size = 4 * width * height;
    const uint8_t *pixels = read_file("frames", &size);
    const float *boxes = read_file("boxes", &size);
    const void *data = read_file("c/model.bin", &size);
    lbf_model model;
    lbf_open(&model, data, size, LBF_LANDMARKS);
    size = lbf_scratch_size(&model, width, height, MOST);
    void *scratch = malloc(size);
    lbf_shape *shapes = malloc(MOST * sizeof(lbf_shape));
    lbf_tracker *tracker = malloc(lbf_tracker_size(&model, MOST));
    double times[PASSES][frames];
    lbf_tracker_start(&model, tracker, lbf_tracker_size(&model, MOST), NULL, MOST);

    for (int call = 0; call < 3; call++) {
        for (int pass = 0; pass < PASSES; pass++) {
            lbf_tracker_reset(&model, tracker);
            for (int n = 0; n < (call == 1 ? SEARCHED : frames); n++) {
                lbf_image frame = {pixels + n * frame_size, frame_size, width, height, 0, LBF_RGBA};
                double start = microseconds(), time = n / 25.0;
                int result =
                    call == 0   ? lbf_align(&model, &frame, boxes + 4 * n, scratch, size, shapes)
                    : call == 1 ? lbf_find(&model, &frame, NULL, scratch, size, shapes, MOST)
                                : lbf_track(&model, tracker, &frame, time, scratch, size, shapes, MOST);
                times[pass][n] = microseconds() - start;
                if (result < 0) return 1;
            }
        }
        for (int pass = 0; pass < PASSES; pass++)
            for (int n = 0; n < (call == 1 ? SEARCHED : frames); n++)
                printf("%d %d %f\n", call, n, times[pass][n]);
    }
}
