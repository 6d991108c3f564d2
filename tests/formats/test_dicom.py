import sys

import numpy as np
import pytest
from scans import save_dicom

from lbf import InputError, read_image
from lbf.formats.images import read_header
from lbf.formats.listing import list_images

pydicom = pytest.importorskip("pydicom")
RAMP = np.tile(np.arange(0, 4096, 64, np.uint16), (40, 1))


def item(**values):
    dataset = pydicom.Dataset()
    dataset.update(values)
    return [dataset]


@pytest.mark.parametrize("is_enhanced", [False, True])
@pytest.mark.parametrize("kind", ["MONOCHROME1", "MONOCHROME2"])
def test_the_first_window_applies_to_rescaled_values(tmp_path, kind, is_enhanced):
    rescale = {"RescaleSlope": 2, "RescaleIntercept": -1024}
    window = {"WindowCenter": [1000, 0], "WindowWidth": [2000, 10]}
    shared = item(
        PixelValueTransformationSequence=item(**rescale), FrameVOILUTSequence=item(**window)
    )
    tags = {"SharedFunctionalGroupsSequence": shared} if is_enhanced else rescale | window
    image = read_image(save_dicom(tmp_path / "a.dcm", RAMP, kind, **tags))
    expected = np.clip((2.0 * RAMP - 1024) / 1999, 0, 1) * 255
    np.testing.assert_allclose(255 - image if kind == "MONOCHROME1" else image, expected, atol=0.6)


def test_a_table_stands_in_for_a_window(tmp_path):
    table = np.linspace(0, 1, 2048) ** 2 * 4095
    voi = item(LUTDescriptor=[2048, 1024, 12])
    voi[0].add_new("LUTData", "US", table.astype(int).tolist())
    voi[0]["LUTDescriptor"].VR = "US"
    image = read_image(save_dicom(tmp_path / "a.dcm", RAMP, VOILUTSequence=voi))
    np.testing.assert_allclose(image, np.clip((RAMP - 1024.0) / 2047, 0, 1) ** 2 * 255, atol=0.6)


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"WindowCenter": 0, "WindowWidth": 0},
        dict.fromkeys(["WindowCenter", "WindowWidth", "RescaleSlope", "RescaleIntercept"]),
        {"RescaleSlope": 1, "RescaleIntercept": -1024},
    ],
)
def test_without_a_window_the_whole_range_shows(tmp_path, tags):
    row = read_image(save_dicom(tmp_path / "a.dcm", RAMP, **tags))[0].astype(int)
    assert row[0] == 0 and row[-1] > 245 and (np.diff(row) >= 0).all()


def test_padding_has_no_say_in_the_range(tmp_path):
    pixels = np.where(np.arange(40)[:, None] < 10, 0, 30000 + RAMP).astype(np.uint16)
    path = save_dicom(tmp_path / "a.dcm", pixels, PixelPaddingValue=0)
    assert np.ptp(read_image(path)[-1]) > 245


def test_colour_bytes_and_a_tiff_preamble(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    content = save_dicom(tmp_path / "a.dcm", pixels, "RGB").read_bytes()
    np.testing.assert_array_equal(read_image(b"II*\0" + content[4:]), pixels)
    assert read_image(content, grey=True).shape == (20, 30)


def test_a_bare_data_set_is_read(tmp_path):
    dataset = pydicom.dcmread(path := save_dicom(tmp_path / "a.dcm", RAMP))
    dataset.preamble, dataset.file_meta = None, pydicom.dataset.FileMetaDataset()
    dataset.save_as(tmp_path / "bare", implicit_vr=True)
    np.testing.assert_array_equal(read_image(tmp_path / "bare"), read_image(path))


def test_further_frames_get_a_warning(tmp_path, caplog):
    image = read_image(save_dicom(tmp_path / "a.dcm", np.array([RAMP, RAMP[:, ::-1]])))
    assert image[0, 0] < image[0, -1] and "only the first" in caplog.text


@pytest.mark.parametrize(
    ("tags", "spacing"),
    [
        ({}, None),
        ({"PixelSpacing": [0.1, 0.2], "ImagerPixelSpacing": [1, 1]}, (0.2, 0.1)),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.3, 0.3]}, (0.3, 0.3)),
    ],
)
def test_the_header_gives_the_size_and_the_spacing(tmp_path, tags, spacing):
    header = read_header(save_dicom(tmp_path / "a", RAMP, **tags))
    assert (header.shown_size, header.suffix, header.spacing) == ((64, 40), ".dcm", spacing)


def test_a_folder_gives_its_scans_whatever_they_are_called(tmp_path):
    names = ["1.2.840.7", "IM0001", "a.DCM"]
    for name in [*names, "DICOMDIR"]:
        save_dicom(tmp_path / name, RAMP)
    (tmp_path / "README").write_text("not a scan")
    assert [path.name for path in list_images(tmp_path)] == names


def test_what_cannot_be_read_is_explained(tmp_path, monkeypatch):
    content = (path := save_dicom(tmp_path / "a.dcm", RAMP)).read_bytes()
    with pytest.raises(InputError, match="damaged"):
        read_image(content[:-100])
    with pytest.raises(InputError, match="holds no image"):
        read_image(save_dicom(tmp_path / "report.dcm", RAMP, Rows=None))
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(InputError, match=r"a\.dcm: .*lbf-landmarks\[dicom\]"):
        read_image(path)
