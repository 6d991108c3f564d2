import os
from pathlib import Path

import leaves
import numpy as np
import pytest
from helpers import SMALL
from hypothesis import settings

import lbf
from lbf.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data_folder():
    """The real data sets, which are not part of the project."""
    folder = Path(os.environ.get("LBF_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real data sets: see docs/development.md")
    return folder


@pytest.fixture(scope="session")
def photo_path():
    return ROOT / "examples" / "astronaut.jpg"


@pytest.fixture(scope="session")
def photo(photo_path):
    return lbf.read_image(photo_path)


@pytest.fixture(scope="session")
def face68():
    return lbf.load()


@pytest.fixture(scope="session")
def fast():
    return lbf.load("face68-fast")


@pytest.fixture(scope="session", params=["face68", "face68-fast"])
def bundled(request):
    return lbf.load(request.param)


@pytest.fixture(scope="session")
def face(face68, photo):
    (shape,) = face68.find(photo)
    return shape


@pytest.fixture(scope="session")
def specimens():
    """Fifty pictures of one leaf each."""
    rng, layout = np.random.default_rng(0), lbf.Layout(leaves.NAMES)
    return lbf.Dataset(lbf.Sample(*leaves.specimen(rng, 128), layout=layout) for _ in range(50))


@pytest.fixture(scope="session")
def leaf_model(specimens):
    """It starts from the whole image, and has not seen the last ten specimens."""
    return lbf.train(specimens[:40], **SMALL)


@pytest.fixture
def lbf_(tmp_path, monkeypatch, capsys):
    """The `lbf` command, in a folder of its own. It returns all that was printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as end:
            main([str(each) for each in arguments])
        out, err = capsys.readouterr()
        assert end.value.code == status and "unexpected" not in err, err
        return out + err

    return call
