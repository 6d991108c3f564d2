"""The runtime's fits, scans and suppression over NumPy arrays of many items, for training.

A `program` is the uint8 block that holds the arrays which a record's offsets point to.
"""

import numpy as np
from numpy import complex64, complex128, int64

from lbf.kernels.cascade import cascade_scratch, fit_cascade
from lbf.kernels.frames import frame_of, zoom_of
from lbf.kernels.jit import inline, kernel, tiny_kernel
from lbf.kernels.network import (
    network_tiling,
    read_outputs,
    run_network,
    scan_with_network,
    window_on,
)
from lbf.kernels.pointers import at, pointer, recast, records
from lbf.kernels.poses import enclosing_pose, shape_distance, spread_of
from lbf.kernels.pyramid import (
    Tile,
    Tiling,
    axis_of,
    cover,
    plan_pyramid,
    taps_for,
    tile_of,
    turns_of,
    whole_image,
)
from lbf.kernels.records import (
    CASCADE,
    FACING,
    FIT,
    NETWORK,
    POINTS,
    PROGRAM,
    SIGHTING,
    TREES,
    TileRecord,
)
from lbf.kernels.scan import scan_with_trees, tree_tiling
from lbf.kernels.sightings import pose_of, suppress
from lbf.kernels.steps import image_for

FROM_POINTS = -1


@tiny_kernel
def measure_scratch(program: np.ndarray) -> int:
    return cascade_scratch(records(pointer(program), PROGRAM)[0])


@kernel
def fit_all(
    program: np.ndarray, images: np.ndarray, box_facing: int, fits: np.ndarray, scratch: np.ndarray
) -> None:
    """Fill each row of `fits`, starting from its image's box with the facing `box_facing`.

    If that is FROM_POINTS, a fit starts from the points and the facing that it holds.
    images: one for each fit, or one for all. scratch: `measure_scratch` aligned bytes.
    """
    code = pointer(program)
    facings = records(at(code, records(code, PROGRAM)[0].facings_at), FACING)
    for n in range(len(fits)):
        image, fit = image_for(images, n), records(pointer(fits[n]), FIT)[0]
        if box_facing != FROM_POINTS:
            fit.facing = box_facing
        cascade = records(at(code, facings[int64(fit.facing)].whole_at), CASCADE)[0]
        fit_cascade(code, cascade, image, box_facing != FROM_POINTS, fit, pointer(scratch))


@tiny_kernel
def compare_all(
    program: np.ndarray, fits: np.ndarray, poses: np.ndarray, distances: np.ndarray
) -> None:
    """Fill `poses` (2, N) for the rows of `fits`, and their `distances` (N, F) from each facing."""
    code = pointer(program)
    head = records(code, PROGRAM)[0]
    facings, count = records(at(code, head.facings_at), FACING), head.landmarks
    for n in range(len(fits)):
        points = recast(at(pointer(fits[n]), POINTS), complex64)
        own, spread = records(pointer(fits[n]), FIT)[0].facing, spread_of(points, count)
        for f in range(head.facings):
            unit = recast(at(code, facings[f].unit_at), complex128)
            distances[n, f] = facings[f].handicap + shape_distance(points, spread, unit, count)
            if f == own:
                pose = enclosing_pose(points, unit, count)
                poses[0, n], poses[1, n] = complex(pose.a, pose.b), complex(pose.x, pose.y)


@tiny_kernel
def tiling_of(program: np.ndarray, is_network: bool) -> Tiling:
    """For a `program` that starts with a network's record, or else with boosted trees'."""
    code = pointer(program)
    if is_network:
        return network_tiling(records(code, NETWORK)[0])
    return tree_tiling(records(code, TREES)[0])


@tiny_kernel
def list_tiles(
    tiling: Tiling,
    sides: tuple[int, int],
    sizes: tuple[float, float, float],
    upright: complex,
    turns: int,
    tiles: np.ndarray,
) -> int:
    """Fill as many `tiles` as there is room for, finest first, and count all that there are.

    sizes: the smallest, the largest and the smallest turned. upright: the first direction.
    """
    (width, height), (smallest, largest, smallest_turned), count = sides, sizes, 0
    pyramid = plan_pyramid(tiling, min(width, height), smallest, largest, turns, smallest_turned)
    for level in range(pyramid.levels):
        for turn in range(turns_of(pyramid, level)):
            axis = upright * axis_of(pyramid, level, turn)
            sheet = cover(tiling, axis, whole_image(width, height))
            for number in range(sheet.across * sheet.down):
                if count < len(tiles):
                    tile, listed = tile_of(tiling, sheet, number), tiles[count]
                    listed.axis, listed.origin = axis, complex(tile.frame.x, tile.frame.y)
                    listed.width, listed.height, listed.taps = tile.width, tile.height, tile.taps
                count += 1
    return count


@inline
def _tile(listed: TileRecord) -> Tile:
    return Tile(frame_of(listed.axis, listed.origin), listed.width, listed.height, listed.taps)


@kernel
def propose_with_network(
    program: np.ndarray,
    images: np.ndarray,
    tiles: np.ndarray,
    least: float,
    scratch: np.ndarray,
    found: np.ndarray,
) -> int:
    """`scan_with_network` on the first tile of the first image."""
    code, seen = pointer(program), records(pointer(found), SIGHTING)
    network = records(code, NETWORK)[0]
    tile = _tile(tiles[0])
    source = image_for(images, 0), tile.frame, tile.taps
    return scan_with_network(code, network, source, tile, least, pointer(scratch), seen)


@kernel
def propose_with_trees(
    program: np.ndarray,
    images: np.ndarray,
    tiles: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> int:
    """`scan_with_trees` on the first tile of the first image."""
    code, seen = pointer(program), records(pointer(found), SIGHTING)
    detector = records(code, TREES)[0]
    return scan_with_trees(
        code, detector, image_for(images, 0), _tile(tiles[0]), pointer(scratch), seen
    )


@kernel
def look_at_all(
    program: np.ndarray,
    images: np.ndarray,
    facings: int,
    taps: int,
    scratch: np.ndarray,
    seen: np.ndarray,
) -> None:
    """Replace each of `seen` by what a network says of that place."""
    code = pointer(program)
    network = records(code, NETWORK)[0]
    for n in range(len(seen)):
        place = records(pointer(seen), SIGHTING)[n]
        pose, side = pose_of(place), network.window
        frame = window_on(network, pose)
        source = image_for(images, 0), frame, taps or taps_for(zoom_of(frame))
        said = run_network(code, network, source, side, side, pointer(scratch))
        read_outputs(said, pose, facings, place)


@tiny_kernel
def suppress_all(seen: np.ndarray, reach: float, slack: float, scratch: np.ndarray) -> int:
    listed = records(pointer(seen), SIGHTING)
    return suppress(listed, len(seen), reach, slack, False, pointer(scratch))
