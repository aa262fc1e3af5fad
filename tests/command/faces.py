#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""The jobs that look at the picture: redact with its detectors, and background."""

import csv
import os
import subprocess
import unittest
from pathlib import Path

import numpy as np
from support import H264, PORTRAIT, Case, set_display_matrix

# The portrait, at a width that is no multiple of 4.
WIDTH, HEIGHT = 318, 224
FILM = f"-loop 1 -framerate 10 -i '{PORTRAIT}' -frames:v 4"
CROP = f"crop=iw/3:ih*0.7:0:0,scale={WIDTH}:{HEIGHT},setsar=1"
FACE = (slice(None), slice(60, 90), slice(125, 155))
SOLID = "redact --style solid --color ff00ff"
# facedetect also loads cascades for noses, mouths and eyes, which Debian does not have.
OPENCV_COMPLAINTS = r"\A(.*haarcascade_mcs_.*\n)*\Z"


class Faces(Case):
    def require_model(self, job: str) -> None:
        self.ffmpeg(f"{FILM} -vf {CROP} {H264} a.mp4")
        result = self.attempt(f"{job} missing.mp4")
        # No test may require a download.
        if "cudasep-fetch" in result.stderr:
            self.skipTest("needs the models of cudasep-fetch")

    def assert_face_hidden(self, name: str) -> None:
        frames = self.pixels(name).reshape(-1, HEIGHT, WIDTH, 3)
        hidden = np.abs(frames - (255, 0, 255)).max(axis=3) < 60
        self.assertTrue(hidden[FACE].all())
        self.assertLess(hidden.mean(), 0.3)

    def test_the_model_finds_a_face_that_is_stored_sideways(self) -> None:
        self.require_model("redact")
        self.ffmpeg(f"{FILM} -vf {CROP},transpose=cclock {H264} a.mp4")
        set_display_matrix("a.mp4", 0, 1, -1, 0)
        summary = self.succeed(f"{SOLID} a.mp4 --save-boxes boxes.csv")
        self.assertIn("Hid faces in 4 frames, up to 1 at once", summary)
        self.assert_face_hidden("a-redacted.mp4")
        rows = list(csv.DictReader(Path("boxes.csv").read_text().splitlines()))
        self.assertEqual({(row["id"], row["label"]) for row in rows}, {("1", "face")})

        self.succeed(f"{SOLID} a.mp4 --boxes boxes.csv -o again.mp4")
        self.assert_alike(self.pixels("again.mp4"), self.pixels("a-redacted.mp4"), 0)

    def test_the_summary_names_where_a_face_was_lost(self) -> None:
        self.require_model("redact")
        blank = "drawbox=color=gray:t=fill:enable='gte(n,4)'"
        self.ffmpeg(f'{FILM} -vf "{CROP},{blank}" -frames:v 20 {H264} a.mp4')
        self.assertRegex(self.succeed("redact a.mp4"), r"A face was lost at 0:0[01]\.\d00\n")

    def test_files_of_a_folder_do_not_affect_each_other(self) -> None:
        self.require_model("redact")
        self.ffmpeg("-f lavfi -i color=gray:s=100x80 -frames:v 1 b.png")
        self.ffmpeg(f"{FILM} -vf {CROP} -frames:v 1 c.jpg")
        summary = self.succeed(f"{SOLID} . -o out")
        self.assertRegex(summary, r"(?s)a.mp4.*Hid faces.*b.png.*No face.*c.jpg.*Hid 1 face")
        self.assert_alike(self.pixels("out/b.png"), self.pixels("b.png"), 0)
        self.assert_face_hidden("out/c.jpg")

    def test_without_the_model_nothing_weaker_takes_over(self) -> None:
        self.ffmpeg(f"{FILM} {H264} a.mp4")
        nowhere = {**os.environ, "CUDASEP_DATA": os.getcwd()}
        self.refuse("redact a.mp4", "cudasep-fetch.*--detector", env=nowhere)
        self.refuse("background a.mp4", "cudasep-fetch.*--mask", env=nowhere)

    def test_facedetect_at_any_width(self) -> None:
        lookup = subprocess.run(["gst-inspect-1.0", "--exists", "facedetect"], check=False)
        self.require(lookup.returncode == 0, "facedetect")
        self.ffmpeg(f"{FILM} -vf {CROP} {H264} a.mp4")
        self.ffmpeg(f"{FILM} -vf {CROP} -frames:v 1 b.png")
        self.succeed(f"{SOLID} --detector facedetect a.mp4 b.png", OPENCV_COMPLAINTS)
        self.assert_face_hidden("a-redacted.mp4")
        self.assert_face_hidden("b-redacted.png")

    def test_background_leaves_the_person_sharp(self) -> None:
        self.require_model("background")
        self.succeed("background --quality 100 a.mp4")
        change = np.abs(self.pixels("a-background.mp4", "gray") - self.pixels("a.mp4", "gray"))
        change = change.reshape(-1, HEIGHT, WIDTH)
        self.assertLess(change[FACE].mean(), 3)
        self.assertGreater(change[:, :100, :50].mean(), 10)


if __name__ == "__main__":
    unittest.main()
