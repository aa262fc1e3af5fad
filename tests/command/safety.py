#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Nothing is lost: names, folders, bad input, a full disk and Ctrl-C. Also the manners."""

import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import CUDASEP, H264, HERE, PATTERN, SOUND, TIMEOUT, Case, read_folder

STILL = f"{PATTERN} -frames:v 1"
JOBS = ("blur", "redact", "background", "denoise")


class Names(Case):
    def setUp(self) -> None:
        super().setUp()
        self.ffmpeg(f"{STILL} a.jpg")

    def copy(self, *names: str) -> None:
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy("a.jpg", name)

    def assert_adds(self, arguments: str, names: set[str], note: str | None = None) -> None:
        before = read_folder()
        self.succeed(arguments, note)
        after = read_folder()
        self.assertEqual(set(after) - set(before), names)
        self.assertLessEqual(before.items(), after.items())

    def test_a_second_name_is_an_input(self) -> None:
        self.copy("b.JPG")
        self.assert_adds("blur a.jpg b.JPG", {"a-blurred.jpg", "b-blurred.JPG"})

    def test_names_stay_text(self) -> None:
        self.ffmpeg(f"{PATTERN} {H264} a.mp4")
        os.rename("a.mp4", 'http:é "1" ! %d.mp4')
        self.copy("-b[Q=1].jpg", os.fsdecode(b"\xe9.jpg"))
        self.assert_adds(
            "blur -- 'http:é \"1\" ! %d.mp4' -b[Q=1].jpg \udce9.jpg",
            {'http:é "1" ! %d-blurred.mp4', "-b[Q=1]-blurred.jpg", "\udce9-blurred.jpg"},
        )

    def test_a_folder_keeps_its_subfolders(self) -> None:
        self.copy("in/x.jpg", "in/sub/x.jpg", "in/.hidden.jpg", "in/notes.txt")
        os.symlink("..", "in/sub/loop")
        self.assert_adds("blur in -o in/out", {"in/out/x.jpg", "in/out/sub/x.jpg"}, "over 2 files")
        self.succeed("blur in -o in/out --force", "over 2 files")
        self.assertFalse(Path("in/out/out").exists())
        self.assert_adds("blur in/sub a.jpg -o both", {"both/sub/x.jpg", "both/a.jpg"}, "over 1")

    def test_results_are_not_filtered_again(self) -> None:
        self.assert_adds("blur .", {"a-blurred.jpg"})
        self.assert_adds("blur . --force", set())

    def test_two_inputs_never_share_an_output(self) -> None:
        self.copy("sub/a.jpg")
        result = self.attempt("blur a.jpg sub/a.jpg --force")
        self.assertIn("sub/a.jpg: a-blurred.jpg is already an output of a.jpg", result.stderr)
        self.assertEqual(result.returncode, 1)

    def test_nothing_is_overwritten(self) -> None:
        self.copy("b.jpg", "c.jpg")
        os.symlink("a.jpg", "link.jpg")
        os.link("a.jpg", "twin.jpg")
        self.refuse("blur a.jpg -o b.jpg", "b.jpg exists; --force")
        for name in ("a.jpg", "./link.jpg", "twin.jpg", "."):
            self.refuse(f"blur a.jpg -o {name} --force", "is an input")
        self.refuse("blur a.jpg --mask b.jpg -o b.jpg --force", "is an input")
        self.refuse("blur -o a.jpg b.jpg c.jpg --force", "several inputs need a folder", 2)
        self.succeed("blur a.jpg -o b.jpg --force")
        self.assertNotEqual(Path("b.jpg").read_bytes(), Path("a.jpg").read_bytes())

    def test_a_private_input_gives_a_private_result(self) -> None:
        os.chmod("a.jpg", 0o400)
        self.succeed("blur a.jpg")
        self.assertEqual(os.stat("a-blurred.jpg").st_mode & 0o777, 0o600)

    def test_one_bad_file_is_named_and_the_rest_are_done(self) -> None:
        self.copy("c.jpg")
        Path("b.mp4").write_text("no video")
        result = self.attempt("blur a.jpg b.mp4 c.jpg")
        self.assertRegex(result.stderr, "b.mp4: it is not a video.*\n.*1 of 3 files")
        self.assertEqual(result.returncode, 1)
        self.assertEqual(
            set(read_folder()) - {"a.jpg", "b.mp4", "c.jpg"}, {"a-blurred.jpg", "c-blurred.jpg"}
        )

    def test_mistakes(self) -> None:
        self.ffmpeg(f"{SOUND} sound.mp4")
        Path("empty.mp4").touch()
        Path("list.mp4").write_text("ffconcat version 1.0\nfile sound.mp4\n")
        for arguments, reason in {
            "blur missing.mp4": "missing.mp4: No such file",
            "blur empty.mp4": "is empty",
            "blur sound.mp4": "has no video",
            "blur list.mp4": "not a video",
            "blur a.jpg -o b.mp4": "it is a picture",
            "blur sound.mp4 -o b.png": "it is a video",
            "blur a.jpg -o missing/b.png": "cannot write missing/b.png",
            "blur a.jpg --mask missing.png": "the mask missing.png",
            "redact a.jpg --detector nonesuch": 'no element "nonesuch"',
            "redact a.jpg --model missing.onnx": "(?s)missing.onnx.*--detector|cudasep-fetch",
        }.items():
            with self.subTest(arguments):
                self.refuse(arguments, reason)
        for arguments, reason in {
            "blur": "name an INPUT",
            "smear a.jpg": "blur, redact, background or denoise",
            "blur a.jpg --sigma 300": "from -20 to 256",
            "blur a.jpg --sigma 1,5": "from -20 to 256",
            "blur a.jpg --style solid": "Unknown option",
            "blur a.jpg --quality 0": "from 1 to 100",
            "blur a.jpg --region 0.1,0.1,0.5,0.5": "pixels or percent",
            "blur a.jpg --region 1,2,3": "pixels or percent",
            "redact a.jpg --style fog": "one of blur, pixelate, solid",
            "redact a.jpg --hold -1": "a time in seconds",
            "redact a.jpg --color red": "hexadecimal",
            "redact a.jpg --detector none": "hides nothing",
            "redact a.jpg --detector facedetect --rotations": "is for the built-in model",
        }.items():
            with self.subTest(arguments):
                self.refuse(arguments, reason, 2)


