/* What LLVM's code may call. With these, a shared library needs no C library. */
#include <stddef.h>

#pragma GCC visibility push(hidden)

void *memset(void *target, int value, size_t size) {
    for (size_t i = 0; i < size; i++) ((char *)target)[i] = (char)value;
    return target;
}

void *memmove(void *target, const void *source, size_t size) {
    char *to = target;
    const char *from = source;
    if ((size_t)to < (size_t)from) {
        for (size_t i = 0; i < size; i++) to[i] = from[i];
    } else {
        while (size--) to[size] = from[size];
    }
    return target;
}

void *memcpy(void *target, const void *source, size_t size) {
    return memmove(target, source, size);
}
