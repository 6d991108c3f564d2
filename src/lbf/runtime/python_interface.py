"""The runtime's entry points for Python, which has checked their arguments.

`compiler.entries` makes a built-in function of each. An `Address` is passed as an integer, and a
`Buffer` as an array. `scratch` is as large as `scratch_size` says. Results stay in it until the
next call, and `copy_result` fetches them.
"""

from numpy import complex64, float32, float64, int64, uint8

from lbf.kernels.constants import LANES
from lbf.kernels.jit import inline
from lbf.kernels.painting import ink_segment, warp
from lbf.kernels.pixels import is_usable
from lbf.kernels.pointers import at, recast, records, stack
from lbf.kernels.pyramid import Region
from lbf.kernels.records import IMAGE, PROGRAM, FitRecord, ImageRecord
from lbf.kernels.simd import load, store
from lbf.runtime.aligning import fit_box, fit_from_points
from lbf.runtime.entry import Address, Buffer, array_of, for_python, holding_gil
from lbf.runtime.finding import Wanted, find_in_boxes, find_objects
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
    result_fit,
    resume_job,
    start_job,
)
from lbf.runtime.sealing import seal_program
from lbf.runtime.tracking import (
    admit_box,
    report_tracks,
    reset_tracker,
    start_tracker,
    take_frame,
    tracker_bytes,
)
from lbf.runtime.tracks import TRACKER


@inline
def _image(image: Address) -> ImageRecord:
    return records(image, IMAGE)[0]


@inline
def _pixels(image: Address) -> int:
    return _image(image).width * _image(image).height


@inline
def _write_row(job: Job, shape: FitRecord, rows: Address, number: int) -> None:
    size = layout_of(job.model.reported).size
    row = at(recast(rows, float32), number * size)
    for i in range(0, size, LANES):  # a row is never shorter than a vector
        store(row, min(i, size - LANES), load(numbers_of(shape), min(i, size - LANES), LANES))


@holding_gil
def address_of(array: Buffer) -> int:
    return array_of(array).address


@holding_gil
def describe_image(
    image: Address, pixels: Buffer, left: float, top: float, right: float, bottom: float
) -> int:
    """Fill an image record as for uint8 `pixels`. Returns whether they and the box are usable."""
    array, record = array_of(pixels), _image(image)
    shape, strides = recast(array.shape_address, int64), recast(array.strides_address, int64)
    if not 2 <= array.dimensions <= 3:
        return False
    colours = shape[2] if array.dimensions == 3 else 1
    record.address, record.height, record.width = array.address, shape[0], shape[1]
    record.row_stride, record.pixel_stride = strides[0], strides[1]
    record.colour_stride = strides[2] if colours > 2 else 0
    record.pixel_type, record.black, record.gain = 0, 0.0, 1.0
    record.left, record.top, record.right, record.bottom = left, top, right, bottom
    return array.size > 0 and colours <= 4 and is_usable(record)


@holding_gil
def scratch_size(code: Address, pixels: int, room: int) -> int:
    work = records(stack(uint8, WORK_BYTES), WORK)[0]
    return plan_work(records(code, PROGRAM)[0], pixels, room, work)


@for_python
def seal(code: Address) -> int:
    seal_program(code)
    return 0


@for_python
def align_all(code: Address, images: Address, count: int, scratch: Address, rows: Address) -> int:
    """Fill a row with the shape in the box of each of `count` images."""
    for n in range(count):
        shape, job = borrow(start_job(code, records(images, IMAGE)[n], scratch, 0, 0))
        fit_box(job, shape)
        finish(job, shape, shape)
        _write_row(job, shape, rows, n)
    return count


@for_python
def align_from(code: Address, image: Address, start: Buffer, scratch: Address, row: Address) -> int:
    """Fill `row` with the shape from the complex64 points `start`."""
    shape, job = borrow(start_job(code, _image(image), scratch, 0, 0))
    fit_from_points(job, recast(array_of(start).address, complex64), shape)
    finish(job, shape, shape)
    _write_row(job, shape, row, 0)
    return 1


