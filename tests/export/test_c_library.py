"""The native libraries: run on x86-64 and, under qemu, on old x86-64 CPUs and on Arm."""

import platform
import re
import sys
from functools import cache

import numpy as np
import pytest
from exported import HERE, need, run
from PIL import Image

from lbf.exporting.platforms import PLATFORMS

STRICT = "-O1", "-Wall", "-Wextra", "-Werror", "-pedantic"
# Each machine's target, compiler and emulator. The x86-64 library has a build for each of three.
MACHINES = {
    "this": ("linux-x86_64", "gcc", ()),
    "sse2": ("linux-x86_64", "gcc", ("qemu-x86_64", "-cpu", "Opteron_G1")),
    "avx": ("linux-x86_64", "gcc", ("qemu-x86_64", "-cpu", "SandyBridge")),
    "avx2": ("linux-x86_64", "gcc", ("qemu-x86_64", "-cpu", "Haswell")),
    "arm": ("linux-aarch64", "aarch64-linux-gnu-gcc", ("qemu-aarch64", "-cpu", "cortex-a53")),
}
MOST_CODE = 300_000  # bytes

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs Linux on x86-64"
)


@pytest.fixture(scope="session")
def program(folder_of, tmp_path_factory):
    """The command that runs a C file on a machine, with a model as its first argument."""

    @cache
    def build(source, model, target, compiler):
        folder, output = folder_of(model, target), tmp_path_factory.mktemp("c") / "program"
        path = folder / source if source == "example.c" else HERE / source
        options = *STRICT, "-Wno-unused-function", "-std=c99", "-static", "-pthread", "-I", folder
        run(need(compiler), *options, path, folder / "liblbf.a", "-o", output)
        return output, folder / "model.bin"

    def command(source, model, machine="this"):
        target, compiler, emulator = MACHINES[machine]
        return *map(need, emulator[:1]), *emulator[1:], *build(source, model, target, compiler)

    return command


@pytest.mark.parametrize(
    ("model", "machine"),
    [
        *((model, machine) for model in ("face68", "trees", "own") for machine in ("this", "arm")),
        *(("face68", machine) for machine in ("sse2", "avx", "avx2")),
        *((model, "this") for model in ("fast", "transfer")),
    ],
)
def test_results_are_pythons_to_the_bit(program, clip_file, expected, model, machine):
    threads = 8 if machine == "this" else 1
    output = run(*program("results.c", model, machine), *clip_file, threads)
    np.testing.assert_array_equal(np.frombuffer(output, np.float32), expected(model))


@pytest.mark.parametrize("model", ["fast", "trees"])
def test_mistakes_are_refused_and_nothing_is_read_outside(program, clip_file, model):
    texts = run(*program("refusals.c", model), *clip_file).splitlines()
    assert len(set(texts)) == len(texts) == 10


@pytest.mark.parametrize(("machine", "mode"), [("this", "L"), ("this", "RGB"), ("arm", "RGB")])
def test_the_example_prints_pythons_points(program, face68, clip, tmp_path, machine, mode):
    picture, path = Image.fromarray(clip[0]).convert(mode), tmp_path / "photo.pnm"
    picture.save(path, "PPM")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\n# as GIMP writes\n#\n", 1))
    lines = run(*program("example.c", "face68", machine), path).decode().splitlines()
    shapes = face68.find(picture)
    wanted = [f"{len(shapes)} found"]
    for shape in shapes:
        named = zip(face68.layout.names, shape.points, strict=True)
        wanted += [f"score {shape.score:.3f}", *(f"  {n}: {x:.3f} {y:.3f}" for n, (x, y) in named)]
    assert len(shapes) > 1 and lines == wanted


def test_the_example_says_what_is_wrong(program, photo_path, tmp_path):
    example, model = program("example.c", "fast")
    (short := tmp_path / "short.pgm").write_bytes(b"P5 90 90 255\nabc")
    assert b"not a binary PGM" in run(example, model, photo_path, status=1)
    assert b"do not fit together" in run(example, model, short, status=1)
    assert b"astronaut.jpg: the model is damaged" in run(example, photo_path, short, status=1)


