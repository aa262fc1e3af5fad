#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""On a GPU, behind NVDEC or not, each job writes the file that it writes on the CPU."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from support import H264, PORTRAIT, SOUND, X265, Case

SKIP_STATUS = 77
# A face in motion, in frames that are large enough for NVDEC.
FILM = f"-loop 1 -framerate 30 -t 0.5 -i '{PORTRAIT}' -vf crop=iw/3:ih*0.7:n:0,scale=320:228"
HLG = "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67"


class Gpu(Case):
    def compare(self, job: str, uses_nvdec: dict[str, bool]) -> None:
        names = " ".join(uses_nvdec)
        summary = self.succeed(f"{job} {names} --backend cuda -o gpu/")
        self.succeed(f"{job} {names} -o cpu/")
        for name, wanted in uses_nvdec.items():
            with self.subTest(name):
                ending = "behind NVDEC" if wanted else "(?<!NVDEC)"
                self.assertRegex(summary, f"gpu/{name}: .* on (?!the CPU).*{ending}\n")
                # The packets, with their times.
                sums = (self.ffmpeg(f"-i {d}/{name} -c copy -f framemd5 -") for d in ("gpu", "cpu"))
                self.assertEqual(*sums)

    def compare_on_film(self, job: str) -> None:
        self.ffmpeg(f"{FILM} {H264} a.mp4")
        missing = "cudasep-fetch" in self.attempt(f"{job} missing.mp4").stderr
        if missing:
            self.skipTest("needs the models of cudasep-fetch")
        self.compare(job, {"a.mp4": True})

    def test_blur_on_each_kind_of_file(self) -> None:
        self.ffmpeg(f"{SOUND} {FILM} {H264} sound.mp4")
        self.ffmpeg(f"{FILM},setpts=N*N -vsync vfr {H264} -bf 0 variable.mkv")
        self.ffmpeg(f"{FILM},setpts=N*N -vsync vfr {H264} reordered.mp4")
        self.ffmpeg(f"{FILM} {X265} {HLG} deep.mp4")
        self.ffmpeg(f"{FILM} {H264} -pix_fmt yuvj420p full.mp4")
        self.ffmpeg(f"{FILM} {H264} -pix_fmt yuv444p 444.mp4")
        self.ffmpeg("-ss 0.2 -i sound.mp4 -c copy trimmed.mp4")
        without_nvdec = ("444.mp4", "trimmed.mp4")
        self.compare("blur", {p.name: p.name not in without_nvdec for p in Path().iterdir()})

    def test_a_video_too_small_for_nvdec(self) -> None:
        self.ffmpeg(f"{FILM},scale=16:16 {H264} a.mp4")
        self.compare("blur", {"a.mp4": False})

    def test_redact(self) -> None:
        self.compare_on_film("redact")

    def test_background(self) -> None:
        self.compare_on_film("background")

    def test_denoise(self) -> None:
        self.compare_on_film("denoise --noise 5")

    def test_boxes(self) -> None:
        Path("a.mp4.csv").write_text("start,end,x,y,width,height\n0.1,0.3,20,20,90,90\n")
        self.compare_on_film("redact --boxes .")

    def test_another_detector(self) -> None:
        self.compare_on_film("redact --detector identity --region 20,20,90,90")

    def test_a_mask(self) -> None:
        self.ffmpeg(f"{FILM} -c:v ffv1 -pix_fmt gray mask.mkv")
        self.compare_on_film("blur --mask mask.mkv")


if __name__ == "__main__":
    lookup = subprocess.run(["gst-inspect-1.0", "--exists", "nvh264dec"], check=False)
    if lookup.returncode != 0:
        print("There is no nvh264dec")
        sys.exit(1 if os.getenv("CUDASEPCONV_REQUIRE_GPU") == "1" else SKIP_STATUS)
    unittest.main()
