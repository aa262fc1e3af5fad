#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs each pipeline in the manual for a few frames, and reports in TAP.

A pipeline is a gst-launch-1.0 command in a code block. One that cannot run here has the line
"# Untested: REASON" above it.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

FRAMES = 5
TIMEOUT = 60
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^ *# Untested: (\S.*)\n)?^ *((?:.*\\\n)*.+)", re.MULTILINE)

# recipes.py runs these.
RECIPE_PROGRAMS = ("ges-launch-1.0", "tests/examples/reconnect.py")

CAMERA_CAPS = "video/x-raw,format={YUY2,NV12,I420}"
CAMERA = f"videotestsrc num-buffers={FRAMES} ! capsfilter caps={CAMERA_CAPS}"
CAMERAS = {"v4l2src", "pipewiresrc", "autovideosrc", "libcamerasrc"}
OUTLETS = {"autovideosink", "glimagesink", "xvimagesink", "waylandsink", "v4l2sink"}
WITHOUT_GPU = {
    "nvh264dec": "capsfilter caps=video/x-h264,stream-format=byte-stream ! avdec_h264",
    "nvh264enc": "x264enc",
    "cudaupload": "identity",
    "cudadownload": "identity",
    "cudaconvert": "videoconvert",
    "cudascale": "videoscale",
    "cudaconvertscale": "videoconvert ! videoscale",
}
WITHOUT_NVENC = {"nvh264enc": "cudadownload ! x264enc"}

PICTURE = "-f lavfi -i testsrc2=s=512x512:r=25:d=0.2"
VIDEO = f"{PICTURE} -f lavfi -i sine=d=0.2 -c:v libx264 -pix_fmt yuv420p -c:a aac"
RECIPES = {
    r"\.(mp4|mov|mkv)$": VIDEO,
    r"mask.*\.png$": f"{PICTURE} -frames:v 1 -pix_fmt gray",
    r"\.png$": f"{PICTURE} -frames:v 1 -pix_fmt rgba",
    r"\.jpe?g$": f"{PICTURE} -frames:v 1",
}


class MissingError(Exception):
    """This machine lacks a program or an element."""


class UnfetchedError(Exception):
    """The data folder lacks a model or the runtime, which no test may require."""


class PipelineError(Exception):
    """The pipeline is wrong."""


@dataclass
class Pipeline:
    place: str
    command: str
    untested: str | None


def find_pipelines(page: Path) -> Iterator[Pipeline]:
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        for found in COMMAND.finditer(block[2]):
            command = found[2].replace("\\\n", " ")
            fragment = " ! " in command and block[1] in ("", "sh", "bash", "text")
            if command.startswith(RECIPE_PROGRAMS):
                continue
            if ("gst-launch-1.0" in command or fragment) and not command.startswith("#"):
                line = text.count("\n", 0, block.start(2) + found.start(2)) + 1
                yield Pipeline(f"{page.name}:{line}", command, found[1])


@cache
def has_element(name: str) -> bool:
    result = subprocess.run(["gst-inspect-1.0", name], capture_output=True, check=False)
    return b"Factory Details" in result.stdout


def supply_file(name: str, folder: Path) -> None:
    """Puts an input file of this name in the folder, from those made so far in its parent."""
    made = folder.parent / Path(name).name
    recipe = next((how for ending, how in RECIPES.items() if re.search(ending, name)), None)
    if not recipe:
        raise PipelineError(f"there is no recipe for a file like {name}")
    if not shutil.which("ffmpeg"):
        raise MissingError("needs ffmpeg")
    if not made.exists():
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *recipe.split(), made], check=True)
    shutil.copy(made, folder)


def split_elements(words: list[str]) -> list[list[str]]:
    """Groups each element with its properties. Links, caps and pad names stand alone."""
    groups: list[list[str]] = []
    for word in words:
        if groups and re.match(r"[\w:-]+=", word):
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups


class Adapter:
    """Replaces what a test cannot have, and notes the files that the pipeline must write."""

    def __init__(self, folder: Path, stand_ins: dict[str, str]) -> None:
        self.folder = folder
        self.stand_ins = stand_ins
        self.outputs: list[str] = []

    def new_sink(self) -> str:
        self.outputs.append(f"sink-{len(self.outputs)}")
        return f"filesink location={self.outputs[-1]}"

    def adapt_element(self, group: list[str], rest: str) -> list[str]:
        name = group[0]
        properties = dict(word.split("=", 1) for word in group[1:])
        if name in CAMERAS:
            return CAMERA.split() + (["!", "jpegenc"] if rest.startswith("! image/jpeg") else [])
        if name in OUTLETS:
            return f"capsfilter caps=video/x-raw ! {self.new_sink()}".split()
        if name in ("autoaudiosink", "fakesink"):
            return self.new_sink().split()
        if name in self.stand_ins:
            return self.stand_ins[name].split()
        if name in ("videotestsrc", "audiotestsrc"):
            return [*group, f"num-buffers={FRAMES}"]
        if name == "filesrc" or "uri" in properties:
            supply_file(properties.get("uri") or properties["location"], self.folder)
        if name == "filesink":
            self.outputs.append(properties["location"])
        if name.startswith("playbin"):
            return [*group, f"video-sink={self.new_sink()}", "audio-sink=fakesink"]
        return group

    def adapt(self, words: list[str]) -> list[str]:
        groups = split_elements(words)
        adapted = []
        for index, group in enumerate(groups):
            rest = " ".join(later[0] for later in groups[index + 1 :])
            adapted += self.adapt_element(group, rest)
        return adapted


