"""The ES module, under Node."""

import json

import numpy as np
import pytest
from exported import HERE, need, run
from PIL import Image


def node(folder, code):
    """What `code` prints as JSON. It has the folder's `model`."""
    start = "import { load } from './lbf.js'; const model = await load();"
    return json.loads(run(need("node"), "--input-type=module", "-e", start + code, cwd=folder))


@pytest.mark.parametrize("model", ["face68", "trees", "own", "transfer"])
def test_results_are_pythons_to_the_bit(folder_of, clip_file, expected, model):
    output = run(need("node"), HERE / "results.mjs", folder_of(model, "wasm"), *clip_file)
    np.testing.assert_array_equal(np.frombuffer(output, np.float32), expected(model))


def test_names_and_terms_stay_text(folder_of, models):
    told = node(folder_of("own", "wasm"), "console.log(JSON.stringify([model.names, model.terms]))")
    assert told == [list(models["own"].layout.names), models["own"].terms]


def test_all_of_a_crowd_is_found(folder_of, fast, photo, tmp_path):
    face = np.array(Image.fromarray(photo[40:200, 145:305]).convert("L").reduce(2))
    (crowd := np.tile(face, (18, 18))).tofile(path := tmp_path / "crowd")
    code = f"""const data = (await import("node:fs")).readFileSync({json.dumps(str(path))});
        const shapes = model.find({{ data, width: {len(crowd)}, height: {len(crowd)} }});
        console.log(JSON.stringify(shapes.map((shape) => shape.score)));"""
    scores = node(folder_of("fast", "wasm"), code)
    assert len(scores) > 256 and scores == [shape.score for shape in fast.find(crowd)]


def test_the_code_is_small_and_imports_nothing(folder_of):
    folder = folder_of("face68", "wasm")
    assert sum((folder / name).stat().st_size for name in ("lbf.wasm", "lbf.js")) <= 300_000
    code = """const code = (await import("node:fs")).readFileSync("lbf.wasm");
        console.log(JSON.stringify(WebAssembly.Module.imports(new WebAssembly.Module(code))));"""
    assert node(folder, code) == []


def test_the_types_accept_right_uses_and_refuse_wrong_ones(folder_of, tmp_path):
    (tmp_path / "lbf.d.ts").symlink_to(folder_of("own", "wasm") / "lbf.d.ts")
    (tmp_path / "use.ts").write_text("""
        import { load } from "./lbf.js";
        const model = await load({ model: new Uint8Array(9) });
        for (const image of [document.createElement("video"), new ImageData(9, 9)]) {
            const [shape] = model.find(image, { limit: 1 });
            const yaw: number | undefined = model.align(image, shape.box).pose?.yaw;
        }
        model.tracker({ smooth: false }).update(model.createImage(9, 9, "grey"), 0.04);
        // @ts-expect-error
        model.find("photo.jpg");
        // @ts-expect-error
        model.tracker({ limit: 1 });
    """)
    options = "--noEmit", "--strict", "--target", "es2022", "--module", "es2022"
    assert run(need("tsc"), *options, "use.ts", cwd=tmp_path) == b""
