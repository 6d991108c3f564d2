/* On x86-64, each call goes to the fastest build of the runtime that the CPU can run. */
#include <cpuid.h>

#include "lbf.h"

enum level { UNKNOWN, SSE2, AVX2, AVX512 };

/* The registers that the system must save: a CPU can have more than its system lets us use. */
enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* AVX2 and AVX512 stand for all of the ABI's levels x86-64-v3 and x86-64-v4. */
static enum level ask_cpu(void) {
    unsigned basic, extended, structured, saved, unused;
    if (!__get_cpuid(1, &unused, &unused, &basic, &unused) ||
        !__get_cpuid(0x80000001, &unused, &unused, &extended, &unused) ||
        !__get_cpuid_count(7, 0, &unused, &structured, &unused, &unused))
        return SSE2;
    unsigned v2 = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B;
    if (!has(basic, v2 | bit_AVX | bit_F16C | bit_FMA | bit_MOVBE | bit_OSXSAVE) ||
        !has(extended, bit_LAHF_LM | bit_LZCNT) || !has(structured, bit_AVX2 | bit_BMI | bit_BMI2))
        return SSE2;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
    if (!has(saved, YMM_STATE)) return SSE2;
    unsigned v4 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
    return has(structured, v4) && has(saved, ZMM_STATE) ? AVX512 : AVX2;
}

/* In a virtual machine, asking takes longer than a fit. Threads that race store the same value. */
static int level(void) {
    static int known;
    int found = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (found == UNKNOWN) __atomic_store_n(&known, found = ask_cpu(), __ATOMIC_RELAXED);
    return found;
}

#define FORWARD(name, ...)                                                                     \
    extern __typeof__(name) name##_sse2, name##_avx2, name##_avx512;                           \
    return (level() == AVX512 ? name##_avx512 : level() == AVX2 ? name##_avx2 : name##_sse2)( \
        __VA_ARGS__)

int32_t lbf_open(lbf_model *model, const void *data, int32_t size, int32_t landmarks) {
    FORWARD(lbf_open, model, data, size, landmarks);
}

int32_t lbf_scratch_size(const lbf_model *model, int32_t width, int32_t height, int32_t most) {
    FORWARD(lbf_scratch_size, model, width, height, most);
}

int32_t lbf_align(const lbf_model *model, const lbf_image *image, const float box[4],
                  void *scratch, int32_t scratch_size, lbf_shape *shape) {
    FORWARD(lbf_align, model, image, box, scratch, scratch_size, shape);
}

int32_t lbf_find(const lbf_model *model, const lbf_image *image, const lbf_options *options,
                 void *scratch, int32_t scratch_size, lbf_shape *shapes, int32_t most) {
    FORWARD(lbf_find, model, image, options, scratch, scratch_size, shapes, most);
}

int32_t lbf_tracker_size(const lbf_model *model, int32_t most) {
    FORWARD(lbf_tracker_size, model, most);
}

int32_t lbf_tracker_start(const lbf_model *model, lbf_tracker *tracker, int32_t tracker_size,
                          const lbf_options *options, int32_t most) {
    FORWARD(lbf_tracker_start, model, tracker, tracker_size, options, most);
}

int32_t lbf_tracker_reset(const lbf_model *model, lbf_tracker *tracker) {
    FORWARD(lbf_tracker_reset, model, tracker);
}

int32_t lbf_track(const lbf_model *model, lbf_tracker *tracker, const lbf_image *frame, double time,
                  void *scratch, int32_t scratch_size, lbf_shape *shapes, int32_t most) {
    FORWARD(lbf_track, model, tracker, frame, time, scratch, scratch_size, shapes, most);
}
