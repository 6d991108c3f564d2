import json

import pytest
from PIL import Image


@pytest.fixture
def put(tmp_path):
    """Writes text, a JSON document or, given neither, a 100 x 50 image."""

    def write(name, content=None):
        path = tmp_path / "set" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("L", (100, 50)).save(path)
        else:
            path.write_bytes(
                (content if isinstance(content, str) else json.dumps(content)).encode()
            )
        return path

    return write
