# SPDX-License-Identifier: LGPL-2.1-or-later
"""Plays frames through a pipeline, for the scripts beside this file."""

import subprocess
from typing import Any

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.uint8]


def play(frames: Frames, elements: str) -> Frames:
    """Takes and returns an array of BGR frames."""
    _, height, width, _ = frames.shape
    launch = (
        f"gst-launch-1.0 -q fdsrc blocksize={4 * width * height} ! rawvideoparse format=bgrx"
        f" width={width} height={height} framerate=30/1 ! {elements} ! fdsink sync=false"
    )
    padded = np.pad(frames, ((0, 0), (0, 0), (0, 0), (0, 1)))
    output = subprocess.check_output(launch.split(), input=padded.tobytes())
    return np.frombuffer(output, np.uint8).reshape(padded.shape)[..., :3]


def add_noise(frames: NDArray[Any], sigma: float) -> Frames:
    rng = np.random.default_rng(0)
    noisy = (frame + sigma * rng.standard_normal(frame.shape, np.float32) for frame in frames)
    return np.array([frame.round().clip(0, 255).astype(np.uint8) for frame in noisy])
