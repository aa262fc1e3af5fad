#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""A video comes out as it went in, but for the job."""

import itertools
import os
import unittest
from pathlib import Path

import numpy as np
from support import (
    H264,
    HEIGHT,
    PATTERN,
    SOUND,
    UNCHANGED,
    WHITE,
    WIDTH,
    X265,
    Case,
    set_display_matrix,
)

COLOUR = "pix_fmt,color_range,color_space,color_transfer,color_primaries"
BT2020 = "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020"
SMOOTH = "-sws_flags bicubic+full_chroma_int+accurate_rnd"
ALPHA = "-vf format=rgba,geq=r=200:g=Y*3:b=40:a=X*2"


class Frames(Case):
    def assert_kept(self, name: str, result: str, note: str | None = None) -> None:
        self.succeed(f"{UNCHANGED} {name} -o {result}", note)
        self.assert_alike(self.pixels(result, options=SMOOTH), self.pixels(name, options=SMOOTH))
        before, after = np.array(self.times(name)), np.array(self.times(result))
        if name.endswith((".ts", ".mpg", ".flv", ".avi")):  # their clocks start anywhere
            before, after = before - before[0], after - after[0]
        stated = ~np.isnan(after + before)  # MPEG-PS gives a time to only some frames
        np.testing.assert_allclose(after[stated], before[stated], atol=0.0011)

    def test_each_container(self) -> None:
        for ending in ["mp4", "mov", "3gp", "mkv", "webm", "avi", "ts", "flv", "mpg", "wmv"]:
            with self.subTest(ending):
                coding = H264 if ending in ("3gp", "flv") else ""
                sound = "-c:a aac" if ending == "3gp" else ""
                self.ffmpeg(f"{PATTERN} {SOUND} -r 25 {coding} {sound} a.{ending}")
                self.assert_kept(f"a.{ending}", f"b.{ending}")
                self.assertEqual(len(self.streams(f"b.{ending}", "index")), 2)

    def test_variable_rate(self) -> None:
        self.ffmpeg(f"{PATTERN} -vf setpts=N*N -vsync vfr {H264} -bf 0 a.mp4")
        self.assert_kept("a.mp4", "b.mp4")
        self.assert_kept("a.mp4", "b.mkv")

    def test_frames_that_an_edit_list_skips_stay_out(self) -> None:
        self.ffmpeg(f"{PATTERN} {SOUND} {H264} whole.mp4")
        self.ffmpeg("-ss 0.4 -i whole.mp4 -c copy a.mp4")
        self.assertEqual(len(self.times("a.mp4")), 6)
        self.assert_kept("a.mp4", "b.mp4")
        self.assert_kept("a.mp4", "b.mkv")

    def test_video_that_starts_after_its_sound(self) -> None:
        self.ffmpeg(f"-itsoffset 0.3 {PATTERN} {SOUND} -vsync passthrough {H264} -c:a flac a.mkv")
        self.assertEqual(self.times("a.mkv")[0], 0.3)
        self.assert_kept("a.mkv", "b.mp4")

    def test_joined_recordings(self) -> None:
        self.ffmpeg(f"{PATTERN} {H264} part.ts")
        Path("a.ts").write_bytes(Path("part.ts").read_bytes() * 2)
        self.succeed(f"{UNCHANGED} a.ts -o b.mp4")
        self.assertEqual(self.times("b.mp4"), [n / 10 for n in range(20)])

    def test_one_frame_of_hevc(self) -> None:
        self.ffmpeg(f"{PATTERN} -frames:v 1 {X265} -pix_fmt yuv420p a.mkv")
        self.assert_kept("a.mkv", "b.mp4")

    def test_colour(self) -> None:
        for coding in (
            f"{H264} -pix_fmt yuvj420p -colorspace bt709 -color_primaries bt709 -color_trc bt709",
            f"{H264} -pix_fmt yuv422p -colorspace bt470bg -color_range tv",
            f"{X265} {BT2020} -color_trc arib-std-b67",
            f"{X265} -pix_fmt yuv444p12le",
        ):
            with self.subTest(coding):
                self.ffmpeg(f"{PATTERN} {coding} a.mp4")
                self.succeed(f"{UNCHANGED} a.mp4 -o b.mp4 --force")
                self.assertEqual(self.streams("b.mp4", COLOUR), self.streams("a.mp4", COLOUR))
                self.assert_alike(self.pixels("b.mp4"), self.pixels("a.mp4"))

    def test_hdr_levels(self) -> None:
        display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
        levels = f":master-display={display}:max-cll=1000,400"
        self.ffmpeg(f"{PATTERN} {X265}{levels} {BT2020} -color_trc smpte2084 a.mp4")
        self.succeed("redact --detector none --region 0,0,8,8 a.mp4 -o b.mp4")
        before, after = (
            self.probe(name, "frame_side_data_list", "-show_frames")["frames"][0]["side_data_list"]
            for name in ("a.mp4", "b.mp4")
        )
        wanted = [data for data in before if "max_content" in data or "red_x" in data]
        self.assertEqual(len(wanted), 2)
        for data in wanted:
            self.assertIn(data, after)

    def test_formats_that_gstreamer_lacks(self) -> None:
        for name, coding in {
            "gray.mp4": f"{X265} -pix_fmt gray10le",
            "440.mkv": "-c:v ffv1 -pix_fmt yuv440p",
            "rgb.mov": "-c:v qtrle -pix_fmt rgb24",
            "palette.mov": "-c:v png -vf split[a][b];[a]palettegen=128:0[p];[b][p]paletteuse",
            "theora.ogv": "-q:v 8",
            "jpeg.avi": "-c:v mjpeg -q:v 2",
        }.items():
            with self.subTest(name):
                self.ffmpeg(f"{PATTERN} {coding} {name}")
                self.assert_kept(name, f"{name}.mp4")

    def test_odd_size(self) -> None:
        self.ffmpeg(f"{PATTERN} -vf scale=95:63 -c:v ffv1 -pix_fmt yuv420p a.mkv")
        self.succeed(f"{UNCHANGED} a.mkv -o b.mp4", "95x63 needs yuv444p")
        self.assert_alike(self.pixels("b.mp4", "gray"), self.pixels("a.mkv", "gray"))

    def test_fields_and_wide_pixels(self) -> None:
        self.ffmpeg(f"{PATTERN} -vf setsar=4/3,setfield=tff {H264} -flags +ildct+ilme a.ts")
        self.assert_kept("a.ts", "b.ts")
        self.assertEqual(self.streams("b.ts", "field_order,sample_aspect_ratio"), ["tt 4:3"])

    def test_transparency(self) -> None:
        self.ffmpeg(f"{PATTERN} {ALPHA} -c:v prores_ks -pix_fmt yuva444p10le a.mov")
        self.succeed(f"{UNCHANGED} a.mov -o b.mov", r"\A\Z|12 bits are written as 10")
        self.succeed(f"{UNCHANGED} a.mov -o b.webm", "bits are written as 8")
        self.succeed(f"{UNCHANGED} b.webm -o b.mkv")
        for name in ("b.mov", "b.mkv"):
            self.assert_alike(self.pixels(name, "rgba"), self.pixels("a.mov", "rgba"))
        self.succeed(f"{UNCHANGED} a.mov -o b.mp4", "MP4 cannot hold its transparency")

    def test_all_eight_orientations(self) -> None:
        self.ffmpeg(f"{PATTERN} -frames:v 2 {H264} a.mp4")
        stored = self.pixels("a.mp4", "gray").reshape(2, HEIGHT, WIDTH)
        for swaps, x, y in itertools.product((False, True), (1, -1), (1, -1)):
            set_display_matrix("a.mp4", *((0, y, x, 0) if swaps else (x, 0, 0, y)))
            shown = (stored.swapaxes(1, 2) if swaps else stored)[:, ::y, ::x]
            self.succeed(f"{UNCHANGED} a.mp4 -o b.mp4 --force")
            self.assert_alike(self.pixels("b.mp4", "gray"), shown.reshape(2, -1))