def test_a_crowd_gives_its_best_or_says_that_it_has_no_room(program, fast, photo, tmp_path):
    face, path = np.array(Image.fromarray(photo[40:200, 145:305]).reduce(2)), tmp_path / "crowd.ppm"
    Image.fromarray(crowd := np.tile(face, (10, 10, 1))).save(path)
    lines = run(*program("example.c", "fast"), path).decode().splitlines()
    scores = [f"score {shape.score:.3f}" for shape in fast.find(crowd)]
    assert len(scores) > 64 and [line for line in lines if "score" in line] == scores[:64]
    Image.fromarray(np.tile(face, (18, 18, 1))).save(path)
    assert b"too many objects" in run(*program("example.c", "fast"), path, status=1)


def test_the_readmes_command_works_and_so_do_cpp_and_the_shared_library(
    folder_of, models, tmp_path
):
    folder = folder_of("own", "linux-x86_64")
    for file in folder.iterdir():
        (tmp_path / file.name).symlink_to(file)
    Image.new("RGB", (90, 90)).save(tmp_path / "photo.ppm")
    commands = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.S)[0]
    printed = run("sh", "-ec", commands, cwd=tmp_path)
    assert all(f"  {name}: ".encode() in printed for name in models["own"].layout.names)
    linking = "-L.", "-l:liblbf.so", "-Wl,-rpath,$ORIGIN", "-o", "shared"
    run(need("g++"), *STRICT, "-std=c++11", "-xc++", "example.c", *linking, cwd=tmp_path)
    assert run("./shared", "model.bin", "photo.ppm", cwd=tmp_path) == printed


def declared_in(folder):
    return set(re.findall(r"^\w.*\b(lbf_\w+)\(", (folder / "lbf.h").read_text(), re.M))


@pytest.mark.parametrize("target", ["linux-x86_64", "linux-aarch64"])
def test_a_shared_library_is_small_needs_nothing_and_shows_only_its_header(folder_of, target):
    library = folder_of("face68", target) / "liblbf.so"
    described = run(
        need("readelf"), "-W", "--dynamic", "--dyn-syms", "--segments", library
    ).decode()
    assert not re.search("NEEDED|TEXTREL|RWE", described)
    assert set(re.findall(r"(?:GLOBAL|WEAK) .* (\S+)$", described, re.M)) == declared_in(
        library.parent
    )
    assert library.stat().st_size <= MOST_CODE


@pytest.mark.parametrize("target", [name for name in PLATFORMS if name != "wasm"])
def test_an_archive_has_its_systems_format_and_needs_only_what_c_has(folder_of, target):
    folder = folder_of("own", target)
    (archive,) = (*folder.glob("*.a"), *folder.glob("*.lib"))
    kinds = {"linux": "elf64", "android": "elf64", "apple": "mach-o", "windows": "coff"}
    formats = re.findall("file format (.*)", run(need("llvm-objdump"), "-h", archive).decode())
    chip = "x86-64" if "x86_64" in target else "aarch64|arm64"
    assert formats and all(
        re.match(f"{kinds[PLATFORMS[target].system]}.*({chip})", f) for f in formats
    )
    symbols = re.findall(r" (\w) _*(\S+)$", run(need("llvm-nm"), "-g", archive).decode(), re.M)
    defined = {name for kind, name in symbols if kind != "U"}
    needed = {name for kind, name in symbols if kind == "U"} - defined
    apples, microsofts = {"bzero", "memset_pattern16"}, {"chkstk", "fltused"}
    assert needed <= {"memset", "memcpy", "memmove", *apples, *microsofts}
    # COFF gives constants global names, by which the linker merges them.
    ours = {name for name in defined if not re.match(r"([xyz]mm|real)@|\?\?_C@", name)}
    assert {re.sub("_(sse2|avx2|avx512)$", "", name) for name in ours} == declared_in(folder)
