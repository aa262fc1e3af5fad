# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs cudasep in a folder of its own, and reads its results with FFmpeg and ExifTool."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
PORTRAIT = HERE.parents[1] / "docs/images/regions.jpg"
CUDASEP = os.path.abspath(os.environ["CUDASEP"])
TIMEOUT = 300
WIDTH, HEIGHT = 96, 64
# Smooth, so that encoders keep it, and different in every frame and every corner.
PATTERN = f"-f lavfi -i testsrc2=s={WIDTH}x{HEIGHT}:r=10:d=1,gblur=sigma=1.5"
WHITE = f"-f lavfi -i color=white:s={WIDTH}x{HEIGHT}:r=10:d=1"
SOUND = "-f lavfi -i sine=d=1"
H264 = "-c:v libx264 -pix_fmt yuv420p -crf 10"
X265 = "-c:v libx265 -preset ultrafast -crf 10 -x265-params log-level=none:pools=none"
UNCHANGED = "blur --sigma 0 --quality 100"

Pixels = NDArray[np.int32]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def require(self, found: object, what: str) -> None:
        if not found:
            if os.getenv("CUDASEPCONV_REQUIRE_ELEMENTS") == "1":
                self.fail(f"needs {what}")
            self.skipTest(f"needs {what}")

    def tool(self, program: str, arguments: str) -> bytes:
        self.require(shutil.which(program), program)
        result = subprocess.run(
            [program, *shlex.split(arguments)], capture_output=True, timeout=TIMEOUT, check=False
        )
        self.assertEqual(result.returncode, 0, result.stderr.decode(errors="replace"))
        return result.stdout

    def ffmpeg(self, arguments: str) -> bytes:
        return self.tool("ffmpeg", f"-nostdin -v error -y {arguments}")

    def probe(self, path: str, entries: str, options: str = "") -> Any:
        arguments = f"-v error -of json -show_entries {entries} {options} {shlex.quote(path)}"
        return json.loads(self.tool("ffprobe", arguments))

    def streams(self, path: str, fields: str) -> list[str]:
        """For each track, these fields with spaces between them."""
        found = self.probe(path, f"stream={fields}")["streams"]
        return [" ".join(str(s[f]) for f in fields.split(",") if f in s) for s in found]

    def times(self, path: str) -> list[float]:
        found = self.probe(path, "frame=best_effort_timestamp_time", "-select_streams v:0")
        return [
            round(float(f.get("best_effort_timestamp_time", "nan")), 3) for f in found["frames"]
        ]

    def pixels(self, path: str, pixel_format: str = "rgb24", options: str = "") -> Pixels:
        """The frames as a player shows them, one in each row."""
        source = f"-i {shlex.quote(path)} {options} -vsync passthrough -pix_fmt {pixel_format}"
        data = self.ffmpeg(f"{source} -an -sn -f rawvideo -")
        depth = np.uint16 if pixel_format.endswith("le") else np.uint8
        return np.frombuffer(data, depth).astype(np.int32).reshape(len(self.times(path)), -1)

    def dark(self, path: str) -> NDArray[np.bool_]:
        """Where frames of the usual size are dark, by frame, row and column."""
        return (self.pixels(path, "gray") < 128).reshape(-1, HEIGHT, WIDTH)

    def assert_alike(self, one: Pixels, other: Pixels, tolerance: float = 3) -> None:
        self.assertEqual(one.shape, other.shape)
        self.assertLessEqual(np.abs(one - other).mean(axis=1).max(), tolerance)

    def attempt(self, arguments: str, **options: Any) -> subprocess.CompletedProcess[str]:
        job, *rest = shlex.split(arguments)
        return subprocess.run(
            [CUDASEP, job, "--backend", "cpu", *rest],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT,
            check=False,
            **options,
        )

    def succeed(self, arguments: str, note: str | None = None) -> str:
        """Returns the summary. Stderr must match `note`, or else be empty."""
        result = self.attempt(arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, note or r"\A\Z")
        return result.stdout

    def refuse(self, arguments: str, reason: str, status: int = 1, **options: Any) -> None:
        """The command must fail for this reason, and leave every file as it was."""
        before = read_folder()
        result = self.attempt(arguments, **options)
        self.assertRegex(result.stderr, reason)
        self.assertEqual(result.returncode, status)
        self.assertEqual(read_folder(), before)


def read_folder() -> dict[str, bytes]:
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def set_display_matrix(path: str, a: int, b: int, c: int, d: int) -> None:
    """Has players show the pixel x, y of an MP4's first track at a x + c y, b x + d y."""
    data = bytearray(Path(path).read_bytes())
    start = data.index(b"tkhd") + 44
    data[start : start + 20] = (np.array((a, b, 0, c, d)) << 16).astype(">i4").tobytes()
    Path(path).write_bytes(data)