@for_python
def find(
    code: Address,
    image: Address,
    scratch: Address,
    room: int,
    boxes: Address,
    box_count: int,
    min_size: float,
    max_size: float,
    min_score: float,
    any_rotation: int,
    limit: int,
) -> int:
    """The number of results, or -1 if they need more `room`. A negative `box_count` searches."""
    wanted = Wanted(min_size, max_size, min_score, any_rotation > 0, limit)
    job = start_job(code, _image(image), scratch, _pixels(image), room)
    if box_count >= 0:
        return find_in_boxes(job, recast(boxes, float64), box_count, wanted)
    count = find_objects(job, wanted)
    return -1 if job.work.crowded else count


@holding_gil
def copy_result(code: Address, image: Address, scratch: Address, number: int, row: Address) -> int:
    job = resume_job(code, _image(image), scratch)
    _write_row(job, result_fit(job, number), row, 0)
    return 0


@holding_gil
def tracker_size(code: Address, room: int) -> int:
    return tracker_bytes(records(code, PROGRAM)[0], room)


@holding_gil
def tracker_start(
    code: Address,
    tracker: Address,
    room: int,
    fps: float,
    smooth: int,
    min_size: float,
    min_score: float,
    given_boxes: int,
    thorough: int,
) -> int:
    state = records(tracker, TRACKER)[0]
    start_tracker(code, state, room, fps, smooth > 0, min_size, min_score, given_boxes > 0)
    state.thorough = thorough
    return 0


@holding_gil
def tracker_reset(tracker: Address) -> int:
    reset_tracker(records(tracker, TRACKER)[0])
    return 0


@for_python
def track(code: Address, tracker: Address, image: Address, scratch: Address, time: float) -> int:
    """The number of results, or -1 if the caller's detector is due: then call `track_boxes`."""
    state = records(tracker, TRACKER)[0]
    job = start_job(code, _image(image), scratch, _pixels(image), state.room)
    return -1 if take_frame(job, state, time) else report_tracks(job, state)


@for_python
def track_boxes(
    code: Address, tracker: Address, image: Address, scratch: Address, boxes: Address, count: int
) -> int:
    """Finish a frame with the detector's `boxes` (count, 4), and return the number of results."""
    state, sides = records(tracker, TRACKER)[0], recast(boxes, float64)
    job = resume_job(code, _image(image), scratch)
    for i in range(0, 4 * count, 4):
        admit_box(job, state, Region(sides[i], sides[i + 1], sides[i + 2], sides[i + 3]))
    return report_tracks(job, state)


@holding_gil
def head_pose(camera: Buffer, points: Buffer, count: int, angles: Buffer) -> int:
    """Fill the float64 `angles` (3,) from complex64 `points`."""
    weights, given = recast(array_of(camera).address, float64), array_of(points).address
    result = recast(array_of(angles).address, float64)
    result[0], result[1], result[2] = head_angles(weights, recast(given, complex64), count)
    return 0


@for_python
def warp_picture(
    source: Buffer, width: int, height: int, colours: int, matrix: Buffer, size: int, target: Buffer
) -> int:
    pixels, weights = recast(array_of(source).address, uint8), array_of(matrix).address
    result = recast(array_of(target).address, uint8)
    warp(pixels, width, height, colours, recast(weights, float64), size, result)
    return 0


@for_python
def ink_segments(segments: Buffer, count: int, mask: Buffer, width: int, height: int) -> int:
    """A row of the float64 `segments` has x and y of both ends, the reach and the opacity."""
    levels = recast(array_of(mask).address, uint8)
    for n in range(count):
        row = at(recast(array_of(segments).address, float64), 6 * n)
        start, end = complex(row[0], row[1]), complex(row[2], row[3])
        ink_segment(start, end, row[4], row[5], levels, width, height)
    return 0
