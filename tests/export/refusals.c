/* Mistakes that a caller can make, and odd pictures: refusals MODEL CLIP WIDTH HEIGHT FRAMES */
#include "guarded.h"

#include <math.h>

enum { MOST = 4 };

static lbf_model model;
static lbf_image image;
static lbf_shape *shapes;
static void *scratch;
static int32_t size;
static const float BOX[] = {175, 70, 275, 175};

static void damage_the_model(uint8_t *data, int32_t bytes) {
    lbf_model other;
    EXPECT(lbf_open(NULL, data, bytes, LBF_LANDMARKS), LBF_BAD_ARGUMENT);
    EXPECT(lbf_open(&other, NULL, bytes, LBF_LANDMARKS), LBF_BAD_ARGUMENT);
    EXPECT(lbf_open(&other, data + 1, bytes - 1, LBF_LANDMARKS), LBF_BAD_ARGUMENT);
    EXPECT(lbf_open(&other, data, bytes, LBF_LANDMARKS + 1), LBF_OTHER_BUILD);
    int32_t cuts[] = {0, 8, 24, 1024, bytes / 16 * 8, bytes - 8};
    for (int i = 0; i < 6; i++) {
        void *part = memcpy(guarded(cuts[i], 1), data, cuts[i]);
        EXPECT(lbf_open(&other, part, cuts[i], LBF_LANDMARKS), LBF_BAD_MODEL);
    }
    EXPECT(lbf_open(&other, data, -1, LBF_LANDMARKS), LBF_BAD_MODEL);
    for (int i = 0; i < 400; i++) { /* all of the head, the last byte, and some between */
        int32_t at = i < 300 ? i : i == 300 ? bytes - 1 : rand() % bytes;
        data[at] ^= 1 << i % 8;
        int names_the_build = 3 <= at && at < 8;
        EXPECT(lbf_open(&other, data, bytes, LBF_LANDMARKS),
               names_the_build ? LBF_OTHER_BUILD : LBF_BAD_MODEL);
        data[at] ^= 1 << i % 8;
    }
    const lbf_model *unopened[] = {&other, NULL};
    for (int i = 0; i < 2; i++) {
        const lbf_model *m = unopened[i];
        EXPECT(lbf_scratch_size(m, 1, 1, 1), LBF_BAD_MODEL);
        EXPECT(lbf_tracker_size(m, 1), LBF_BAD_MODEL);
        EXPECT(lbf_align(m, &image, BOX, scratch, size, shapes), LBF_BAD_MODEL);
        EXPECT(lbf_find(m, &image, NULL, scratch, size, shapes, MOST), LBF_BAD_MODEL);
        EXPECT(lbf_tracker_start(m, scratch, size, NULL, 1), LBF_BAD_MODEL);
        EXPECT(lbf_tracker_reset(m, scratch), LBF_BAD_MODEL);
        EXPECT(lbf_track(m, scratch, &image, 0, scratch, size, shapes, MOST), LBF_BAD_MODEL);
    }
}

static lbf_tracker *misuse_a_tracker(void) {
    int32_t bytes = lbf_tracker_size(&model, MOST);
    lbf_tracker *tracker = guarded(bytes, 1);
    EXPECT(lbf_tracker_size(&model, 0), LBF_BAD_ARGUMENT);
    EXPECT(lbf_tracker_reset(&model, tracker), LBF_BAD_ARGUMENT);
    EXPECT(lbf_track(&model, tracker, &image, 0, scratch, size, shapes, MOST), LBF_BAD_ARGUMENT);
    EXPECT(lbf_track(&model, NULL, &image, 0, scratch, size, shapes, MOST), LBF_BAD_ARGUMENT);
    EXPECT(lbf_tracker_start(&model, NULL, bytes, NULL, MOST), LBF_BAD_ARGUMENT);
    EXPECT(lbf_tracker_start(&model, tracker, bytes - 1, NULL, MOST), LBF_TOO_SMALL);
    EXPECT(lbf_tracker_start(&model, tracker, bytes, NULL, MOST), LBF_OK);
    EXPECT(lbf_track(&model, tracker, &image, 0, scratch, 4096, shapes, MOST), LBF_TOO_SMALL);
    EXPECT(lbf_track(&model, tracker, &image, INFINITY, scratch, size, shapes, 1), LBF_BAD_ARGUMENT);
    EXPECT(lbf_track(&model, tracker, &image, 0, scratch, size, shapes + MOST - 1, 1), 1);
    return tracker;
}

