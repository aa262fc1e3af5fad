# SPDX-License-Identifier: LGPL-2.1-or-later
"""Footage from a real camera that stands still, for denoise-quality and denoise-fit.

There is no clean version, so the end of the clip is held back from the denoiser and averaged into
two references. Their noise is independent, so the mean product of a frame's differences from both
is that frame's squared error alone. Areas that move are left out.
"""

import math
import shlex
import sys
from pathlib import Path

import numpy as np
from denoise_footage import FFMPEG, N_FRAMES, Pair, Video, require, run
from numpy.typing import NDArray
from scipy.ndimage import binary_erosion, gaussian_filter

# Of the clip's frames, the denoiser gets the first part, and is scored once it has settled.
FED_FRACTION, SETTLING_FRACTION = 0.6, 0.2
FEWEST_FRAMES = 8

# Discs that are added to test for smearing: their size in pixels and levels, and their spacing.
SPOT_WIDTH, SPOT_HEIGHT, SPOT_SPACING = 6, 8, 40
SPOT_SPEEDS = 0.5, 1, 1.5, 2, 3, 4

Levels = NDArray[np.float32]
Mask = NDArray[np.bool_]


def relight(reference: Levels, frames: Levels, still: Mask) -> Levels:
    """The reference in each frame's light: with its gain, and its broad shading."""
    levels = gaussian_filter(frames, (0, 2, 2))[:, still][:, ::5]
    slopes, offsets = np.polyfit(gaussian_filter(reference, 2)[still][::5], levels.T, 1)
    lit = (slopes[:, None, None] * reference + offsets[:, None, None]).astype(np.float32)
    weight = gaussian_filter(still.astype(np.float32), 16) + 1e-3
    return np.asarray(lit + gaussian_filter((frames - lit) * still, (0, 16, 16)) / weight)


class Truth:
    """Of one plane: both references for each scored frame, where the scene is still."""

    def __init__(self, scored: Levels, held_back: Levels) -> None:
        means = [half.mean(axis=0) for half in np.array_split(held_back, 2)]
        self.still = np.ones(scored[0].shape, bool)
        for _ in range(2):
            lit = np.array([relight(mean, scored, self.still) for mean in means])
            change = abs(gaussian_filter(lit - scored, (0, 0, 2, 2))).max(axis=(0, 1))
            self.still = binary_erosion(
                change < 3 * np.median(change) + 0.2, np.ones((9, 9)), border_value=1
            )
        self.references = lit[:, :, self.still]

    def error(self, scored: Video) -> float:
        first, second = scored[:, self.still] - self.references
        return float(np.mean(first * second))


class Camera:
    def __init__(self, path: Path) -> None:
        require(path)
        source = shlex.quote(str(path.absolute()))
        probe = "ffprobe -v error -select_streams v:0 -show_entries stream=width,height -of csv=p=0"
        sides = run(f"{probe} {source}").split(b",")[:2]
        self.name = path.stem
        self.width, self.height = (int(side) // 8 * 8 for side in sides)
        # The levels must stay the decoder's own, so both ranges are named alike.
        framing = (
            f"crop={self.width}:{self.height}:0:0,scale=in_range=pc:out_range=pc,format=yuv420p"
        )
        data = run(
            f"{FFMPEG} -noautorotate -i {source} -vsync passthrough -frames:v {N_FRAMES}"
            f" -vf {framing} {self.raw_format()} -"
        )
        video = np.frombuffer(data, np.uint8).reshape(-1, self.width * self.height * 3 // 2)
        if len(video) < FEWEST_FRAMES:
            sys.exit(f"{path} has fewer than {FEWEST_FRAMES} frames.")
        self.first_scored = round(SETTLING_FRACTION * len(video))
        self.video, held_back = np.split(video, [round(FED_FRACTION * len(video))])
        self.truths = [
            Truth(scored.astype(np.float32), rest.astype(np.float32)) if scored.std() else None
            for scored, rest in zip(self.scored(self.video), self.planes(held_back), strict=True)
        ]

    def raw_format(self) -> str:
        return f"-f rawvideo -pix_fmt yuv420p -s {self.width}x{self.height}"

    def planes(self, video: Video) -> list[Video]:
        luma, chroma = np.split(video, [self.width * self.height], axis=1)
        halved = chroma.reshape(-1, 2, self.height // 2, self.width // 2)
        return [luma.reshape(-1, self.height, self.width), halved[:, 0], halved[:, 1]]

    def scored(self, video: Video) -> list[Video]:
        return self.planes(video[self.first_scored :])

    def errors(self, video: Video) -> Pair:
        """The mean squared errors of luma and chroma. A plane without any variation has none."""
        y, u, v = (
            truth.error(plane) if truth else math.nan
            for truth, plane in zip(self.truths, self.scored(video), strict=True)
        )
        return np.array([y, (u + v) / 2])

    def gain(self, output: Video) -> Pair:
        return np.asarray(10 * np.log10(self.errors(self.video) / self.errors(output)))

    def add_spots(self) -> Video:
        """The clip with rows of faint discs, each row at its own speed."""
        time, y, x = np.ogrid[: len(self.video), : self.height, : self.width]
        speed = np.array(SPOT_SPEEDS)[y // SPOT_SPACING % len(SPOT_SPEEDS)]
        distance = np.hypot(
            (x - speed * time) % (2 * SPOT_SPACING) - SPOT_SPACING,
            y % SPOT_SPACING - SPOT_SPACING / 2,
        )
        spots = np.rint(SPOT_HEIGHT * np.clip((SPOT_WIDTH + 1) / 2 - distance, 0, 1))
        luma, chroma = np.split(self.video, [self.width * self.height], axis=1)
        spotted = np.minimum(luma + spots.reshape(luma.shape), 255).astype(np.uint8)
        return np.hstack([spotted, chroma])

    def spot_contrast(self, spotted: Video, spotted_output: Video, output: Video) -> float:
        """The fraction of the spots' contrast that comes out of a denoiser."""
        added, kept = (
            self.scored(with_spots)[0].astype(np.float32) - self.scored(without)[0]
            for with_spots, without in ((spotted, self.video), (spotted_output, output))
        )
        return float(np.vdot(kept, added) / np.vdot(added, added))
