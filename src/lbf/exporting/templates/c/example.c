/* Prints the landmarks of the objects in a binary PGM or PPM picture: example model.bin photo.ppm */
#define _CRT_SECURE_NO_WARNINGS
#include <stdio.h>
#include <stdlib.h>

#include "lbf.h"

enum { MOST = 64 };

static void fail(const char *subject, const char *reason) {
    fprintf(stderr, "%s: %s\n", subject, reason);
    exit(1);
}

static int32_t checked(int32_t result, const char *subject) {
    if (result < 0) fail(subject, lbf_error_text(result));
    return result;
}

static void *allocate(int32_t size) {
    void *memory = malloc((size_t)size + 1);
    if (!memory) fail("malloc", "out of memory");
    return memory;
}

static FILE *open_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) fail(path, "cannot be opened");
    return file;
}

/* Reads what is left of a file, and closes it. */
static uint8_t *read_rest(FILE *file, const char *path, int32_t *size) {
    long start = ftell(file);
    long end = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    if (end < 0 || end > INT32_MAX || fseek(file, start, SEEK_SET)) fail(path, "cannot be read");
    uint8_t *data = (uint8_t *)allocate((int32_t)(end - start));
    *size = (int32_t)fread(data, 1, (size_t)(end - start), file);
    fclose(file);
    return data;
}

/* The next number of a picture's header, after any comments, or 0. */
static int read_number(FILE *file) {
    int number = 0;
    char mark[2];
    while (fscanf(file, " %1[#]", mark) == 1)
        for (int c = 0; c != '\n' && c != EOF;) c = fgetc(file);
    return fscanf(file, "%8d", &number) == 1 ? number : 0;
}

static lbf_image read_picture(const char *path) {
    FILE *file = open_file(path);
    int kind = fgetc(file) == 'P' ? fgetc(file) : 0;
    lbf_image image = {NULL, 0, 0, 0, 0, kind == '5' ? LBF_GREY : LBF_RGB};
    image.width = read_number(file);
    image.height = read_number(file);
    if ((kind != '5' && kind != '6') || read_number(file) != 255)
        fail(path, "not a binary PGM or PPM file of 8 bits");
    fgetc(file);
    image.pixels = read_rest(file, path, &image.size);
    return image;
}

int main(int count, char **arguments) {
    if (count != 3) fail("usage", "example model.bin photo.ppm");

    lbf_model model;
    int32_t size;
    uint8_t *data = read_rest(open_file(arguments[1]), arguments[1], &size);
    checked(lbf_open(&model, data, size, LBF_LANDMARKS), arguments[1]);

    lbf_image image = read_picture(arguments[2]);
    size = checked(lbf_scratch_size(&model, image.width, image.height, MOST), arguments[2]);
    void *scratch = allocate(size);
    static lbf_shape shapes[MOST];
    int found = checked(lbf_find(&model, &image, NULL, scratch, size, shapes, MOST), arguments[2]);

    const char *names[] = LBF_NAMES;
    printf("%d found\n", found);
    for (const lbf_shape *shape = shapes; shape < shapes + found; shape++) {
        printf("score %.3f\n", shape->score);
        for (int i = 0; i < LBF_LANDMARKS; i++)
            printf("  %s: %.3f %.3f\n", names[i], shape->points[i].x, shape->points[i].y);
    }
    free(scratch);
    free((void *)image.pixels);
    free(data);
    return 0;
}
