#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Runs cudasep-fetch with its pins pointed at a server on loopback."""

import hashlib
import io
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "tools/cudasep-fetch"
LIBRARY, FACES, PERSON = b"a library" * 1000, b"faces" * 1000, b"a person" * 1000
EVERYTHING = {"libonnxruntime.so": LIBRARY, "faces.onnx": FACES, "person.onnx": PERSON}


def make_wheel() -> bytes:
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("onnxruntime/capi/libonnxruntime.so.1.28.0", LIBRARY)
    return wheel.getvalue()


class Handler(BaseHTTPRequestHandler):
    fault = ""
    asked = threading.Event()
    may_answer = threading.Event()

    def do_GET(self) -> None:
        bodies = {".whl": make_wheel(), "dynamic.onnx": FACES, "model.onnx": PERSON}
        body = next(data for ending, data in bodies.items() if self.path.endswith(ending))
        fault = "" if body is PERSON else self.fault
        self.asked.set()
        if fault == "stalled":
            self.may_answer.wait()
            return
        self.send_response(404 if fault == "gone" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": body[:-40], "changed": body[::-1]}.get(fault, body))

    def log_message(self, *_: object) -> None:
        pass


class FetchTest(unittest.TestCase):
    def setUp(self) -> None:
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        Handler.fault = ""
        Handler.asked.clear()

        home = tempfile.TemporaryDirectory(prefix="a home ")
        self.addCleanup(home.cleanup)
        self.home = Path(home.name)
        self.data = self.home / ".local/share/cudasep"

        # The files' hashes end in a comma. They are the two runtimes', and then the models'.
        text = re.sub(
            r"https://[^/]+", f"http://127.0.0.1:{server.server_port}", SCRIPT.read_text()
        )
        pinned = iter((LIBRARY, LIBRARY, FACES, PERSON))
        text = re.sub(
            r'"[0-9a-f]{64}",', lambda _: f'"{hashlib.sha256(next(pinned)).hexdigest()}",', text
        )
        self.script = self.home / "script"
        self.script.write_text(text)

    def start(self, *parts: str, **variables: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, self.script, *parts],
            env={"HOME": str(self.home), **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def fetch(self, status: int, *parts: str, **variables: str) -> str:
        with self.start(*parts, **variables) as process:
            said = process.communicate()[0]
        self.assertEqual(process.returncode, status, said)
        self.assertNotIn("Traceback", said)
        return said

    def assert_holds(self, folder: Path, files: dict[str, bytes]) -> None:
        self.assertEqual({path.name: path.read_bytes() for path in folder.iterdir()}, files)

    def test_it_fills_the_folder_once(self) -> None:
        self.fetch(0)
        self.assert_holds(self.data, EVERYTHING)
        Handler.asked.clear()
        self.fetch(0)
        self.assertFalse(Handler.asked.is_set())

    def test_parts_and_folders_can_be_chosen(self) -> None:
        self.fetch(0, "faces", XDG_DATA_HOME=str(self.home / "xdg"))
        self.assert_holds(self.home / "xdg/cudasep", {"faces.onnx": FACES})
        self.fetch(0, "person", XDG_DATA_HOME="/unused", CUDASEP_DATA=str(self.home / "own"))
        self.assert_holds(self.home / "own", {"person.onnx": PERSON})
        self.assertIn("only runtime, faces, person", self.fetch(2, "face"))

    def test_a_bad_download_leaves_nothing_and_stops_no_other(self) -> None:
        for fault, cause in {"gone": "404", "cut": "SHA-256", "changed": "SHA-256"}.items():
            Handler.fault = fault
            self.assertRegex(self.fetch(1), f"runtime: .*\n(.*\n)?.*faces: .*{cause}")
            self.assert_holds(self.data, {"person.onnx": PERSON})

    def test_another_file_of_that_name_is_never_lost(self) -> None:
        self.data.mkdir(parents=True)
        (self.data / "faces.onnx").write_bytes(b"mine")
        Handler.fault = "cut"
        self.fetch(1, "faces")
        self.assert_holds(self.data, {"faces.onnx": b"mine"})
        Handler.fault = ""
        self.fetch(0, "faces")
        self.assert_holds(self.data, {"faces.onnx": FACES, "faces.onnx.~1~": b"mine"})

    def test_an_interruption_leaves_nothing(self) -> None:
        Handler.fault = "stalled"
        self.addCleanup(Handler.may_answer.set)
        for number in (signal.SIGINT, signal.SIGTERM):
            Handler.asked.clear()
            with self.start() as process:
                self.assertTrue(Handler.asked.wait(60))
                os.kill(process.pid, number)
                self.assertEqual(process.wait(), 128 + number)
            self.assert_holds(self.data, {})

    def test_a_folder_that_cannot_be_made_is_named(self) -> None:
        self.assertIn("script/data", self.fetch(1, CUDASEP_DATA=str(self.script / "data")))


if __name__ == "__main__":
    unittest.main()
