#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Hides what your own detector finds. Replace `detect`, and the two ends of the pipelines."""

import sys

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import Gst, GstVideo  # noqa: E402

N_FRAMES = 30
WIDTH, HEIGHT = 320, 240
CAPS = f"video/x-raw,format=RGBx,width={WIDTH},height={HEIGHT},framerate=30/1"
TIMEOUT = 10 * Gst.SECOND


def to_rgb(buffer: Gst.Buffer) -> NDArray[np.uint8]:
    pixels = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8)
    return pixels.reshape(HEIGHT, WIDTH, 4)[..., :3]


def detect(picture: NDArray[np.uint8]) -> list[tuple[int, int, int, int]]:
    """Returns boxes as x, y, width and height. This detector finds a white ball."""
    rows, columns = np.nonzero(picture.min(axis=2) > 200)
    if rows.size == 0:
        return []
    return [(int(columns.min()), int(rows.min()), int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1)]


def main() -> int:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        f"videotestsrc pattern=ball num-buffers={N_FRAMES} ! videoconvert ! {CAPS}"
        " ! appsink name=frames sync=false async=false max-buffers=2"
        f" appsrc name=marked format=time block=true caps={CAPS}"
        " ! cudasepredact name=redact style=solid ! appsink name=hidden sync=false async=false"
    )
    frames, marked, hidden = map(pipeline.get_by_name, ("frames", "marked", "hidden"))
    pipeline.set_state(Gst.State.PLAYING)

    n_safe = 0
    while sample := frames.emit("try-pull-sample", TIMEOUT):
        # Only a buffer that nobody else holds takes metas. The copy keeps the timestamps.
        buffer = sample.get_buffer().copy_deep()
        # A slow detector may skip frames: the element holds each box and grows it.
        if buffer.offset % 2 == 0:
            for box in detect(to_rgb(buffer)):
                GstVideo.buffer_add_video_region_of_interest_meta(buffer, "ball", *box)
        marked.emit("push-buffer", buffer)

        result = hidden.emit("try-pull-sample", TIMEOUT)
        if result is None:
            sys.exit("No frame came out; GST_DEBUG=2 shows why")
        n_safe += bool(detect(to_rgb(buffer))) and not detect(to_rgb(result.get_buffer()))

    print(f"The ball is hidden in {n_safe} of {N_FRAMES} frames")
    print(pipeline.get_by_name("redact").get_property("stats").to_string())
    pipeline.set_state(Gst.State.NULL)
    return 0 if n_safe == N_FRAMES else 1


if __name__ == "__main__":
    sys.exit(main())