class Failures(Case):
    def test_a_file_that_is_cut_short(self) -> None:
        film = f"{PATTERN} {SOUND} {H264}"
        for name, recipe in {
            "a.mp4": f"{film} -movflags faststart",
            "a.mov": film,
            "a.m4v": f"{film} -movflags frag_keyframe+empty_moov -g 3",
            "a.mkv": film,
            "a.avi": f"{PATTERN} -c:v ffv1",
            "a.ts": film,
            "a.flv": film,
            "a.ogv": f"{PATTERN} -g 1 -q:v 8 -page_duration 1",
            "a.gif": PATTERN,
            "a.jpg": STILL,
            "a.png": STILL,
            "a.webp": STILL,
        }.items():
            self.ffmpeg(f"{recipe} {name}")
            whole = Path(name).read_bytes()
            for fraction in (0.61, 0.87):
                with self.subTest(name=name, fraction=fraction):
                    Path(name).write_bytes(whole[: int(len(whole) * fraction)])
                    self.refuse(f"blur {name}", "cut short")

    def test_a_hole_in_a_file_is_named(self) -> None:
        self.ffmpeg(f"{PATTERN} {H264} -g 1 -cluster_size_limit 1 a.mkv")
        data = bytearray(Path("a.mkv").read_bytes())
        third = len(data) // 3
        data[third : 2 * third] = bytes(third)
        Path("a.mkv").write_bytes(data)
        self.succeed("blur a.mkv", "its frames are missing")

    def test_a_full_disk(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.ffmpeg(f"{PATTERN} {H264} a.mp4")
        self.ffmpeg(f"{STILL} a.png")
        Path("b.mp4").write_text("an older result")
        self.refuse("blur a.mp4 -o b.mp4 --force", "cannot write b.mp4", preexec_fn=limit)
        self.refuse("blur a.mp4 -o b.mkv", "cannot write b.mkv", preexec_fn=limit)
        self.refuse("blur a.png -o b.png", "cannot write b.png", preexec_fn=limit)

    def test_an_interrupt(self) -> None:
        self.ffmpeg(f"{PATTERN} {H264} a.mp4")
        before = read_folder()
        for number in (signal.SIGINT, signal.SIGTERM):
            # The detector takes a second for each frame.
            command = [CUDASEP, "redact", "a.mp4", "--detector", "identity sleep-time=1000000"]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
                while process.poll() is None and not list(Path().glob(".cudasep-*")):
                    time.sleep(0.01)
                self.assertFalse(Path("a-redacted.mp4").exists())
                process.send_signal(number)
                self.assertIn("a.mp4: interrupted", process.communicate(timeout=TIMEOUT)[1])
            self.assertEqual(process.returncode, -number)
            self.assertEqual(read_folder(), before)


class Manners(Case):
    def options(self, job: str) -> set[str]:
        return set(
            re.findall(
                r"^ +(?:-\w, )?(--[a-z-]+)", self.tool(CUDASEP, f"{job} --help").decode(), re.M
            )
        )

    def test_help_and_version(self) -> None:
        self.assertRegex(self.tool(CUDASEP, "--version"), rb"\Acudasep \d+\.\d+\.\d+\n\Z")
        self.assertRegex(self.tool(CUDASEP, "--help"), rb"(?s)Examples:.*cudasep redact")

    def test_the_manuals_and_the_completion_have_every_option(self) -> None:
        root = HERE.parents[1]
        manuals = [(root / "tools/cudasep.1").read_text().replace("\\-", "-")]
        manuals.append((root / "docs/command.md").read_text())
        for job in JOBS:
            options = self.options(job)
            self.assertIn("--output", options)
            for manual in manuals:
                self.assertLessEqual(options, set(re.findall("--[a-z-]+", manual)))
            self.assertEqual(self.complete(job, "--"), options)
        self.assertEqual(self.complete("b"), {"blur", "background"})
        self.assertEqual(self.complete("redact", "--style", "p"), {"pixelate"})

    def complete(self, *words: str) -> set[str]:
        script = (
            f'. "{HERE.parents[1]}/tools/cudasep.bash"; '
            f'COMP_WORDS=("{CUDASEP}" {" ".join(words)}); '
            f'COMP_CWORD={len(words)}; _cudasep; echo "${{COMPREPLY[@]}}"'
        )
        return set(self.tool("bash", f"-c '{script}'").decode().split())

    def test_a_progress_bar_on_a_terminal_only(self) -> None:
        self.ffmpeg(f"{PATTERN} {H264} a.mp4")
        self.assertRegex(self.succeed("blur a.mp4"), r"\AWrote a-blurred.mp4: 10 frames.*\n\Z")
        self.assertEqual(self.succeed("blur a.mp4 --quiet --force"), "")

        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        # The first file takes over a second, after which the bar can tell the time left.
        shutil.copy("a.mp4", "b.mp4")
        subprocess.run(
            [CUDASEP, "redact", "a.mp4", "b.mp4", "--detector", "identity sleep-time=150000"],
            stdout=subprocess.DEVNULL,
            stderr=theirs,
            env={**os.environ, "TERM": "xterm"},
            timeout=TIMEOUT,
            check=True,
        )
        self.assertRegex(os.read(ours, 1 << 16), rb"\[#+ *\] +\d+%  \d:\d\d:\d\d left  b.mp4")


if __name__ == "__main__":
    unittest.main()
