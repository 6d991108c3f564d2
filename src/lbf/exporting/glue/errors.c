/* The text of each error code. */
#include "lbf.h"

const char *lbf_error_text(int32_t code) {
    switch (code) {
    case LBF_BAD_ARGUMENT:
        return "an argument is missing, misaligned or out of range, or the tracker is not started";
    case LBF_BAD_MODEL:
        return "the model is damaged, cut short, or not open";
    case LBF_OTHER_BUILD:
        return "the model and the code are not of the same export";
    case LBF_BAD_IMAGE:
        return "the image's pixels, sides, stride, size or format do not fit together";
    case LBF_BAD_BOX:
        return "the box must be finite, with left < right and top < bottom";
    case LBF_TOO_SMALL:
        return "a buffer is too small";
    case LBF_TOO_LARGE:
        return "the image or the number of shapes is too large";
    case LBF_CROWDED:
        return "the image has too many objects: make room for more shapes";
    default:
        return code >= LBF_OK ? "no error" : "unknown error";
    }
}
