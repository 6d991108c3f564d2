"""The runtime's entry points for C and WebAssembly. They check all that a caller gives them.

exporting/templates/c/lbf.h.jinja documents them, and declares the same records and codes.
"""

import math

from numpy import float32, float64, uint8

from lbf.kernels.jit import inline, part
from lbf.kernels.pixels import is_usable
from lbf.kernels.pointers import Pointer, address, at, recast, records, stack
from lbf.kernels.poses import bounds_of
from lbf.kernels.records import (
    IMAGE,
    POINTS,
    PROGRAM,
    FitRecord,
    Float32,
    ImageRecord,
    Int32,
    ProgramRecord,
    dtype_of,
)
from lbf.runtime.aligning import fit_box
from lbf.runtime.entry import Address, for_c
from lbf.runtime.finding import Wanted, find_objects
from lbf.runtime.finishing import finish
from lbf.runtime.head_pose import head_angles
from lbf.runtime.job import (
    WORK,
    WORK_BYTES,
    Job,
    borrow,
    layout_of,
    numbers_of,
    plan_work,
    points_of,
    result_fit,
    start_job,
)
from lbf.runtime.sealing import SIGNATURE, checksum_of, is_of_another_build
from lbf.runtime.tracking import (
    report_tracks,
    reset_tracker,
    start_tracker,
    take_frame,
    tracker_bytes,
)
from lbf.runtime.tracks import TRACKER, TrackerRecord

OK = 0
BAD_ARGUMENT, BAD_MODEL, OTHER_BUILD, BAD_IMAGE, BAD_BOX = range(-1, -6, -1)
TOO_SMALL, TOO_LARGE, CROWDED = range(-6, -9, -1)
GREY, RGB, BGR, RGBA, BGRA = range(1, 6)
MOST_SHAPES = 1 << 16
_MOST_BYTES = (1 << 31) - 1
_LEAST_ROOM = 256  # for a search, so that the best few objects of a crowd can be asked for
_ALIGNMENT = 8  # of a model's data and of a tracker


class ModelRecord:
    """`lbf_model`. Like the next, it has 8 bytes for its pointer on any target."""

    address: int
    landmarks: Int32
    seal: Int32  # of the program's checksum, once that has been checked


class PictureRecord:
    """`lbf_image`."""

    address: int
    size: Int32  # the bytes that can be read
    width: Int32
    height: Int32
    stride: Int32  # 0 for rows without gaps
    format: Int32


class OptionsRecord:
    """`lbf_options`. All zeros are the defaults."""

    min_size: float
    max_size: float
    min_score: float
    fps: float
    any_rotation: Int32
    limit: Int32
    unsmoothed: Int32
    thorough: Int32


class ShapeRecord:
    """The head of `lbf_shape`. The rest of a fit's row follows, from its points on."""

    score: Float32
    id: Int32
    mirrored: Int32
    left: Float32
    top: Float32
    right: Float32
    bottom: Float32
    yaw: Float32
    pitch: Float32
    roll: Float32


MODEL, PICTURE, OPTIONS, SHAPE = map(
    dtype_of, (ModelRecord, PictureRecord, OptionsRecord, ShapeRecord)
)
_IMAGE_BYTES, _OPTIONS_BYTES, _SHAPE_BYTES = IMAGE.itemsize, OPTIONS.itemsize, SHAPE.itemsize
_HEAD_BYTES = PROGRAM.itemsize
_DEFAULT_FPS = 25.0


@inline
def _code_of(model: Address) -> Pointer[uint8]:
    return recast(records(model, MODEL)[0].address, uint8)


@inline
def _head_of(model: Address) -> ProgramRecord:
    return records(_code_of(model), PROGRAM)[0]


@inline
def _seal_of(head: ProgramRecord) -> int:
    return head.checksum & _MOST_BYTES | 1


@part
def _is_open(model: Address) -> bool:
    if not address(model) or not address(_code_of(model)) or not records(model, MODEL)[0].seal:
        return False
    return records(model, MODEL)[0].seal == _seal_of(_head_of(model))


@inline
def _is_aligned(memory: Address) -> bool:
    return address(memory) != 0 and address(memory) % _ALIGNMENT == 0


