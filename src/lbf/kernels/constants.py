"""Numbers that kernels and the Python around them both need. Importing this loads no compiler."""

LANES = 16  # of 32 bits each, in a vector
CACHE_LINE = 64  # bytes

MAX_COORDINATE = 1e9  # pixels from the origin
MAX_IMAGE_SIDE = 1 << 24  # pixels: float32 counts exactly up to here
MAX_PATCH_WIDTH = 1024
# An object's box has at least this ratio of its sides, so that a row of points still has a size.
THINNEST = 0.25

# Channels.
CHANNELS = 4
STRIP = 32  # columns that are blurred together; a patch is at least as wide

# Trees.
REACH = 16  # offsets run from -REACH to REACH - 1
THRESHOLD_STEP = 4
RANK_BLOCK = 32  # weights are read this many bytes at a time, so their array needs as many to spare

# A detector's boosted trees.
TESTS = 3  # in each tree
STRIDE = 2  # pixels from one window to the next
RUN = 64  # the pixels that the windows cover which are scanned together
UNPACKED_PAIR = 3 * LANES  # int32 of scratch memory, for the nodes of two trees
TREE_TAPS = 2  # at every level: the trees' channels are blurred anyway
TREE_LEVEL_STEP = 1.22  # from one searched size to the next: a window bears a tenth either way

# Networks. Their outputs are the log odds of the object; its shift, log size and roll, in the frame
# that the window expects it in; and from FACINGS on, a logit for each way that it can face.
OUTPUTS = LANES
LOG_ODDS, SHIFT_X, SHIFT_Y, LOG_SIZE, ROLL, FACINGS = range(6)
# Bits after the point. Values then reach 128 and weights 4, several times what training gives, and
# a sum of up to 1,024 fits int32.
ACTIVATION_BITS, WEIGHT_BITS = 8, 13
NETWORK_LEVEL_STEP = 2**0.5  # a network corrects a fifth of the size either way

MAX_TILE_WIDTH, MAX_TILE_HEIGHT = 320, 192  # so that a tile's work stays in the caches
WARP_MARGIN = 2  # pixels around a picture that the bicubic filter reads
