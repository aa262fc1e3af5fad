#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Checks the pictures that docs/recipes.md's recipes give, and reports in TAP."""

import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pipelines import TIMEOUT, MissingError, PipelineError, has_element, judge, launch

ROOT = Path(__file__).resolve().parents[2]
# Squares of 16 pixels, black and white: a sigma of 8 or more leaves an even grey.
CHECKERS = "nullsrc=s={}:r=25:d={},geq=lum='16+219*mod(floor(X/16)+floor(Y/16),2)':cb=128:cr=128"
SHARP, BLURRED = 80, 25
RTSP_SERVER = """
import sys, gi
gi.require_versions({"Gst": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtspServer
Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    f"videotestsrc is-live=true pattern=checkers-8 ! video/x-raw,format=I420,{sys.argv[2]}"
    " ! x264enc tune=zerolatency key-int-max=5 ! rtph264pay name=pay0")
server.get_mount_points().add_factory("/stream", factory)
server.attach()
GLib.MainLoop().run()
"""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise PipelineError(complaint)


def find_command(output: str) -> list[str]:
    """Returns the words of the manual's command that writes this file."""
    text = (ROOT / "docs/recipes.md").read_text(encoding="utf-8").replace("\\\n", " ")
    return shlex.split(re.findall(rf"^.*\b{re.escape(output)}.*$", text, re.MULTILINE)[0])


def ffmpeg(*words: str | Path) -> bytes:
    if not shutil.which("ffmpeg"):
        raise MissingError("needs ffmpeg")
    return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", *words])


def make_checkers(path: Path, size: str, seconds: float) -> None:
    ffmpeg("-f", "lavfi", "-i", CHECKERS.format(size, seconds), "-pix_fmt", "yuv420p", path)


def read_luma(path: Path, width: int, height: int) -> NDArray[np.uint8]:
    pixels = ffmpeg("-i", path, "-vsync", "0", "-f", "rawvideo", "-pix_fmt", "gray", "-")
    return np.frombuffer(pixels, np.uint8).reshape(-1, height, width)


def portrait_fills_the_frame(folder: Path, rotated: bool) -> None:
    make_checkers(folder / "stored.mp4", "1280x720" if rotated else "720x1280", 0.12)
    rotation = f"rotate={90 if rotated else 0}"
    ffmpeg(
        "-i",
        folder / "stored.mp4",
        "-c",
        "copy",
        "-metadata:s:v",
        rotation,
        folder / "portrait.mp4",
    )
    launch(find_command("wide.mp4")[1:], folder, {})

    frames = read_luma(folder / "wide.mp4", 1920, 1080)
    expect(len(frames) == 3, f"{len(frames)} frames")
    expect(frames[:, :, 660:1260].std() > SHARP, "the middle is not sharp")
    for side in (frames[:, 100:-100, 100:650], frames[:, 100:-100, 1270:-100]):
        expect(side.std() < BLURRED and 80 < side.mean() < 115, "a side is not dark grey")


def render_in_ges(folder: Path, output: str) -> list[float]:
    """Returns the contrast of each frame."""
    if not shutil.which("ges-launch-1.0"):
        raise MissingError("needs ges-launch-1.0")
    make_checkers(folder / "clip.mp4", "320x240", 1.2)
    subprocess.run(
        find_command(output), cwd=folder, capture_output=True, timeout=TIMEOUT, check=True
    )
    return [frame[200:-200, 300:-300].std() for frame in read_luma(folder / output, 1280, 720)]


def ges_blurs(folder: Path) -> None:
    contrast = render_in_ges(folder, "blurred.mp4")
    expect(len(contrast) == 36 and max(contrast) < BLURRED, f"contrast {contrast}")


def ges_blurs_a_part(folder: Path) -> None:
    contrast = render_in_ges(folder, "later.mp4")
    expect(min(contrast[:18]) > SHARP and max(contrast[18:]) < BLURRED, f"contrast {contrast}")


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def await_picture(recipe: subprocess.Popen[bytes], wanted: str) -> None:
    """Reads the output until it is black, or shows the camera. It must never be sharp."""
    assert recipe.stdout
    deadline = time.monotonic() + TIMEOUT
    while time.monotonic() < deadline:
        frame = np.frombuffer(recipe.stdout.read(160 * 120), np.uint8)
        expect(frame.size == 160 * 120, "the output ended")
        expect(frame.reshape(120, 160)[24:-24, 24:-24].std() < 5, "a frame was not blurred")
        if wanted == ("camera" if frame.mean() > 60 else "black"):
            return
    raise PipelineError(f"no {wanted} picture came")


def rtsp_camera_comes_back(_folder: Path) -> None:
    probe = RTSP_SERVER.partition("Gst.init")[0]
    if subprocess.run([sys.executable, "-c", probe], check=False).returncode != 0:
        raise MissingError("needs GstRtspServer")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    camera = partial(running, sys.executable, "-c", RTSP_SERVER, port)
    output = "videorate ! video/x-raw,format=GRAY8,width=160,height=120,framerate=10/1 ! fdsink"
    script = ROOT / "tests/examples/reconnect.py"
    arguments = (f"rtsp://127.0.0.1:{port}/stream", "cudasepconv sigma=10", output)

    with running(sys.executable, script, *arguments) as recipe:
        await_picture(recipe, "black")
        with camera("width=160,height=120"):
            await_picture(recipe, "camera")
        await_picture(recipe, "black")
        # This one stops without closing its connection, and the next has another size.
        with camera("width=160,height=120") as frozen:
            await_picture(recipe, "camera")
            frozen.send_signal(signal.SIGSTOP)
            await_picture(recipe, "black")
            assert recipe.stderr
            while b"silent" not in (line := recipe.stderr.readline()):
                expect(line, "the script ended")
        with camera("width=320,height=240"):
            await_picture(recipe, "camera")


def main() -> None:
    tests: dict[str, Callable[[Path], None]] = {
        "portrait": partial(portrait_fills_the_frame, rotated=False),
        "portrait by a tag": partial(portrait_fills_the_frame, rotated=True),
        "GES": ges_blurs,
        "GES, a chain on a part": ges_blurs_a_part,
        "RTSP": rtsp_camera_comes_back,
    }
    if not has_element("cudasepconv"):
        sys.exit("GStreamer does not find the plugin")
    print(f"1..{len(tests)}")
    for name, test in tests.items():
        with tempfile.TemporaryDirectory() as work:
            print(judge(name, partial(test, Path(work))), flush=True)


if __name__ == "__main__":
    main()
