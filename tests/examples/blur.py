#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Filters one row of pixels from Python, with a Gaussian and then with taps of its own."""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

DOT = bytes([0, 0, 0, 160, 0, 0, 0, 0])


def filter_row(pipeline: Gst.Pipeline, row: bytes) -> list[int]:
    pipeline.get_by_name("source").emit("push-buffer", Gst.Buffer.new_wrapped(row))
    sample = pipeline.get_by_name("sink").emit("try-pull-sample", 10 * Gst.SECOND)
    if sample is None:
        sys.exit("No frame came out; GST_DEBUG=2 shows why")
    return list(sample.get_buffer().extract_dup(0, len(row)))


def main() -> int:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        "appsrc name=source format=time"
        f" caps=video/x-raw,format=GRAY8,width={len(DOT)},height=1,framerate=0/1"
        " ! cudasepconv name=blur ! appsink name=sink sync=false"
    )
    blur = pipeline.get_by_name("blur")
    pipeline.set_state(Gst.State.PLAYING)

    blur.set_property("sigma", 1.0)
    gaussian = filter_row(pipeline, DOT)
    # Arrays, flags and enums are easiest to set as text, the way gst-launch-1.0 takes them.
    Gst.util_set_object_arg(blur, "kernel-x", "<1,4,6,4,1>")
    binomial = filter_row(pipeline, DOT)

    print(gaussian, binomial, blur.get_property("stats").to_string(), sep="\n")
    pipeline.set_state(Gst.State.NULL)
    expected = [1, 9, 39, 64, 39, 9, 1, 0], [0, 10, 40, 60, 40, 10, 0, 0]
    return 0 if (gaussian, binomial) == expected else 1


if __name__ == "__main__":
    sys.exit(main())