@part
def _describe(picture: Address, image: ImageRecord) -> bool:
    """Fill `image`, with a box that is always usable, and say whether the picture is."""
    if not address(picture):
        return False
    given = records(picture, PICTURE)[0]
    across = 1 if given.format == GREY else 3 if given.format <= BGR else 4
    row, backwards = given.width * across, given.format == BGR or given.format == BGRA
    image.address, image.height, image.width = (
        given.address + 2 * backwards,
        given.height,
        given.width,
    )
    image.row_stride, image.pixel_stride = given.stride or row, across
    image.colour_stride = -1 if backwards else int(across > 1)
    image.pixel_type, image.black, image.gain = 0, 0.0, 1.0
    image.left, image.top, image.right, image.bottom = 0.0, 0.0, 1.0, 1.0
    if not (given.address and GREY <= given.format <= BGRA and is_usable(image)):
        return False
    return image.row_stride >= row and (image.height - 1) * image.row_stride + row <= given.size


@part
def _read_options(options: Address, copy: OptionsRecord) -> bool:
    for i in range(_OPTIONS_BYTES):
        recast(copy, uint8)[i] = options[i] if address(options) else 0
    sizes = 0 <= copy.min_size < math.inf and (not copy.max_size or copy.max_size >= copy.min_size)
    return sizes and 0 <= copy.min_score <= 1 and copy.limit >= 0 and 0 <= copy.fps < math.inf


@inline
def _room_for(shapes: int) -> int:
    """Some fits turn out to be of the same object, or weaker than later ones."""
    return 2 * shapes + 16


@inline
def _room_to_find(shapes: int) -> int:
    return max(_room_for(shapes), _LEAST_ROOM)


@part
def _scratch_for(model: Address, pixels: int, room: int) -> int:
    return plan_work(_head_of(model), pixels, room, records(stack(uint8, WORK_BYTES), WORK)[0])


@part
def _write_shape(job: Job, fit: FitRecord, shapes: Address, number: int) -> None:
    model, points = job.model, points_of(fit)
    rest = layout_of(model.reported).size - POINTS
    shape = records(at(shapes, number * (_SHAPE_BYTES + 4 * rest)), SHAPE)[0]
    shape.score, shape.id, shape.mirrored = fit.score, fit.id, fit.mirrored > 0
    shape.left, shape.top, shape.right, shape.bottom = bounds_of(points, 1 + 0j, model.reported)
    shape.yaw = shape.pitch = shape.roll = math.nan
    if model.camera_at:
        camera = recast(at(job.code, model.camera_at), float64)
        shape.yaw, shape.pitch, shape.roll = head_angles(camera, points, model.reported)
    for i in range(rest):
        recast(at(recast(shape, uint8), _SHAPE_BYTES), float32)[i] = numbers_of(fit)[POINTS + i]


@inline
def _write_results(job: Job, count: int, shapes: Address, most: int) -> int:
    for n in range(min(count, most)):
        _write_shape(job, result_fit(job, n), shapes, n)
    return min(count, most)


@for_c
def lbf_open(model: Address, data: Address, size: int, landmarks: int) -> int:
    if not address(model):
        return BAD_ARGUMENT
    handle, head = records(model, MODEL)[0], records(data, PROGRAM)[0]
    handle.address = handle.landmarks = handle.seal = 0
    if not _is_aligned(data):
        return BAD_ARGUMENT
    if size < _HEAD_BYTES:
        return BAD_MODEL
    if head.signature != SIGNATURE:
        return OTHER_BUILD if is_of_another_build(head.signature) else BAD_MODEL
    if head.size != size or head.checksum != checksum_of(data, size):
        return BAD_MODEL
    if head.reported != landmarks:
        return OTHER_BUILD
    handle.address, handle.landmarks, handle.seal = address(data), landmarks, _seal_of(head)
    return OK


@for_c
def lbf_scratch_size(model: Address, width: int, height: int, most: int) -> int:
    if not _is_open(model):
        return BAD_MODEL
    if width < 0 or height < 0 or not 0 < most <= MOST_SHAPES:
        return BAD_ARGUMENT
    if width * height > _MOST_BYTES:
        return TOO_LARGE
    pixels = width * height
    size = _scratch_for(model, pixels, _room_to_find(most) if pixels else 0)
    return size if size <= _MOST_BYTES else TOO_LARGE


