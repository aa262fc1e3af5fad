#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Blurs the background of a webcam or a video file, with MediaPipe's person segmenter.

The segmenter works on a small copy in a side branch, and cudasepattach joins its masks to the
full-size frames. Sound is not kept.
"""

import argparse
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

Picture = NDArray[np.uint8]
Segmenter = Callable[[Picture], Picture]

# What the landscape model takes. Rows of this width need no padding.
WIDTH, HEIGHT = 256, 144
PACKAGED_MODEL = "modules/selfie_segmentation/selfie_segmentation_landscape.tflite"
# How long a live frame waits for its own mask, before it takes an older one.
LIVE_PATIENCE = 40 * Gst.MSECOND


def load_segmenter(model: Path | None) -> Segmenter:
    """Returns a function from RGB rows to a mask in which people are white."""
    package = importlib.util.find_spec("mediapipe")
    if package is None or package.origin is None:
        sys.exit("The segmenter is missing. Install it with: pip install mediapipe==0.10.21")
    model = model or Path(package.origin).parent / PACKAGED_MODEL
    if not model.is_file():
        sys.exit(
            f"The model {model} is missing. Name one of MediaPipe's selfie segmenters with --model,"
            " or install mediapipe==0.10.21, which includes one."
        )

    import mediapipe as mp

    vision = mp.tasks.vision
    options = vision.ImageSegmenterOptions(mp.tasks.BaseOptions(model_asset_path=str(model)))
    try:
        segmenter = vision.ImageSegmenter.create_from_options(options)
    except (RuntimeError, ValueError) as error:
        sys.exit(f"{model} is not a segmentation model: {error}")

    def segment(rgb: Picture) -> Picture:
        classes = segmenter.segment(mp.Image(mp.ImageFormat.SRGB, rgb)).confidence_masks
        first = np.array(classes[0].numpy_view()).reshape(rgb.shape[:2])
        # Where a model has several classes, the first is the background.
        person = first if len(classes) == 1 else 1 - first
        mask: Picture = (255 * person).round().astype(np.uint8)
        return mask

    return segment


def build_pipeline(source: Path, output: Path | None, sigma: float) -> Gst.Pipeline:
    live = source.is_char_device()
    ending = (
        "video/x-raw,format=I420 ! x264enc tune=zerolatency ! mp4mux ! filesink name=output"
        if output
        else "autovideosink"
    )
    pipeline = Gst.parse_launch(
        f"{'v4l2src' if live else 'filesrc'} name=source ! decodebin ! videoconvert"
        " ! videoflip video-direction=auto ! tee name=t"
        f" t. ! queue ! cudasepattach name=a latency={LIVE_PATIENCE if live else 0}"
        f" ! cudasepconv mask=true area=outside sigma={sigma} ! videoconvert ! {ending}"
        f" t. ! queue max-size-buffers=1 leaky={'downstream' if live else 'no'}"
        " ! videoscale method=bilinear2 add-borders=false ! videoconvert"
        f" ! video/x-raw,format=RGB,width={WIDTH},height={HEIGHT}"
        " ! appsink name=pictures emit-signals=true sync=false"
        " appsrc name=masks format=time block=true"
        f" caps=video/x-raw,format=GRAY8,width={WIDTH},height={HEIGHT} ! a.mask"
    )
    pipeline.get_by_name("source").set_property("device" if live else "location", str(source))
    if output:
        pipeline.get_by_name("output").set_property("location", str(output))
    return pipeline


def connect_segmenter(pipeline: Gst.Pipeline, segment: Segmenter) -> None:
    pictures, masks = pipeline.get_by_name("pictures"), pipeline.get_by_name("masks")

    def answer(sink: Gst.Element, pull: str) -> Gst.FlowReturn:
        sample = sink.emit(pull)
        if sample is None:
            return Gst.FlowReturn.FLUSHING
        picture = sample.get_buffer()
        rgb = np.frombuffer(picture.extract_dup(0, picture.get_size()), np.uint8)
        mask = Gst.Buffer.new_wrapped(segment(rgb.reshape(HEIGHT, WIDTH, 3).copy()).tobytes())
        mask.pts = sample.get_segment().to_running_time(Gst.Format.TIME, picture.pts)
        mask.duration = picture.duration
        masks.emit("push-buffer", mask)
        return Gst.FlowReturn.OK

    # The pipeline starts playing only once the first frame has its mask.
    pictures.connect("new-preroll", answer, "pull-preroll")
    pictures.connect("new-sample", answer, "pull-sample")
    pictures.connect("eos", lambda _: masks.emit("end-of-stream"))


def play(pipeline: Gst.Pipeline) -> int:
    """Runs to the end, or until Ctrl-C, after which the file is still finished."""
    reports = Gst.MessageType.ERROR | Gst.MessageType.WARNING
    wanted = reports | Gst.MessageType.EOS | Gst.MessageType.LATENCY
    pipeline.set_state(Gst.State.PLAYING)
    while True:
        try:
            message = pipeline.get_bus().timed_pop_filtered(100 * Gst.MSECOND, wanted)
        except KeyboardInterrupt:
            pipeline.get_by_name("source").send_event(Gst.Event.new_eos())
            continue
        if message is None:
            continue
        if message.type & reports:
            print(message.get_structure().get_value("gerror").message, file=sys.stderr)
        if message.type == Gst.MessageType.LATENCY:
            pipeline.recalculate_latency()
        elif message.type != Gst.MessageType.WARNING:
            pipeline.set_state(Gst.State.NULL)
            return int(message.type == Gst.MessageType.ERROR)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "source", type=Path, nargs="?", default="/dev/video0", help="a camera or a video file"
    )
    parser.add_argument("--output", type=Path, help="an MP4 file to write, in place of a window")
    parser.add_argument("--model", type=Path, help="a .tflite file for MediaPipe's ImageSegmenter")
    parser.add_argument("--sigma", type=float, default=25, help="the blur's strength, in pixels")
    arguments = parser.parse_args()
    source, output = arguments.source, arguments.output
    if not source.exists():
        parser.error(f"{source} does not exist")
    if output and output.exists() and output.samefile(source):
        parser.error(f"{output} is the input")
    if not 0 <= arguments.sigma <= 256:
        parser.error("--sigma must be from 0 to 256")

    segment = load_segmenter(arguments.model)
    Gst.init(None)
    try:
        pipeline = build_pipeline(source, output, arguments.sigma)
    except GLib.Error as error:
        sys.exit(f"{error.message}; GST_PLUGIN_PATH must name the folder of the plugin")
    connect_segmenter(pipeline, segment)
    return play(pipeline)


if __name__ == "__main__":
    sys.exit(main())
