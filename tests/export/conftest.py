from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from core.test_runtime import with_transfer, with_two_hands
from exported import clip_of, need, python_results
from helpers import opened

import lbf

ODD_NAMES = ('tip "a"\\', "*/ ??/", "</script><b>", "é翅\n7", "%s{{ 1 }}", "\u2028`${x}`")
ODD_TERMS = "<img src=x onerror=alert(1)> */\n  Second line: © {{ x }}"


@pytest.fixture(scope="session")
def models(face68, fast):
    """Of every kind. "own" has no detector, and its names and terms look like code."""
    trees, own = opened("format1-face")[0], opened("format1")[0]
    names = ODD_NAMES + own.layout.names[len(ODD_NAMES) :]
    layout = replace(own.layout, names=names[: len(own.layout)])
    own = replace(own, layout=layout, terms=ODD_TERMS, detector=None, home=(0.1, 0.1, 0.9, 0.9))
    made = {"trees": with_two_hands(trees), "own": own, "transfer": with_transfer(fast)}
    return {"face68": face68, "fast": fast} | made


@pytest.fixture(scope="session")
def folder_of(models, tmp_path_factory):
    """The folder of a model's export for a target. It is made once."""
    need("ziglang")

    @cache
    def folder(model, target):
        path = tmp_path_factory.mktemp(f"{model}-{target}")
        lbf.export(models[model], target, path)
        return path

    return folder


@pytest.fixture(scope="session")
def clip(photo):
    return clip_of(photo)


@pytest.fixture(scope="session")
def clip_file(clip, tmp_path_factory):
    """The frames' bytes, and the arguments that describe them."""
    path = tmp_path_factory.mktemp("clip") / "clip.rgb"
    clip.tofile(path)
    return path, clip.shape[2], clip.shape[1], len(clip)


@pytest.fixture(scope="session")
def expected(models, clip):
    return cache(lambda model: python_results(models[model], clip))


@pytest.fixture(scope="session")
def serve():
    """Serves a folder on this machine. Returns its address, and a list of what is asked for."""
    with ExitStack() as stack:

        def start(folder):
            asked = []

            class Handler(SimpleHTTPRequestHandler):
                def log_request(self, *_):
                    asked.append(f"{self.command} {self.path}")

            server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
            Thread(target=stack.enter_context(server).serve_forever, args=(0.02,)).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}/", asked

        yield start