@for_c
def lbf_align(
    model: Address, picture: Address, box: Address, scratch: Address, size: int, shape: Address
) -> int:
    image, sides = records(stack(uint8, _IMAGE_BYTES), IMAGE)[0], recast(box, float32)
    if not _is_open(model):
        return BAD_MODEL
    if not (address(box) and address(scratch) and address(shape)):
        return BAD_ARGUMENT
    if not _describe(picture, image):
        return BAD_IMAGE
    image.left, image.top, image.right, image.bottom = sides[0], sides[1], sides[2], sides[3]
    if not is_usable(image):
        return BAD_BOX
    if size < _scratch_for(model, 0, 0):
        return TOO_SMALL
    fit, job = borrow(start_job(_code_of(model), image, scratch, 0, 0))
    fit_box(job, fit)
    finish(job, fit, fit)
    _write_shape(job, fit, shape, 0)
    return OK


@for_c
def lbf_find(
    model: Address,
    picture: Address,
    options: Address,
    scratch: Address,
    size: int,
    shapes: Address,
    most: int,
) -> int:
    image = records(stack(uint8, _IMAGE_BYTES), IMAGE)[0]
    given = records(stack(uint8, _OPTIONS_BYTES), OPTIONS)[0]
    if not _is_open(model):
        return BAD_MODEL
    sound = address(scratch) != 0 and address(shapes) != 0 and 0 < most <= MOST_SHAPES
    if not (sound and _read_options(options, given)):
        return BAD_ARGUMENT
    if not _describe(picture, image):
        return BAD_IMAGE
    pixels, room = image.width * image.height, _room_to_find(most)
    if size < _scratch_for(model, pixels, room):
        return TOO_SMALL
    job = start_job(_code_of(model), image, scratch, pixels, room)
    min_score, limit = given.min_score or -1.0, min(given.limit, most)
    wanted = Wanted(given.min_size, given.max_size, min_score, given.any_rotation != 0, limit)
    count = find_objects(job, wanted)
    return CROWDED if job.work.crowded else _write_results(job, count, shapes, most)


@for_c
def lbf_tracker_size(model: Address, most: int) -> int:
    if not _is_open(model):
        return BAD_MODEL
    if not 0 < most <= MOST_SHAPES:
        return BAD_ARGUMENT
    size = tracker_bytes(_head_of(model), _room_for(most))
    return size if size <= _MOST_BYTES else TOO_LARGE


@for_c
def lbf_tracker_start(
    model: Address, tracker: Address, size: int, options: Address, most: int
) -> int:
    given = records(stack(uint8, _OPTIONS_BYTES), OPTIONS)[0]
    if not _is_open(model):
        return BAD_MODEL
    if not (_is_aligned(tracker) and 0 < most <= MOST_SHAPES and _read_options(options, given)):
        return BAD_ARGUMENT
    if size < tracker_bytes(_head_of(model), _room_for(most)):
        return TOO_SMALL
    state: TrackerRecord = records(tracker, TRACKER)[0]
    start_tracker(
        _code_of(model),
        state,
        _room_for(most),
        given.fps or _DEFAULT_FPS,
        not given.unsmoothed,
        given.min_size,
        given.min_score or -1.0,
        False,
    )
    state.thorough = given.thorough != 0
    return OK


@inline
def _is_started(model: Address, tracker: Address) -> bool:
    return (
        _is_aligned(tracker) and records(tracker, TRACKER)[0].checksum == _head_of(model).checksum
    )


@for_c
def lbf_tracker_reset(model: Address, tracker: Address) -> int:
    if not _is_open(model):
        return BAD_MODEL
    if not _is_started(model, tracker):
        return BAD_ARGUMENT
    reset_tracker(records(tracker, TRACKER)[0])
    return OK


@for_c
def lbf_track(
    model: Address,
    tracker: Address,
    picture: Address,
    time: float,
    scratch: Address,
    size: int,
    shapes: Address,
    most: int,
) -> int:
    image = records(stack(uint8, _IMAGE_BYTES), IMAGE)[0]
    if not _is_open(model):
        return BAD_MODEL
    sound = address(scratch) != 0 and address(shapes) != 0 and most > 0 and not math.isinf(time)
    if not (sound and _is_started(model, tracker)):
        return BAD_ARGUMENT
    if not _describe(picture, image):
        return BAD_IMAGE
    state: TrackerRecord = records(tracker, TRACKER)[0]
    pixels = image.width * image.height
    if size < _scratch_for(model, pixels, state.room):
        return TOO_SMALL
    job = start_job(_code_of(model), image, scratch, pixels, state.room)
    take_frame(job, state, time)
    return _write_results(job, report_tracks(job, state), shapes, most)