static void give_bad_arguments(lbf_tracker *tracker) {
    EXPECT(lbf_scratch_size(&model, -1, 1, 1), LBF_BAD_ARGUMENT);
    EXPECT(lbf_scratch_size(&model, 1, 1, 0), LBF_BAD_ARGUMENT);
    EXPECT(lbf_scratch_size(&model, INT32_MAX, INT32_MAX, 1), LBF_TOO_LARGE);
    int32_t least = lbf_scratch_size(&model, 0, 0, 1);
    EXPECT(lbf_align(&model, &image, BOX, scratch, least - 1, shapes), LBF_TOO_SMALL);
    EXPECT(lbf_align(&model, &image, BOX, scratch, -1, shapes), LBF_TOO_SMALL);
    EXPECT(lbf_find(&model, &image, NULL, scratch, size - 1, shapes, MOST), LBF_TOO_SMALL);
    EXPECT(lbf_align(&model, &image, NULL, scratch, size, shapes), LBF_BAD_ARGUMENT);
    EXPECT(lbf_align(&model, &image, BOX, NULL, size, shapes), LBF_BAD_ARGUMENT);
    EXPECT(lbf_align(&model, &image, BOX, scratch, size, NULL), LBF_BAD_ARGUMENT);
    EXPECT(lbf_find(&model, &image, NULL, NULL, size, shapes, MOST), LBF_BAD_ARGUMENT);
    EXPECT(lbf_find(&model, &image, NULL, scratch, size, NULL, MOST), LBF_BAD_ARGUMENT);
    EXPECT(lbf_find(&model, &image, NULL, scratch, size, shapes, 0), LBF_BAD_ARGUMENT);
    EXPECT(lbf_find(&model, NULL, NULL, scratch, size, shapes, MOST), LBF_BAD_IMAGE);
    EXPECT(lbf_find(&model, &image, NULL, scratch, size, shapes + MOST - 1, 1), 1);

    float boxes[][4] = {{9, 0, 1, 9}, {0, 5, 9, 5}, {NAN, 0, 9, 9}, {0, 0, INFINITY, 9}};
    for (int i = 0; i < 4; i++)
        EXPECT(lbf_align(&model, &image, boxes[i], scratch, size, shapes), LBF_BAD_BOX);

    lbf_options options[] = {{.min_size = -1}, {.min_size = NAN}, {.min_size = 9, .max_size = 8},
                             {.max_size = NAN}, {.min_score = 2}, {.limit = -1}, {.fps = -1}};
    for (int i = 0; i < 7; i++) {
        EXPECT(lbf_find(&model, &image, &options[i], scratch, size, shapes, 1), LBF_BAD_ARGUMENT);
        EXPECT(lbf_tracker_start(&model, scratch, size, &options[i], 1), LBF_BAD_ARGUMENT);
    }

    lbf_image bad[9];
    for (int i = 0; i < 9; i++) bad[i] = image;
    bad[0].pixels = NULL, bad[1].size--, bad[2].width = 0, bad[3].height = -1;
    bad[4].stride = image.width, bad[5].stride = -3 * image.width, bad[6].format = 0;
    bad[7].format = LBF_RGBA, bad[8].stride = INT32_MAX;
    for (int i = 0; i < 9; i++) {
        EXPECT(lbf_align(&model, &bad[i], BOX, scratch, size, shapes), LBF_BAD_IMAGE);
        EXPECT(lbf_find(&model, &bad[i], NULL, scratch, size, shapes, MOST), LBF_BAD_IMAGE);
        EXPECT(lbf_track(&model, tracker, &bad[i], 0, scratch, size, shapes, MOST), LBF_BAD_IMAGE);
    }
}

/* Noise in every format, from one pixel up, with boxes that lie partly or far outside. */
static void stay_inside_odd_pictures(lbf_tracker *tracker) {
    int sides[] = {1, 2, 3, 7, 16, 33, 64, 101, 250}, across[] = {0, 1, 3, 3, 4, 4};
    for (int i = 0; i < 162; i++) {
        int width = sides[i % 9], height = sides[i / 9 % 9], format = 1 + i % 5;
        int bytes = width * height * across[format];
        uint8_t *pixels = guarded(bytes, i < 81);
        for (int k = 0; k < bytes; k++) pixels[k] = (uint8_t)rand();
        lbf_image odd = {pixels, bytes, width, height, 0, format};
        float reach = i % 7 ? 1 + rand() % 200 : 1e8f, x = rand() % width, y = rand() % height;
        float box[] = {x - reach, y - reach, x + reach, y + reach};
        lbf_options all = {.min_size = 20, .any_rotation = i % 4 == 0};
        EXPECT(lbf_align(&model, &odd, box, scratch, size, shapes), LBF_OK);
        EXPECT(lbf_find(&model, &odd, &all, scratch, size, shapes, MOST) >= 0, 1);
        for (int k = 0; k < 2; k++)
            EXPECT(lbf_track(&model, tracker, &odd, NAN, scratch, size, shapes, MOST) >= 0, 1);
    }
}

int main(int count, char **arguments) {
    EXPECT(count, 6);
    int32_t bytes, width = atoi(arguments[3]), height = atoi(arguments[4]);
    const uint8_t *pixels = read_file(arguments[2], &bytes, 0);
    image = (lbf_image){pixels, 3 * width * height, width, height, 0, LBF_RGB};
    uint8_t *data = read_file(arguments[1], &bytes, 0);
    data = memcpy((char *)guarded(bytes + 8, 0) + 8, data, bytes); /* the least alignment */
    EXPECT(lbf_open(&model, data, bytes, LBF_LANDMARKS), LBF_OK);
    size = lbf_scratch_size(&model, width, height, MOST);
    scratch = guarded(size, 1), shapes = guarded(MOST * sizeof(lbf_shape), 1);

    damage_the_model(data, bytes);
    lbf_tracker *tracker = misuse_a_tracker();
    give_bad_arguments(tracker);
    stay_inside_odd_pictures(tracker);
    for (int code = LBF_OK; code >= LBF_CROWDED - 1; code--) puts(lbf_error_text(code));
    return 0;
}
