/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Pins the elements' bytes, on every machine and backend. A sum changes only in a commit that means
 * to change that arithmetic. */
#include "gst/meta/gstcudasepmetas.h"
#include "tests/check/gst/fixture.h"
#include "tests/check/support/frames.h"

#define BOXES "regions=<<3,1,29,18>,<25,11,60,25>,<50,40,9,9>>"
#define N_FRAMES 3

static const struct {
  const char *element;
  const char *sum;
} pins[] = {
  { "cudasepconv", "516abafc07c8" },
  { "cudasepconv sigma-x=3 sigma-y=0 border=reflect", "6c6e3fa516ab" },
  { "cudasepconv sigma=-1 border=reflect-101", "23d0444b8e6e" },
  { "cudasepconv sigma=20 radius=45 border=black", "803c28da31da" },
  { "cudasepconv kernel-x=<1,4,6,4,1> kernel-y=<-0.5,0.5> offset=0.5 border=wrap", "bc24797864e7" },
  { "cudasepconv sharpen=2 sharpen-threshold=0.1 components=y+v+g", "21470c8d2a04" },
  { "cudasepconv alpha-weighted=true", "1315641231c1" },
  { "cudasepconv " BOXES " feather=3", "d3f41cceef7c" },
  { "cudasepconv " BOXES " area=outside feather=9", "2eff729927e2" },
  { "cudasepconv " BOXES " region-sigma=0.4", "392ebfff9fb8" },
  { "cudasepconv sigma=9", "56d5b52332be" },
  { "cudasepconv sigma=40 border=reflect alpha-weighted=true", "80503242a7f6" },
  { "cudasepconv mask=true sigma=2", "8dff97b164ff" },
  { "cudasepconv mask=true area=outside sigma=12", "1c3241b4012d" },
  { "cudasepredact " BOXES, "dc422b234997" },
  { "cudasepredact " BOXES " style=pixelate shape=ellipse", "af403d462931" },
  { "cudasepredact " BOXES " style=solid feather=5", "64a8f832e6fc" },
  { "cudasepdenoise", "6d1e09aa9efe" },
  { "cudasepdenoise noise=12 spatial=2 temporal=0.5", "e01bda137ae2" },
};

static const char *const formats[] = { "GRAY8", "GRAY16_LE", "RGBA", "BGR", "RGBA64_LE", "GBRA",
  "AYUV", "YUY2", "I420", "A420", "I422_10LE", "NV12", "P010_10LE" };
static const char *const geometries[] = { "width=97,height=63",
  "width=80,height=52,interlace-mode=interleaved" };

/* Still blocks under noise, which both a blur and a denoiser change. */
static GstBuffer *
noisy_frame (const GstVideoInfo *info, GRand *rand)
{
  GstBuffer *buffer = sep_test_buffer_new (info, SEP_PATTERN_BLOCKS, 1);
  GstVideoFrame frame;

  fail_unless (gst_video_frame_map (&frame, info, buffer, GST_MAP_READWRITE));
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (&frame); c++) {
    const SepSamples samples = sep_test_get_samples (&frame, c);

    for (int y = 0; y < samples.height; y++)
      for (int x = 0; x < samples.width; x++)
        sep_samples_set (&samples, x, y,
            sep_samples_get (&samples, x, y) * 7 / 8 +
                g_rand_int_range (rand, 0, samples.max_level / 8));
  }
  gst_video_frame_unmap (&frame);
  return buffer;
}

/* The mask is of another size than the frames, with black, white and a ramp between. */
static GstBuffer *
with_mask (GstBuffer *frame)
{
  const GstVideoInfo info = parse_info ("video/x-raw,format=GRAY8,width=24,height=20");
  g_autoptr (GstBuffer) mask = gst_buffer_new_allocate (NULL, info.size, NULL);

  for (gsize i = 0; i < info.size; i++)
    gst_buffer_memset (mask, i, (guint8) CLAMP ((int) (i % 24 * i / 16) - 64, 0, 255), 1);
  gst_buffer_add_video_meta (mask, 0, GST_VIDEO_FORMAT_GRAY8, info.width, info.height);
  gst_cuda_sep_mask_attach (frame, mask);
  return frame;
}

static void
add_levels (GChecksum *checksum, const GstVideoInfo *info, GstBuffer *buffer)
{
  GstVideoFrame frame;

  fail_unless (gst_video_frame_map (&frame, info, buffer, GST_MAP_READ));
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (&frame); c++) {
    const SepSamples samples = sep_test_get_samples (&frame, c);

    for (int i = 0; i < samples.width * samples.height; i++) {
      const guint16 level =
          GUINT16_TO_LE (sep_samples_get (&samples, i % samples.width, i / samples.width));

      g_checksum_update (checksum, (const guchar *) &level, sizeof level);
    }
  }
  gst_video_frame_unmap (&frame);
}

GST_START_TEST (output_has_its_pinned_sum)
{
  g_autoptr (GstHarness) harness = harness_new (pins[__i__].element, NULL);
  g_autoptr (GChecksum) checksum = g_checksum_new (G_CHECKSUM_MD5);
  g_autoptr (GRand) rand = g_rand_new_with_seed (1);

  for (guint i = 0; i < G_N_ELEMENTS (formats) * G_N_ELEMENTS (geometries); i++) {
    g_autofree char *caps = g_strdup_printf ("video/x-raw,format=%s,%s,framerate=25/1",
        formats[i / G_N_ELEMENTS (geometries)], geometries[i % G_N_ELEMENTS (geometries)]);
    const GstVideoInfo info = parse_info (caps);

    gst_harness_set_src_caps_str (harness, caps);
    for (int n = 0; n < N_FRAMES; n++) {
      g_autoptr (GstBuffer) output = filter_frame (harness, with_mask (noisy_frame (&info, rand)));

      add_levels (checksum, &info, output);
    }
  }
  fail_unless (g_str_has_prefix (g_checksum_get_string (checksum), pins[__i__].sum),
      "\"%s\" gives %.12s", pins[__i__].element, g_checksum_get_string (checksum));
}
GST_END_TEST

void
add_checksum_tests (TCase *tests)
{
  tcase_add_loop_test (tests, output_has_its_pinned_sum, 0, G_N_ELEMENTS (pins));
}