class Tracks(Case):
    def make_film(self, name: str, subtitles: str) -> None:
        Path("cues.srt").write_text("1\n00:00:00,200 --> 00:00:00,700\nHello\n")
        Path("tags").write_text(
            ";FFMETADATA1\ntitle=Secret title\nartist=Secret artist\nlocation=+48.8577+002.2950/\n"
            "creation_time=2020-02-03T04:05:06Z\n"
            "[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=Secret start\n"
            "[CHAPTER]\nTIMEBASE=1/10\nSTART=5\nEND=10\ntitle=Secret end\n"
        )
        self.ffmpeg(
            f"{PATTERN} {SOUND} -i cues.srt -i tags -map 0 -map 0 -map 1 -map 1 -map 2 "
            f"-map_metadata 3 {H264} -c:a:0 aac -c:a:1 ac3 -c:s {subtitles} "
            "-metadata:s:a:1 language=fra -metadata:s:a:1 handler_name=Secret "
            f"{name}"
        )

    def packets(self, name: str, track: str) -> bytes:
        return self.ffmpeg(f"-i {name} -map 0:{track} -c copy -f data -")

    def test_every_track_is_there(self) -> None:
        for source, result, subtitles in (
            ("a.mp4", "b.mp4", "mov_text"),
            ("a.mkv", "c.mp4", "srt"),
        ):
            self.make_film(source, subtitles)
            self.succeed(f"blur {source} -o {result}")
            self.assertEqual(
                self.streams(result, "codec_name")[:5], ["h264", "h264", "aac", "ac3", "mov_text"]
            )
            self.assertEqual(self.packets(result, "a:1"), self.packets(source, "a:1"))
            self.assertRegex(
                self.ffmpeg(f"-i {result} -f srt -"), rb"0,2\d\d --> .*0,7\d\d\s+Hello"
            )
            first, second = (self.ffmpeg(f"-i {result} -map v:{n} -f md5 -") for n in (0, 1))
            self.assertEqual(first, second)
            found = self.probe(result, "format_tags:chapter_tags")
            self.assertEqual(found["format"]["tags"]["title"], "Secret title")
            self.assertEqual(found["chapters"][1]["tags"]["title"], "Secret end")

    def test_what_a_container_cannot_hold_is_named(self) -> None:
        self.make_film("a.mkv", "srt")
        self.succeed("blur a.mkv -o b.ts", "(?s)subrip.*left out.*tags: .*title.*its chapters")
        self.refuse("blur a.mkv -o b.flv", "cannot hold its 2 video tracks")

    def test_sound_is_encoded_where_it_must_be(self) -> None:
        self.ffmpeg(f"{PATTERN} {SOUND} {H264} -c:a pcm_s24le -ac 6 a.mov")
        for result, sound in {"b.webm": "opus 6", "b.mp4": "aac 6", "b.wmv": "wmav2 2"}.items():
            self.succeed(f"blur a.mov -o {result}", "pcm_s24le sound cannot be copied")
            self.assertEqual(self.streams(result, "codec_name,channels")[1], sound)
            data = self.ffmpeg(f"-i {result} -ac 1 -ar 8000 -f f32le -")
            samples = np.frombuffer(data, np.float32)
            self.assertAlmostEqual(len(samples), 8000, delta=500)
            self.assertEqual(np.abs(np.fft.rfft(samples, 8000)).argmax(), 440)

    def test_redact_publishes_nothing_else(self) -> None:
        for ending, subtitles in (("mp4", "mov_text"), ("mkv", "srt")):
            self.make_film(f"a.{ending}", subtitles)
            job = f"redact --detector none --region 0,0,8,8 a.{ending}"
            self.succeed(f"{job} -o b.{ending}", "all 2 video tracks")
            self.assertNotIn(b"Secret", Path(f"b.{ending}").read_bytes())
            self.assertNotRegex(self.tool("exiftool", f"-n -ee b.{ending}"), rb"48\.85|2020")
            self.assertEqual(len(self.probe(f"b.{ending}", "chapter")["chapters"]), 2)
            self.assertIn("fra", str(self.probe(f"b.{ending}", "stream_tags")))
            self.succeed(f"{job} --keep-metadata -o c.{ending}", "all 2 video tracks")
            self.assertRegex(self.tool("exiftool", f"-n c.{ending}"), rb"48\.85")

    def test_redact_drops_the_tags_within_codec_data(self) -> None:
        self.tool(
            "gst-launch-1.0",
            f"audiotestsrc num-buffers=40 ! taginject tags=title={'Secret' * 60} ! vorbisenc "
            "! matroskamux ! filesink location=sound.mkv",
        )
        Path("cues.ass").write_text(
            "[Script Info]\nTitle: Secret\nAuthor: Secret\nScriptType: v4.00+\n"
            "[Events]\n"
            "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
            "Dialogue: 0,0:00:00.20,0:00:00.70,Default,,0,0,0,,Hello\n"
        )
        self.ffmpeg(
            f"{PATTERN} -i sound.mkv -i cues.ass -map_metadata -1 {H264} -c:a copy -c:s copy a.mkv"
        )
        self.assertEqual(Path("a.mkv").read_bytes().count(b"Secret"), 62)
        self.succeed("redact --detector none --region 0,0,8,8 a.mkv -o b.mkv")
        self.assertNotIn(b"Secret", Path("b.mkv").read_bytes())
        self.assertEqual(*(self.ffmpeg(f"-i {n}.mkv -map a -f md5 -") for n in "ab"))
        self.assertIn(b"Hello", self.ffmpeg("-i b.mkv -f srt -"))

    def test_redact_drops_a_drones_subtitles(self) -> None:
        Path("cues.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nGPS (2.2950, 48.8577, 19)\n")
        self.ffmpeg(f"{PATTERN} -i cues.srt {H264} -c:s mov_text a.mp4")
        self.succeed("redact --detector none --region 0,0,8,8 a.mp4 -o b.mp4", "track 2.*left out")
        self.assertNotIn(b"48.8577", Path("b.mp4").read_bytes())

    def test_a_cover_stays_unless_the_job_hides(self) -> None:
        self.ffmpeg(f"{PATTERN} -frames:v 1 cover.jpg")
        self.ffmpeg(
            f"{PATTERN} -i cover.jpg -map 0 -map 1 -c:v:0 libx264 -c:v:1 copy "
            "-disposition:v:1 attached_pic a.mp4"
        )
        cover = Path("cover.jpg").read_bytes()
        for result in ("b.mp4", "b.mkv"):
            self.succeed(f"denoise a.mp4 -o {result}")
            self.assertIn(cover, Path(result).read_bytes())
        self.succeed("blur --region 0,0,8,8 a.mp4 -o c.mp4", "the cover picture is left out")
        self.assertEqual(self.streams("c.mp4", "codec_name"), ["h264"])

    def test_an_attached_picture_counts_as_a_cover(self) -> None:
        self.ffmpeg(f"{PATTERN} -frames:v 1 cover.webp")
        self.ffmpeg(f"{PATTERN} {H264} -attach cover.webp -metadata:s:t mimetype=image/webp a.mkv")
        self.succeed("blur --region 0,0,8,8 a.mkv -o b.mkv", "may give away")
        self.assertNotIn(Path("cover.webp").read_bytes(), Path("b.mkv").read_bytes())

    def test_lost_xmp_is_named(self) -> None:
        self.ffmpeg(f"{PATTERN} {H264} a.mp4")
        self.tool("exiftool", "-XMP-dc:Creator=Secret a.mp4")
        self.succeed("blur a.mp4", "XMP tags are left out")

    def test_redact_keeps_the_projection(self) -> None:
        self.ffmpeg(f"{PATTERN} {H264} a.mp4")
        tags = "Spherical=true Stitched=true StitchingSoftware=x ProjectionType=equirectangular"
        self.tool("exiftool", " ".join(f"-XMP-GSpherical:{t}" for t in tags.split()) + " a.mp4")
        job = "redact --detector none --region 0,0,8,8 a.mp4"
        self.succeed(f"{job} -o b.mp4")
        self.assertIn("equirectangular", str(self.probe("b.mp4", "stream_side_data")))
        self.succeed(f"{job} -o b.ts", "cannot hold the projection")


