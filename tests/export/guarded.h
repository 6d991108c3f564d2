/* Memory between two pages that cannot be touched, so that a step outside it ends the process. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lbf.h"

#define EXPECT(result, wanted)                                                        \
    do {                                                                              \
        long got = (result);                                                          \
        if (got != (wanted)) {                                                        \
            fprintf(stderr, "line %d: %s is %ld\n", __LINE__, #result, got);          \
            exit(1);                                                                  \
        }                                                                             \
    } while (0)

enum { PAGE = 65536 };

/* It lies against the page after it, or else against the one before, and is full of rubbish. */
static void *guarded(size_t size, int at_end) {
    size_t room = (size + PAGE - 1) / PAGE * PAGE;
    char *all = mmap(NULL, room + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(mprotect(all + PAGE, room, PROT_READ | PROT_WRITE), 0);
    memset(all + PAGE, at_end ? 0xff : 0x7f, room);
    return all + PAGE + (at_end ? room - size : 0);
}

static void make_read_only(const void *memory, size_t size) {
    size_t skipped = (size_t)memory % 4096;
    EXPECT(mprotect((char *)memory - skipped, size + skipped, PROT_READ), 0);
}

static uint8_t *read_file(const char *path, int32_t *size, int at_end) {
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    *size = (int32_t)ftell(file);
    rewind(file);
    uint8_t *data = guarded(*size, at_end);
    EXPECT(fread(data, 1, *size, file), *size);
    fclose(file);
    return data;
}
