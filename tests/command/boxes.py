#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""The boxes file: what its rows hide, as spreadsheets save it, and what --save-boxes writes."""

import unittest
from pathlib import Path

import numpy as np
from support import H264, HEIGHT, HERE, WHITE, WIDTH, Case

HEADER = "start,end,x,y,width,height,id,label\n"
PLAIN = HEADER + "0.25,0.5,8,4,16,10,1,face\n0.7,,50%,32,20,20,,plaque é\n"
SOLID = "redact --style solid --quality 100 --force a.mp4 -o b.mp4"


class Boxes(Case):
    def setUp(self) -> None:
        super().setUp()
        self.ffmpeg(f"{WHITE} {H264} a.mp4")

    def test_version_1(self) -> None:
        """People keep such files. Never change this one, or what it must hide."""
        wanted = np.zeros((10, HEIGHT, WIDTH), bool)
        wanted[:, :8, 72:] = True
        wanted[2:5, 4:14, 8:24] = True
        wanted[8:, 16:26, 40:52] = True
        for frame in range(3, 8):
            step = frame - 3
            wanted[frame, 40 : 48 + 2 * step, 10 * step : 10 * step + 16] = True
        self.succeed(f"{SOLID} --boxes '{HERE / 'boxes-version-1.csv'}'")
        np.testing.assert_array_equal(self.dark("b.mp4"), wanted)

    def test_as_spreadsheets_save_it(self) -> None:
        wanted = np.zeros((10, HEIGHT, WIDTH), bool)
        wanted[2:6, 4:14, 8:24] = wanted[7:, 32:52, 48:68] = True
        semicolons = PLAIN.replace(",", ";")
        quoted = "".join('"' + '","'.join(line.split(",")) + '"\n' for line in PLAIN.splitlines())
        for name, data in {
            "plain": PLAIN.encode(),
            "sorted with its header": (PLAIN.removeprefix(HEADER) + HEADER).encode(),
            "Excel, UTF-8": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
            "Excel, German": semicolons.replace(".", ",").encode("cp1252"),
            "Excel, Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
            "Excel, Macintosh": PLAIN.replace("\n", "\r").rstrip().encode("mac-roman"),
            "LibreOffice, French": quoted.replace(".", ",").encode(),
            "a title, and empty cells": f"sep=;\nMy boxes;;\n\n{semicolons};;;;\n".encode(),
            "clock times": PLAIN.replace("0.25", "0:00:00.250")
            .replace("0.5,", "00:00.5,")
            .encode(),
            "typed": b"Label, X, Y, Width, Height, End, Start, Note\n"
            b'"a, ""b""\nc", 48, 32, 20, 20,, .7, check\n, 8.00, 4, 16, 10, 0.5, 0.25\n',
        }.items():
            with self.subTest(name):
                Path("boxes.csv").write_bytes(data)
                self.succeed(f"{SOLID} --boxes boxes.csv")
                np.testing.assert_array_equal(self.dark("b.mp4"), wanted)

    def test_a_long_stretch_without_rows_is_no_fault(self) -> None:
        self.ffmpeg(f"{WHITE} -vf setpts=N*2/TB -r 0.5 {H264} a.mp4")
        Path("boxes.csv").write_text(HEADER + "16,17,8,4,16,10\n")
        self.succeed(f"{SOLID} --boxes boxes.csv")
        self.assertEqual(list(self.dark("b.mp4").sum(axis=(1, 2))[7:10]), [0, 160, 0])

    def test_a_row_that_cannot_be_read_is_named(self) -> None:
        for row, reason in {
            "0,1,8,4,wide,10": "width must be pixels",
            "0,1,8,4,16": "height must be pixels",
            "0,1,8,4,0,10": "above 0",
            "0,nan,8,4,16,10": "end must be seconds",
            "0,1.2.3,8,4,16,10": "end must be seconds",
            '0,"1,2,3",8,4,16,10': "end must be seconds",
            "1,0,8,4,16,10": "ends before it starts",
            "0,5,1,5,8,4,16,10,1,face": "more cells than the header",
            '0,1,8,4,16,10,1,"face': "quotation mark",
            '0,1,8,4,"1,024",10': "decimals or thousands",
            "0,1,0.1,0.1,0.5,0.5": "percentages",
            "0,1,100,4,16,10": "outside the upright picture of 96x64",
            "1.5,,8,4,16,10": "starts at 0:01.500, but the clip ends at 0:01.000",
            "01:30:00,,8,4,16,10": "starts at 1:30:00.000, but the clip ends at 0:01.000",
        }.items():
            with self.subTest(row):
                Path("boxes.csv").write_text(f"{HEADER}0,1,1,1,8,8\n\n{row}\n")
                self.refuse(f"{SOLID} --boxes boxes.csv", f"boxes.csv, line 4: .*{reason}")
        self.ffmpeg("-i a.mp4 -c copy a.ts")  # which does not state its duration
        self.refuse("redact a.ts --boxes boxes.csv", "line 4: .*the clip ends at")
        Path("boxes.csv").write_text("0,1,1,1,8,8\n")
        self.refuse(f"{SOLID} --boxes boxes.csv", "has no header")
        self.refuse(f"{SOLID} --boxes a.mp4", "is not text")
        self.refuse(f"{SOLID} --boxes boxes.csv --save-boxes boxes.csv", "is an input")

    def test_saved_boxes_are_what_was_hidden(self) -> None:
        Path("typed.csv").write_text(HEADER + '0.1,0.2,20,20,10,10,car,"=1,2"\n')
        summary = self.succeed(
            f"{SOLID} --boxes typed.csv --margin 0.2 --hold 0.35 --region 80,0,16,8 "
            "--save-boxes saved.csv"
        )
        self.assertEqual(
            Path("saved.csv").read_text(),
            HEADER + '0.1000,0.5000,18,18,14,14,1,"\'=1,2"\n0.0000,0.9000,80,0,16,8,,region\n',
        )
        self.assertIn("Frames with a box of the file: 5", summary)
        hidden = self.dark("b.mp4")
        self.succeed(f"{SOLID} --boxes saved.csv")
        np.testing.assert_array_equal(self.dark("b.mp4"), hidden)

    def test_saved_times_hit_their_own_frames(self) -> None:
        self.ffmpeg(f"{WHITE} -vf setpts=N*1001/30000/TB,settb=1/30000 -r 30000/1001 {H264} a.mp4")
        Path("typed.csv").write_text(HEADER + "0,0,0,0,8,8,a\n0.3,0.3,88,56,8,8,a\n")
        self.succeed(f"{SOLID} --boxes typed.csv --save-boxes first.csv")
        self.succeed(f"{SOLID} --boxes first.csv --save-boxes second.csv")
        self.assertGreater(len(Path("first.csv").read_text().splitlines()), 8)
        self.assertEqual(Path("second.csv").read_text(), Path("first.csv").read_text())

    def test_the_contact_sheet_shows_where_to_look(self) -> None:
        Path("boxes.csv").write_text(HEADER + "0.3,0.5,24,16,24,16,1,face\n")
        self.succeed(f"{SOLID} --boxes boxes.csv --review new/")
        self.assertTrue(Path("new/a.mp4.review.jpg").exists())
        self.succeed(f"{SOLID} --boxes boxes.csv --review sheet.png")
        width, height = map(int, self.streams("sheet.png", "width,height")[0].split())
        sheet = self.pixels("sheet.png").reshape(height, width, 3)
        first, found, lost = (sheet[:, left : left + 384] for left in range(0, width, 390))
        # Each is four times the frame. The outline runs just outside the box.
        self.assertGreater(first[:256].min(), 240)
        np.testing.assert_array_equal([found[90, 95], lost[90, 95]], [[0, 220, 0], [255, 40, 40]])
        self.assertLess(found[90, 140].max(), 16)
        self.assertGreater(lost[90, 140].min(), 240)
        self.assertEqual(len({tile[256:].tobytes() for tile in (first, found, lost)}), 3)

    def test_a_folder_has_a_file_for_each_input(self) -> None:
        self.ffmpeg(f"{WHITE} -frames:v 1 a.png")
        job = "redact a.mp4 a.png --style solid --detector none"
        self.succeed(f"{job} --region 8,4,16,10 -o first --save-boxes boxes --review sheets")
        self.succeed(f"{job} --boxes boxes -o second")
        for name in ("a.mp4", "a.png"):
            self.assertEqual(self.dark(f"second/{name}")[0].sum(), 160)
            self.assertTrue(Path(f"sheets/{name}.review.jpg").exists())


if __name__ == "__main__":
    unittest.main()