def launch(words: list[str], folder: Path, variables: dict[str, str]) -> str:
    """Runs a pipeline to its end, and returns what it printed."""
    result = subprocess.run(
        ["gst-launch-1.0", "--no-fault", *words],
        cwd=folder,
        env={**os.environ, "G_DEBUG": "fatal-warnings", "LC_ALL": "C.UTF-8", **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=TIMEOUT,
        check=False,
    )

    missing = re.search(r'no element "(?!cudasep)(.*)"|missing a plug-in', result.stdout)
    if missing:
        raise MissingError(f"needs {missing[1] or 'a decoder'}")
    if absent := re.search(
        r"(The model .* is not in|ONNX Runtime's .* is neither) .*", result.stdout
    ):
        raise UnfetchedError(absent[0])
    if result.returncode != 0 or "Refused" in result.stdout:
        raise PipelineError(f"status {result.returncode}\n{result.stdout}")
    return result.stdout


def run_pipeline(command: str, folder: Path, gpu: bool) -> None:
    if not gpu:
        command = command.replace("(memory:CUDAMemory)", "").replace("backend=cuda", "backend=cpu")
    words = shlex.split(command.partition(" # ")[0].replace("$PWD", str(folder)))
    if "gst-launch-1.0" not in words:
        raise PipelineError('make it a whole command, or put "# Untested: REASON" above it')

    if any(word.endswith("=") for word in words):
        raise PipelineError("the shell leaves a value empty, so it would take the next word")

    start = words.index("gst-launch-1.0")
    variables = dict(word.split("=", 1) for word in words[:start])
    stand_ins = WITHOUT_GPU if not gpu else {} if has_element("nvh264enc") else WITHOUT_NVENC
    adapter = Adapter(folder, stand_ins)
    log = launch(adapter.adapt(words[start + 1 :]), folder, variables)

    if not adapter.outputs:
        raise PipelineError("it has no sink that this test can look into")
    for output in adapter.outputs:
        if (folder / output).stat().st_size == 0:
            raise PipelineError(f"nothing reached {output}\n{log}")


def judge(name: str, test: Callable[[], None]) -> str:
    """Runs a test, and returns its line of TAP."""
    try:
        test()
    except UnfetchedError as error:
        return f"ok {name} # SKIP {error}"
    except (MissingError, PipelineError, subprocess.TimeoutExpired) as error:
        if isinstance(error, MissingError) and os.getenv("CUDASEPCONV_REQUIRE_ELEMENTS") != "1":
            return f"ok {name} # SKIP {error}"
        print(f"{name}: {error}", file=sys.stderr)
        return f"not ok {name}"
    return f"ok {name}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder with README.md and docs")
    parser.add_argument("--gpu", action="store_true", help="use NVIDIA's elements, not stand-ins")
    arguments = parser.parse_args()

    pages = [arguments.root / "README.md", *sorted(arguments.root.glob("docs/*.md"))]
    pipelines = [pipeline for page in pages for pipeline in find_pipelines(page)]
    if not pipelines:
        sys.exit("The manual has no pipelines")
    # This also fills the registry, whose scan of other plugins may well warn.
    if not has_element("cudasepconv"):
        sys.exit("GStreamer does not find the plugin")
    if arguments.gpu and not has_element("nvh264dec"):
        if os.getenv("CUDASEPCONV_REQUIRE_GPU") == "1":
            sys.exit("There is no nvh264dec")
        print("1..0 # SKIP There is no nvh264dec")
        return

    print(f"1..{len(pipelines)}")
    with tempfile.TemporaryDirectory() as work:
        for pipeline in pipelines:
            if pipeline.untested:
                print(f"ok {pipeline.place} # SKIP {pipeline.untested}")
                continue
            folder = Path(tempfile.mkdtemp(dir=work))
            test = partial(run_pipeline, pipeline.command, folder, arguments.gpu)
            print(judge(pipeline.place, test), flush=True)


if __name__ == "__main__":
    main()
