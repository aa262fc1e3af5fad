#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Plays a spread of FFmpeg's files through the README's first pipeline, and reports in TAP."""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from pipelines import MissingError, PipelineError, find_pipelines, has_element, judge, launch

FRAMES = 4
PICTURE = f"-f lavfi -i testsrc2=s=192x144:r=25:d={FRAMES / 25}"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=error:pools=none"
RECIPES = {
    "été à Paris, with sound.mp4": "-f lavfi -i sine=d=0.16 -c:v libx264 -c:a aac",
    "variable rate.mkv": "-vf setpts=N*N -vsync vfr -c:v libx264",
    "interlaced.ts": "-c:v mpeg2video -flags +ildct+ilme",
    "hevc-12-bit.mp4": f"{X265} -pix_fmt yuv420p12le",
    "gbr-10-bit.mkv": "-c:v ffv1 -pix_fmt gbrp10le",
    "411.avi": "-c:v ffv1 -pix_fmt yuv411p",
    "410.avi": "-c:v ffv1 -pix_fmt yuv410p",
    "odd size.webm": "-vf scale=97:75 -c:v libvpx-vp9 -deadline realtime",
    "prores-4444.mov": "-c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le",
    "v210.mov": "-c:v v210",
    "16-bit.png": "-frames:v 1 -pix_fmt rgb48be",
    "写真.jpg": "-frames:v 1 -pix_fmt yuvj422p",
}


def make_file(path: Path, recipe: str) -> None:
    if not shutil.which("ffmpeg"):
        raise MissingError("needs ffmpeg")
    command = ["ffmpeg", "-nostdin", "-v", "error", *f"{PICTURE} {recipe}".split(), str(path)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise MissingError(f"FFmpeg cannot make it: {' '.join(result.stderr.split())}")


def play(command: str, name: str, recipe: str) -> None:
    replacements = {
        "location=clip.mp4": [f"location={name}"],
        "autovideosink": ["video/x-raw,format=BGRx", "!", "multifilesink", "location=frame-%d"],
    }
    words = [new for old in shlex.split(command)[1:] for new in replacements.get(old, [old])]
    expected = 1 if "-frames:v 1" in recipe else FRAMES

    with tempfile.TemporaryDirectory() as work:
        folder = Path(work)
        make_file(folder / name, recipe)
        log = launch(words, folder, {})
        frames = {frame.read_bytes() for frame in folder.glob("frame-*")}
    if len(frames) != expected:
        raise PipelineError(f"{len(frames)} different frames, not {expected}\n{log}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readme", type=Path)
    command = next(find_pipelines(parser.parse_args().readme)).command

    if not has_element("cudasepconv"):
        sys.exit("GStreamer does not find the plugin")
    print(f"1..{len(RECIPES)}")
    for name, recipe in RECIPES.items():
        print(judge(f"- {name}", partial(play, command, name, recipe)), flush=True)


if __name__ == "__main__":
    main()
