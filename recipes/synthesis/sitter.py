"""A portrait taken apart: a textured head that can turn, and a flat body behind it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from synthesis.head import Camera, HeadFitter
from synthesis.raster import FAR, blurred, depth_map, normals, ramp, sample

_CHEEKS = np.s_[3, [1, 2, 3, -4, -3, -2]]  # of the rings: skin that no beard or hair covers


@dataclass(frozen=True, eq=False)
class Sitter:
    """photo, matte: (H, W) float32, from 0 to 1. vertices: (V, 3), in the head's frame.

    seen: (V, 3) the same in the photo, by `camera`. depths: (H, W) of the head there.
    facing: (V,) how squarely the photo shows each vertex, as a cosine.
    body, body_matte: the photo without the head, whose place is filled from its surroundings.
    skin, hair: their grey levels.
    """

    photo: np.ndarray
    matte: np.ndarray
    vertices: np.ndarray
    camera: Camera
    seen: np.ndarray
    depths: np.ndarray
    facing: np.ndarray
    body: np.ndarray
    body_matte: np.ndarray
    skin: float
    hair: float

    @classmethod
    def of(
        cls,
        photo: np.ndarray,
        matte: np.ndarray,
        mesh: np.ndarray,
        fitter: HeadFitter,
        rng: np.random.Generator,
    ) -> "Sitter":
        """From a grey uint8 photo, with MediaPipe's uint8 matte and its mesh."""
        head = fitter.head
        photo = photo.astype(np.float32) / 255
        # The matte's soft edge holds the old background, so it is moved inwards.
        matte = ramp(matte.astype(np.float32) / 255, 0.55, 0.9)
        vertices, camera = fitter.fit(mesh, rng)
        seen = camera.see(vertices)
        above_neck = head.triangles[(neck_share(head.mean)[head.triangles] < 0.5).all(axis=1)]
        covered = depth_map(seen, above_neck, *photo.shape) < FAR
        # Old prints have faded, so that their darkest parts are grey.
        black = rng.uniform(0.5, 1) * np.quantile(photo[covered], 0.005)
        photo = ramp(photo, black, 1).astype(np.float32)
        outside = (blurred(covered.astype(np.float32), 1) < 0.2).astype(np.float32)
        layers, sigma = (photo * matte, matte), 1.5 * camera.scale
        filled = [
            blurred(each * outside, sigma) / (blurred(outside, sigma) + 1e-9) for each in layers
        ]
        body = np.where((outside > 0) & (matte > 0), photo, filled[0] / (filled[1] + 1e-6))
        body_matte = np.where(outside > 0, matte, ramp(filled[1], 0.35, 0.6))

        facing = -normals(seen, head.triangles)[:, 2]
        levels, shares = (sample(each, *seen.T[:2].copy()) for each in (photo, matte))
        # The crown lies more than 11.5 centimetres above the head's origin.
        scalp = (head.mean[:, 1] < -11.5) & (shares > 0.5)
        return cls(
            photo,
            matte,
            vertices,
            camera,
            seen,
            depth_map(seen, head.triangles, *photo.shape),
            facing,
            body.astype(np.float32),
            body_matte.astype(np.float32),
            skin=float(np.quantile(levels[fitter.rings[_CHEEKS]], 0.6)),
            hair=float(np.median(levels[scalp])) if scalp.any() else 0.15,
        )

    def faceless(self) -> Image.Image:
        """The body and the hair as a cutout, which shows no face."""
        layers = np.dstack([self.body, self.body_matte])
        return Image.fromarray((255 * layers).clip(0, 255).astype(np.uint8))


def neck_share(mean: np.ndarray) -> np.ndarray:
    """(V,) from 0 on the head to 1 on the neck, below a plane from the throat to the nape."""
    return ramp(0.85 * mean[:, 1] + 0.5 * mean[:, 2], 4, 8)
