"""DICOM files, read with pydicom and shown as a viewer shows them."""

from contextlib import suppress
from typing import IO, Any

import numpy as np
from PIL import Image, ImageFile

from lbf.arrays import to_bytes
from lbf.errors import InputError

# An enhanced file keeps in these, for each frame, what others state once.
_FRAME_GROUPS = "SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"
_FRAME_MACROS = "PixelMeasuresSequence", "PixelValueTransformationSequence", "FrameVOILUTSequence"


class DicomImage(ImageFile.ImageFile):
    """A file's first frame, in 8 bits. As with Pillow's own formats, it is decoded when needed.

    spacing: a pixel's width and height in millimetres, if the file says.
    """

    format = "DICOM"
    fp: IO[bytes]

    def _open(self) -> None:
        header = _read(self.fp, stop_before_pixels=True)
        if not (header.get("Rows") and header.get("Columns")):
            raise InputError("a DICOM file that holds no image")
        self._size = header.Columns, header.Rows
        self._mode = "L" if header.PhotometricInterpretation.startswith("MONO") else "RGB"
        self.is_animated = int(header.get("NumberOfFrames") or 1) > 1
        self.spacing = _spacing(header)
        self._is_decoded = False

    def load(self) -> Any:
        if not self._is_decoded:
            dataset = _read(self.fp)
            show = _grey if self.mode == "L" else _colour
            self.im = Image.fromarray(show(_first_frame(dataset), dataset)).im
            self._is_decoded = True
        return Image.Image.load(self)


def _read(file: IO[bytes], stop_before_pixels: bool = False) -> Any:
    """The file's data set, with what it says of the first frame at the top level."""
    try:
        import pydicom
    except ImportError:
        raise InputError("DICOM needs pydicom: pip install 'lbf-landmarks[dicom]'") from None

    file.seek(0)
    source: Any = file
    dataset = pydicom.dcmread(source, stop_before_pixels=stop_before_pixels, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:  # older programs write a bare data set
        is_implicit, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = (
            pydicom.uid.ImplicitVRLittleEndian
            if is_implicit
            else pydicom.uid.ExplicitVRLittleEndian
        )
    for group in filter(None, map(dataset.get, _FRAME_GROUPS)):
        for macro in filter(None, map(group[0].get, _FRAME_MACROS)):
            dataset.update(macro[0])
    for keyword in "RescaleSlope", "RescaleIntercept", "VOILUTFunction":
        if keyword in dataset and dataset[keyword].is_empty:
            del dataset[keyword]
    return dataset


def _spacing(header: Any) -> tuple[float, float] | None:
    """The spacing in the patient or else, as radiographs often have only that, on the detector."""
    for keyword in "PixelSpacing", "ImagerPixelSpacing":
        with suppress(TypeError, ValueError):
            between_rows, between_columns = map(float, header.get(keyword))
            if 0 < between_rows < np.inf and 0 < between_columns < np.inf:
                return between_columns, between_rows
    return None


def _first_frame(dataset: Any) -> np.ndarray:
    from pydicom.pixels import get_decoder, pixel_array

    syntax = dataset.file_meta.TransferSyntaxUID
    advice = f"its pixels are in {syntax.name}"
    try:
        if get_decoder(syntax).is_available:
            return pixel_array(dataset, index=0)
    except NotImplementedError:
        raise InputError(f"{advice}, which pydicom cannot decode") from None
    except RuntimeError:  # no decoder at hand succeeded
        advice = f"either it is damaged, or {advice}"
    raise InputError(f"{advice}, which needs a decoder: pip install 'pylibjpeg[all]'")


def _colour(stored: np.ndarray, dataset: Any) -> np.ndarray:
    from pydicom.pixels import apply_color_lut

    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    return to_bytes(stored[..., :3])


def _grey(stored: np.ndarray, dataset: Any) -> np.ndarray:
    """The standard's steps: rescale, then the first window or else table, then polarity."""
    from pydicom.pixels import apply_modality_lut, apply_voi, apply_windowing

    values = apply_modality_lut(stored, dataset)
    if _has_window(dataset):
        black, white = apply_windowing(np.array([-np.inf, np.inf]), dataset)
        grey = _stretched(apply_windowing(values, dataset), black, white)
    elif dataset.get("VOILUTSequence"):
        count, first, _ = dataset.VOILUTSequence[0].LUTDescriptor
        inputs = np.arange(first, first + (count or 2**16))
        table = apply_voi(inputs, dataset)
        grey = _stretched(np.interp(values, inputs, table), table.min(), table.max())
    else:
        padding = dataset.get("PixelPaddingValue")  # lies far below the picture's own range
        grey = to_bytes(values if padding is None else np.where(stored == padding, np.nan, values))
    is_negative = dataset.PhotometricInterpretation == "MONOCHROME1"
    return 255 - grey if is_negative or dataset.get("PresentationLUTShape") == "INVERSE" else grey


def _has_window(dataset: Any) -> bool:
    """Some programs leave the window blank, or write a width of 0 for none."""
    centre, width = dataset.get("WindowCenter"), dataset.get("WindowWidth")
    return centre is not None and width is not None and np.ravel(width)[0] > 0


def _stretched(values: np.ndarray, black: float, white: float) -> np.ndarray:
    return np.rint((values - black) * (255 / ((white - black) or 1))).astype(np.uint8)
