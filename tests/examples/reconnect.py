#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Filters a network camera, and keeps the output running while the camera is away."""

import argparse
import sys
import time

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

# Above the time from connecting to the first frame, which includes the wait for a key frame.
FIRST_FRAME_SECONDS = 15
SILENCE_SECONDS = 3
RETRY_SECONDS = 1


def next_end(pipeline: Gst.Pipeline, timeout: int) -> Gst.Message | None:
    ends = Gst.MessageType.ERROR | Gst.MessageType.EOS
    return pipeline.get_bus().timed_pop_filtered(timeout, ends)


def play_camera(camera: Gst.Pipeline, output: Gst.Pipeline) -> str:
    """Returns why the camera's stream ended. Exits on an error that reconnecting cannot cure."""
    source, sink = camera.get_by_name("camera"), camera.get_by_name("handover")
    deadline = time.monotonic() + FIRST_FRAME_SECONDS
    n_frames = 0

    camera.set_state(Gst.State.PLAYING)
    # A camera that loses power closes no connection, so only its silence tells.
    while time.monotonic() < deadline:
        if message := next_end(output, 0) or next_end(camera, Gst.SECOND // 4):
            error = message.parse_error()[0] if message.type == Gst.MessageType.ERROR else None
            if error and not message.src.has_as_ancestor(source):
                sys.exit(error.message)
            return str(error.message) if error else "The stream ended"
        if (rendered := sink.props.stats.get_value("rendered")) > n_frames:
            n_frames, deadline = rendered, time.monotonic() + SILENCE_SECONDS
    return "The camera is silent"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uri")
    parser.add_argument("filters", help="elements, in gst-launch's syntax")
    parser.add_argument("output", help="caps with a size and a frame rate, then elements")
    arguments = parser.parse_args()

    Gst.init(None)
    # intervideosrc has its own clock: it repeats the last frame for a second, then gives black.
    output = Gst.parse_launch(f"intervideosrc ! videoconvert ! videoscale ! {arguments.output}")
    output.set_state(Gst.State.PLAYING)
    while True:
        camera = Gst.parse_launch(
            f"uridecodebin name=camera ! videoconvert ! {arguments.filters}"
            " ! videoconvert ! intervideosink name=handover sync=false"
        )
        camera.get_by_name("camera").props.uri = arguments.uri
        try:
            print(f"{play_camera(camera, output)}; reconnecting", file=sys.stderr)
        finally:
            camera.set_state(Gst.State.NULL)
        time.sleep(RETRY_SECONDS)


if __name__ == "__main__":
    main()
