#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""A picture comes out as it went in, but for the job."""

import struct
import unittest
from pathlib import Path

from support import HEIGHT, PATTERN, UNCHANGED, WIDTH, Case

STILL = f"{PATTERN} -frames:v 1"
REDACT = "redact --detector none --region 0,0,8,8"
SECRETS = (
    "-Artist=Secret -XMP-dc:Creator=Secret -XMP-photoshop:City=Secret -IPTC:By-line=Secret "
    "-Comment=Secret -GPSLatitude=48.8577 -GPSLatitudeRef=N '-DateTimeOriginal=2020:02:03 04:05:06'"
)


def make_profile() -> bytes:
    """An ICC profile of RGB with no more than its header and a description."""
    # libpng refuses a profile that compresses too well.
    padding = bytes(11) + bytes(range(69))
    text = b"desc\0\0\0\0" + struct.pack(">I", 12) + b"Our profile\0" + padding
    body = struct.pack(">I4sII", 1, b"desc", 144, len(text)) + text
    header = struct.pack(">I4xI", 128 + len(body), 2 << 24) + b"mntrRGB XYZ " + bytes(12) + b"acsp"
    white = struct.pack(">III", 0xF6D6, 0x10000, 0xD32D)
    return (header.ljust(68, b"\0") + white).ljust(128, b"\0") + body


class Pictures(Case):
    def test_lossless_formats_keep_every_sample(self) -> None:
        shade = "-vf format=gbrap16le,geq=r=X*601:g=Y*997:b=X*Y:a=1000+X*500,scale=95:63"
        forms = ("gray", "ya8", "rgb24", "rgba", "gray16be", "ya16be", "rgb48be", "rgba64be")
        for name in (*(f"{form}.png" for form in forms), "rgb48le.tif"):
            with self.subTest(name):
                self.ffmpeg(f"{STILL} {shade} -pix_fmt {Path(name).stem} {name}")
                self.succeed(f"{UNCHANGED} {name} -o new-{name}")
                self.assertEqual(*(self.streams(n, "pix_fmt") for n in (name, f"new-{name}")))
                self.assert_alike(
                    self.pixels(f"new-{name}", "rgba64le"), self.pixels(name, "rgba64le"), 0
                )

    def test_lossless_webp_stays_so(self) -> None:
        self.ffmpeg(f"{STILL} -pix_fmt bgra -lossless 1 a.webp")
        self.succeed("blur --sigma 0 a.webp")
        self.assert_alike(self.pixels("a-blurred.webp"), self.pixels("a.webp"), 0)

    def test_what_a_format_cannot_hold_is_named(self) -> None:
        self.ffmpeg(f"{STILL} -pix_fmt rgba64be a.png")
        self.succeed("blur a.png -o b.jpg", "(?s)8 of its 16 bits.*cannot hold its transparency")

    def test_heic(self) -> None:
        self.ffmpeg(f"{STILL} original.png")
        self.tool("heif-enc", "-q 90 original.png -o a.heic")
        self.succeed(f"{UNCHANGED} a.heic")
        self.tool("heif-convert", "a-blurred.heic b.png")
        self.assert_alike(self.pixels("b.png"), self.pixels("original.png"), 5)

    def test_an_animation_keeps_its_frames(self) -> None:
        self.ffmpeg(f"{PATTERN} -vf setpts=N*N -vsync vfr -frames:v 4 a.gif")
        self.succeed(f"{UNCHANGED} a.gif -o b.gif")
        self.assertEqual(self.times("b.gif"), self.times("a.gif"))
        self.assert_alike(self.pixels("b.gif"), self.pixels("a.gif"))
        self.refuse("blur a.gif -o b.png", "PNG cannot hold its 4 frames")
        self.ffmpeg(f"{PATTERN} -f apng a.png")
        self.tool("exiftool", f"-Comment={'x' * 300} a.png")
        self.refuse("blur a.png", "animated PNG")
        self.refuse("blur b.gif --mask a.gif", "the mask a.gif: it has 4 frames")

    def test_tags_that_are_not_read_are_named(self) -> None:
        self.ffmpeg(f"{STILL} -pix_fmt rgb24 a.tif -frames:v 1 a.gif")
        self.tool("exiftool", f"{SECRETS} a.tif a.gif")
        self.succeed("blur a.tif", "EXIF tags of the TIFF")
        self.succeed("blur a.gif", "(?s)XMP of the GIF.*GIF comment")

    def test_a_photo_is_turned_once(self) -> None:
        self.ffmpeg(f"{STILL} -q:v 1 -pix_fmt yuvj444p a.jpg")
        stored = self.pixels("a.jpg", "gray").reshape(HEIGHT, WIDTH)
        self.tool("exiftool", "-n -EXIF:Orientation=6 -XMP-tiff:Orientation=6 a.jpg")
        self.succeed(f"{UNCHANGED} a.jpg -o b.jpg")
        self.assert_alike(self.pixels("b.jpg", "gray"), stored[::-1].T.reshape(1, -1))
        self.assertEqual(set(self.tool("exiftool", "-a -n -s3 -Orientation b.jpg").split()), {b"1"})

    def make_tagged(self, name: str) -> None:
        self.ffmpeg(f"{STILL} -pix_fmt rgb24 {name}")
        self.ffmpeg("-f lavfi -i smptebars=s=32x24 -frames:v 1 thumbnail.jpg")
        Path("our.icc").write_bytes(make_profile())
        self.tool(
            "exiftool",
            f"{SECRETS} -ThumbnailImage<=thumbnail.jpg -ICC_Profile<=our.icc "
            f"-XMP-GPano:ProjectionType=equirectangular -XMP-GPano:PoseHeadingDegrees=123.5 {name}",
        )

    def test_redact_keeps_only_what_shows_the_picture(self) -> None:
        thumbnail = Path("thumbnail.jpg")
        for name in ("a.jpg", "a.png", "a.webp", "a.tif"):
            with self.subTest(name):
                self.make_tagged(name)
                with open(name, "ab") as file:  # as a motion photo's video is
                    file.write(thumbnail.read_bytes() + b"Secret")
                self.succeed(f"{REDACT} {name} -o new-{name}")
                tags = self.tool("exiftool", f"-n -a -u --System:all new-{name}")
                self.assertNotRegex(tags, rb"Secret|48\.85|2020|Thumbnail|123\.5")
                self.assertRegex(tags, rb"(?s)(?=.*Our profile)(?=.*equirectangular)")
                result = Path(f"new-{name}").read_bytes()
                self.assertNotIn(b"Secret", result)
                self.assertNotIn(thumbnail.read_bytes()[-100:], result)

    def test_kept_tags_come_without_the_thumbnail(self) -> None:
        self.make_tagged("a.jpg")
        for job in ("blur", f"{REDACT} --keep-metadata"):
            self.succeed(f"{job} a.jpg -o b.jpg --force", "comment is left out")
            tags = self.tool("exiftool", "-n -s3 -Artist -Creator -By-line -GPSLatitude b.jpg")
            self.assertEqual(tags.split(), [b"Secret"] * 3 + [b"48.8577"])
            self.assertNotIn(Path("thumbnail.jpg").read_bytes()[-100:], Path("b.jpg").read_bytes())


if __name__ == "__main__":
    unittest.main()
