/* Makes the calls of exported.python_results: results MODEL CLIP WIDTH HEIGHT FRAMES THREADS
 *
 * Each thread has another format or stride, and all share the model. All must agree. Buffers have
 * just the size that is asked for, and threads have small stacks.
 */
#include "guarded.h"

#include <math.h>
#include <pthread.h>

enum { MOST = 8, MOST_THREADS = 8, NUMBERS = sizeof(lbf_shape) / 4, STACK = 128 << 10 };

static lbf_model model;
static const uint8_t *clip;
static int width, height, frames;

typedef struct {
    int number;
    float *results;
    size_t count;
} task;

static lbf_image frame_for(int thread, int n) {
    int format = LBF_RGB + thread % 4, across = format <= LBF_BGR ? 3 : 4;
    int backwards = format == LBF_BGR || format == LBF_BGRA, gap = thread > 1 ? 13 : 0;
    int stride = width * across + gap, size = stride * height - gap;
    uint8_t *pixels = guarded(size, (thread + n) % 2);
    const uint8_t *source = clip + (size_t)n * width * height * 3;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int c = 0; c < 3; c++)
                pixels[y * stride + x * across + (backwards ? 2 - c : c)] = *source++;
    make_read_only(pixels, size);
    return (lbf_image){pixels, size, width, height, gap ? stride : 0, format};
}

static void note(task *own, int32_t count, const lbf_shape *shapes) {
    EXPECT(count < 0 ? count : 0, 0);
    own->results[own->count++] = count;
    for (int n = 0; n < count; n++, own->count += NUMBERS) {
        float *row = memcpy(own->results + own->count, &shapes[n], sizeof(lbf_shape));
        row[1] = shapes[n].id, row[2] = shapes[n].mirrored;
    }
}

static void *work(void *given) {
    task *own = given;
    int at_end = own->number % 2 == 0;
    own->results = calloc(2 * frames + 4, 4 + MOST * sizeof(lbf_shape));
    lbf_shape *shapes = guarded(MOST * sizeof(lbf_shape), at_end);
    lbf_image first = frame_for(own->number, 0);

    int32_t size = lbf_scratch_size(&model, 0, 0, 1);
    float box[] = {175, 70, 275, 175};
    EXPECT(lbf_align(&model, &first, box, guarded(size, at_end), size, shapes + MOST - 1), LBF_OK);
    note(own, 1, shapes + MOST - 1);

    size = lbf_scratch_size(&model, width, height, MOST);
    void *scratch = (char *)guarded(size + !at_end, at_end) + !at_end;
    lbf_options largest = {.limit = 1};
    lbf_options picky = {.min_size = 70, .max_size = 300, .min_score = 0.5, .any_rotation = 1};
    const lbf_options *searches[] = {NULL, &largest, &picky};
    for (int i = 0; i < 3; i++)
        note(own, lbf_find(&model, &first, searches[i], scratch, size, shapes, MOST), shapes);

    lbf_options ways[] = {{.fps = 29.97},
                          {.unsmoothed = 1, .thorough = 1, .min_size = 70, .min_score = 0.5}};
    for (int way = 0; way < 2; way++) {
        int32_t bytes = lbf_tracker_size(&model, MOST);
        lbf_tracker *tracker = guarded(bytes, at_end);
        EXPECT(lbf_tracker_start(&model, tracker, bytes, &ways[way], MOST), LBF_OK);
        for (int n = 0; n < frames; n++) {
            lbf_image frame = frame_for(own->number, n);
            if (way && n == frames / 2) EXPECT(lbf_tracker_reset(&model, tracker), LBF_OK);
            memset(scratch, 37 * n, size);
            double time = way ? n / 10.0 : NAN;
            note(own, lbf_track(&model, tracker, &frame, time, scratch, size, shapes, MOST), shapes);
        }
    }
    return NULL;
}

int main(int count, char **arguments) {
    EXPECT(count, 7);
    int32_t size;
    clip = read_file(arguments[2], &size, 1);
    uint8_t *data = read_file(arguments[1], &size, 1);
    make_read_only(data, size);
    EXPECT(lbf_open(&model, data, size, LBF_LANDMARKS), LBF_OK);
    width = atoi(arguments[3]), height = atoi(arguments[4]), frames = atoi(arguments[5]);

    int threads = atoi(arguments[6]);
    pthread_t running[MOST_THREADS];
    task tasks[MOST_THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    EXPECT(pthread_attr_setstacksize(&small, STACK), 0);
    for (int i = 0; i < threads; i++) {
        tasks[i] = (task){i, NULL, 0};
        EXPECT(pthread_create(&running[i], &small, work, &tasks[i]), 0);
    }
    for (int i = 0; i < threads; i++) {
        pthread_join(running[i], NULL);
        EXPECT(tasks[i].count, (long)tasks[0].count);
        EXPECT(memcmp(tasks[i].results, tasks[0].results, 4 * tasks[0].count), 0);
    }
    fwrite(tasks[0].results, 4, tasks[0].count, stdout);
    return 0;
}