class Jobs(Case):
    def test_blur_is_a_gaussian(self) -> None:
        self.ffmpeg(f"-f lavfi -i testsrc2=s={WIDTH}x{HEIGHT}:d=0.08 -c:v ffv1 a.mkv")
        self.succeed("blur --sigma 3 --quality 100 a.mkv")
        taps = np.exp(-(np.arange(-12, 13) ** 2) / 18)
        frames = self.pixels("a.mkv", "gray").reshape(-1, HEIGHT, WIDTH)
        exact = np.pad(frames, ((0, 0), (12, 12), (12, 12)), "edge")
        for axis in (1, 2):
            exact = np.apply_along_axis(np.convolve, axis, exact, taps / taps.sum(), "valid")
        self.assert_alike(self.pixels("a-blurred.mkv", "gray"), exact.reshape(2, -1), 2)

    def test_a_result_is_the_same_each_time(self) -> None:
        self.ffmpeg(f"{PATTERN} -vf scale=568:320 {H264} a.mp4")
        for filling in ("85", "170"):  # what glibc puts into new memory
            self.attempt(
                f"blur a.mp4 -o {filling}.mp4", env={**os.environ, "MALLOC_PERTURB_": filling}
            )
        self.assertEqual(Path("85.mp4").read_bytes(), Path("170.mp4").read_bytes())

    def test_denoise_removes_noise(self) -> None:
        self.ffmpeg("-f lavfi -i color=gray:s=256x192:d=0.6,noise=c0s=12:c0f=t -c:v ffv1 a.mkv")
        self.succeed("denoise --quality 100 a.mkv")
        before, after = (
            self.pixels(name, "gray")[-1].std() for name in ("a.mkv", "a-denoised.mkv")
        )
        self.assertLess(after, before / 3)

    def test_regions_count_in_the_upright_picture(self) -> None:
        self.ffmpeg(f"{WHITE} -vf transpose {H264} a.mp4")
        set_display_matrix("a.mp4", 0, 1, -1, 0)
        self.succeed(
            "redact --detector none --style solid --region 8,4,16,10 --region 75%,50%,25%,50% a.mp4"
        )
        wanted = np.zeros((10, HEIGHT, WIDTH), bool)
        wanted[:, 4:14, 8:24] = wanted[:, 32:, 72:] = True
        np.testing.assert_array_equal(self.dark("a-redacted.mp4"), wanted)
        self.refuse("blur --region 0,70,8,8 a.mp4", "outside the upright picture of 96x64")

    def test_a_picture_as_the_mask(self) -> None:
        self.ffmpeg(f"-f lavfi -i testsrc2=s={WIDTH}x{HEIGHT}:d=0.2 -c:v ffv1 a.mkv")
        self.ffmpeg(f"{WHITE} -vf drawbox=0:0:48:64:black:fill -frames:v 1 mask.png")
        original = self.pixels("a.mkv", "gray").reshape(-1, HEIGHT, WIDTH)
        for job, filters_right in {
            "blur": True,
            "redact --detector none": True,
            "background": False,
        }.items():
            self.succeed(f"{job} --mask mask.png --quality 100 a.mkv -o b.mkv --force")
            change = np.abs(self.pixels("b.mkv", "gray").reshape(original.shape) - original)
            left, right = change[..., :40].mean(), change[..., 56:].mean()
            self.assertLess(left if filters_right else right, 3, job)
            self.assertGreater(right if filters_right else left, 10, job)

    def test_a_video_as_the_mask(self) -> None:
        self.ffmpeg(f"{WHITE} {H264} a.mp4")
        stripe = "geq=lum='if(eq(floor(X/16),N),235,16)':cb=128:cr=128"
        self.ffmpeg(f'{WHITE} -vf "{stripe}" -frames:v 6 -c:v ffv1 mask.mkv')
        self.succeed("redact --detector none --style solid --mask mask.mkv a.mp4", "mask")
        stripes = self.dark("a-redacted.mp4")[:, 32, 8::16]
        np.testing.assert_array_equal(stripes[:6], np.eye(6, dtype=bool))
        self.assertTrue(stripes[7:].all(), "frames after the mask's end are hidden whole")


if __name__ == "__main__":
    unittest.main()
