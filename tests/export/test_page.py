"""The page, in headless Chromium, with a clip as its camera."""

import base64
from contextlib import contextmanager

import av
import numpy as np
import pytest
from exported import need
from PIL import Image

import lbf

# Keeps the first frames that the page reads, with their shapes.
LISTEN = """() => {
    window.seen = [];
    document.addEventListener("shapes", ({ detail }) => seen.length < 12 && seen.push(detail));
}"""
FETCH = """(count) => seen.slice(0, count).map(({ pixels, time, shapes }) => ({
    pixels: btoa(Array.from(pixels.data, (byte) => String.fromCharCode(byte)).join("")),
    width: pixels.width, time, ids: shapes.map((shape) => shape.id),
    points: shapes.map((shape) => [...shape.points]),
}))"""
INKED = """() => {
    const { width, height } = overlay;
    return overlay.getContext("2d").getImageData(0, 0, width, height).data.some((byte) => byte);
}"""


def write_video(path, clip, codec):
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, 10, width=442, height=280, pix_fmt="yuv420p")
        for frame in clip[:, :280, :442]:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "rgb24")))
        file.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def launch():
    need("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield lambda *flags: driver.chromium.launch(executable_path=need("chromium"), args=flags)


@pytest.fixture(scope="module")
def browser(launch, clip, tmp_path_factory):
    camera = write_video(tmp_path_factory.mktemp("camera") / "clip.y4m", clip, "wrapped_avframe")
    return launch(
        "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"
    )


@contextmanager
def opened(browser, address, **options):
    """The page, which must not throw."""
    with browser.new_context(**options) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.evaluate(LISTEN)
        yield page
    assert errors == []


def seen_by(page, count):
    """Each of the first frames, and what the page made of it."""
    for _ in range(900):  # wait_for_function would need eval, which the page forbids
        if page.evaluate("() => seen.length") >= count:
            break
        page.wait_for_timeout(100)
    frames = page.evaluate(FETCH, count)
    assert len(frames) == count, page.inner_text("#notice")
    for each in frames:
        pixels = np.frombuffer(base64.b64decode(each["pixels"]), np.uint8)
        yield pixels.reshape(-1, each["width"], 4), each


def flat(shapes):
    return [shape.points.ravel().tolist() for shape in shapes]


def test_the_camera_is_tracked_as_in_python_and_nothing_is_sent(browser, serve, folder_of, face68):
    address, asked = serve(folder_of("face68", "wasm"))
    with opened(browser, address, permissions=["camera"]) as page:
        page.click("#camera")
        tracker = lbf.Tracker(face68)
        for frame, told in seen_by(page, 6):
            shapes = tracker.update(frame, told["time"])
            assert len(shapes) >= 2 and told["points"] == flat(shapes)
            assert told["ids"] == [shape.id for shape in shapes]
        assert page.inner_text("#fitting").endswith(" ms") and page.evaluate(INKED)
        assert page.evaluate("() => fetch('TERMS.txt').then(() => 'sent', () => 'no')") == "no"
        page.evaluate("() => { window.track = video.srcObject.getTracks()[0]; }")
        page.click("#camera")
        assert page.evaluate("() => track.readyState") == "ended" and not page.evaluate(INKED)
    own = "", "page.css", "page.js", "lbf.js", "about.js", "lbf.wasm", "model.bin"
    assert sorted(asked) == sorted(f"GET /{name}" for name in own)


def test_a_photo_and_a_video_on_a_phone(browser, serve, folder_of, fast, clip, tmp_path):
    turned, exif = Image.fromarray(clip[0]).transpose(Image.Transpose.ROTATE_90), Image.Exif()
    exif[0x0112] = 6  # as a phone stores a photo
    turned.save(photo := tmp_path / "photo.jpg", exif=exif, quality=95)
    phone = {"viewport": {"width": 320, "height": 640}, "is_mobile": True}
    with opened(browser, serve(folder_of("fast", "wasm"))[0], **phone) as page:
        page.wait_for_selector("#choose:enabled")
        page.set_input_files("#file", photo)
        ((pixels, told),) = seen_by(page, 1)
        assert told["points"] == flat(fast.find(pixels))
        assert np.abs(np.subtract(told["points"], flat(fast.find(lbf.read_image(photo))))).max() < 1
        assert page.evaluate("() => document.documentElement.scrollWidth") == 320

        page.evaluate("() => { seen.length = 0; }")
        page.set_input_files("#file", write_video(tmp_path / "clip.webm", clip, "libvpx"))
        ((pixels, told),) = seen_by(page, 1)
        assert told["points"] == flat(lbf.Tracker(fast).update(pixels)) != []


def test_troubles_are_named_and_users_text_stays_text(browser, serve, folder_of, models, tmp_path):
    folder = folder_of("own", "wasm")
    with opened(browser, serve(folder)[0]) as page:
        page.click("#camera")
        page.wait_for_selector("text=The camera is blocked")
        assert page.text_content("#terms") == models["own"].terms
        for name, kind in ("<i>.png", "image/png"), ("<i>.mp4", "video/mp4"):
            page.set_input_files("#file", {"name": name, "mimeType": kind, "buffer": b"not one"})
            page.wait_for_selector(f"text={name} cannot be opened")
    with opened(browser, (folder / "index.html").as_uri()) as page:
        page.wait_for_selector("text=This page needs a web server")
    for file in folder.iterdir():
        (tmp_path / file.name).write_bytes(
            file.read_bytes()[: 999 if file.suffix == ".bin" else None]
        )
    with opened(browser, serve(tmp_path)[0]) as page:
        page.wait_for_selector("text=the model is damaged")


def test_the_lack_of_a_camera_is_named(launch, serve, folder_of):
    browser = launch("--use-fake-device-for-media-stream=device-count=0")
    with opened(browser, serve(folder_of("own", "wasm"))[0], permissions=["camera"]) as page:
        page.click("#camera")
        page.wait_for_selector("text=No camera was found")
