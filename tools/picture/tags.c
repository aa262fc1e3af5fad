/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/picture/tags.h"

#include <libavutil/intreadwrite.h>

/* Where the headers of a file lie. Further on, compressed data could match by chance. */
#define HEADER_SIZE (256 << 10)

/* What is needed to show a picture rightly. */
#define DISPLAY_FIELDS "icc-profile-data page-height delay loop"
#define TAG_PATTERN "^(exif-|iptc-data|image-description|png-comment-|gif-comment|resolution-unit)"
/* Parts that describe the input's layout, or hold a picture that the job has not touched. */
#define STALE_PATTERN "^exif-ifd1-|Raw profile"
#define XMP_WITH_PICTURES "GImage:|GDepth:|xmpGImg:|xapGImg:|MotionPhoto|MicroVideo|hdrgm:"

/* libvips passes over these parts of a file. */
static const struct {
  const char *pattern, *what;
  gboolean affects_display;
} unread_parts[] = {
  { "hdrgm:|hdrgainmap|HDRGainMap", "the HDR gain map", TRUE },
  { "colrnclx\\x00(\\x09|\\x0b|\\x0c)|colrnclx..\\x00(\\x10|\\x12)|\\x00\\x04cICP[^\\x01]",
      "the mark of a wide gamut or HDR", TRUE },
  { "^\\xff\\xd8.*\\xff\\xfe\\x00.(?!Lavc|CREATOR|Created with)[ -~]{4}", "the JPEG comment",
      FALSE },
  { "^GIF8.*XMP DataXMP", "the XMP of the GIF", FALSE },
  { "^GIF8.*\\x21\\xfe.([ -~]{8}|[ -~]{3,7}\\x00)", "the GIF comment", FALSE },
  { "MotionPhoto|MicroVideo", "the video of the motion photo", FALSE },
  { "\\xff\\xe2..MPF\\x00|GImage:|GDepth:|urn:mpeg:hevc:2015:auxid:2", "an embedded second picture",
      FALSE },
};

static gboolean
matches (const char *pattern, const void *data, size_t size)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);

  return g_regex_match_full (regex, data, (gssize) size, 0, 0, NULL, NULL);
}

static gboolean
name_matches (const char *pattern, const char *name)
{
  return matches (pattern, name, strlen (name));
}

/* The XMP packet, which libvips files under other names when it comes from HEIF. */
static GBytes *
find_xmp (VipsImage *image)
{
  g_auto (GStrv) names = vips_image_get_fields (image);
  const void *data = NULL;
  size_t size = 0;

  for (int i = 0; names[i]; i++) {
    if (name_matches ("^(xmp-data|heif-mime-)", names[i]) &&
        !vips_image_get_blob (image, names[i], &data, &size) && matches ("rdf:RDF", data, size))
      return g_bytes_new (data, size);
  }
  return NULL;
}

/* A new packet with only the projection of a panorama, or NULL if there is none. Its compass
 * heading and its dates stay behind. */
static GBytes *
extract_projection (GBytes *xmp)
{
  g_autoptr (GRegex) regex = g_regex_new (
      "GPano:(ProjectionType|UsePanoramaViewer|Pose(?:Pitch|Roll)Degrees|InitialView\\w+Degrees|"
      "(?:CroppedArea|FullPano)\\w+Pixels)\\s*(?:=\\s*[\"']|>)([\\w.+-]+)",
      G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  gsize size = 0;
  const char *text = g_bytes_get_data (xmp, &size);

  if (!g_regex_match_full (regex, text, (gssize) size, 0, 0, &match, NULL))
    return NULL;

  GString *packet = g_string_new (
      "<x:xmpmeta xmlns:x='adobe:ns:meta/'>"
      "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
      "<rdf:Description rdf:about='' xmlns:GPano='http://ns.google.com/photos/1.0/panorama/'>");

  for (; g_match_info_matches (match); g_match_info_next (match, NULL)) {
    g_autofree char *property =
        g_match_info_expand_references (match, "<GPano:\\1>\\2</GPano:\\1>", NULL);

    g_string_append (packet, property);
  }
  return g_string_free_to_bytes (
      g_string_append (packet, "</rdf:Description></rdf:RDF></x:xmpmeta>"));
}

/* The pixels are upright now, so a viewer that reads XMP's orientation must not turn them. */
static GBytes *
reset_orientation (GBytes *xmp)
{
  g_autoptr (GRegex) regex =
      g_regex_new ("(tiff:Orientation\\s*(?:=\\s*[\"']|>))[2-8]", G_REGEX_RAW, 0, NULL);
  gsize size = 0;
  const char *text = g_bytes_get_data (xmp, &size);
  char *upright = g_regex_replace (regex, text, (gssize) size, 0, "\\g<1>1", 0, NULL);

  return g_bytes_new_take (upright, strlen (upright));
}

static void
copy_xmp (Task *task, VipsImage *from, VipsImage *to, const PictureFormat *format)
{
  g_autoptr (GBytes) xmp = find_xmp (from);

  if (!xmp)
    return;

  const gboolean has_pictures =
      matches (XMP_WITH_PICTURES, g_bytes_get_data (xmp, NULL), g_bytes_get_size (xmp));
  const gboolean whole = task->options->keeps_tags && !has_pictures;
  g_autoptr (GBytes) kept = whole ? reset_orientation (xmp) : extract_projection (xmp);

  if (task->options->keeps_tags && has_pictures)
    task_note (task, "the XMP tags are left out, since they hold or name other pictures");
  if (kept && !format->has_xmp)
    task_note (task, "%s cannot hold the XMP tags", format->name);
  if (kept)
    vips_image_set_blob_copy (
        to, VIPS_META_XMP_NAME, g_bytes_get_data (kept, NULL), g_bytes_get_size (kept));
}

static gboolean
keeps_field (const Options *options, const char *name)
{
  if (has_word (DISPLAY_FIELDS, name))
    return TRUE;
  /* Cameras put previews into their maker notes. */
  if (options->hides && g_str_has_suffix (name, "-MakerNote"))
    return FALSE;
  return options->keeps_tags && name_matches (TAG_PATTERN, name) &&
      !name_matches (STALE_PATTERN, name);
}

static void
copy_fields (const Options *options, VipsImage *from, VipsImage *to)
{
  g_auto (GStrv) names = vips_image_get_fields (from);

  for (int i = 0; names[i]; i++) {
    g_auto (GValue) value = G_VALUE_INIT;

    if (keeps_field (options, names[i]) && !vips_image_get (from, names[i], &value))
      vips_image_set (to, names[i], &value);
  }

  /* Setting exif-data has unpacked all of it again, the thumbnail and the orientation too. */
  g_auto (GStrv) copied = vips_image_get_fields (to);

  for (int i = 0; copied[i]; i++) {
    if (name_matches ("^(exif-ifd|jpeg-thumbnail-data)", copied[i]) &&
        !keeps_field (options, copied[i]))
      vips_image_remove (to, copied[i]);
  }
  vips_autorot_remove_angle (to);
}

/* Whether a TIFF's first directory has a make, an artist, a copyright, EXIF or GPS. */
static gboolean
has_tiff_tags (GBytes *file)
{
  gsize size = 0;
  const guint8 *data = g_bytes_get_data (file, &size);

  if (!matches ("^(II\\*\\x00|MM\\x00\\*)....", data, MIN (size, 8)))
    return FALSE;

  const gboolean is_little = data[0] == 'I';
  const gsize start = is_little ? AV_RL32 (data + 4) : AV_RB32 (data + 4);
  guint n_entries = 0;

  /* A count, and then entries of 12 bytes that begin with their tag. */
  for (gsize at = start, i = 0; i <= n_entries && at + 2 <= size; at = start + 2 + 12 * i++) {
    const guint word = is_little ? AV_RL16 (data + at) : AV_RB16 (data + at);

    if (i == 0)
      n_entries = word;
    else if (word == 0x10F || word == 0x13B || word == 0x8298 || word == 0x8769 || word == 0x8825)
      return TRUE;
  }
  return FALSE;
}

static void
note_losses (Task *task, GBytes *file, VipsImage *image, const PictureFormat *format)
{
  const size_t size = MIN (g_bytes_get_size (file), HEADER_SIZE);

  for (guint i = 0; i < G_N_ELEMENTS (unread_parts); i++) {
    if ((unread_parts[i].affects_display || task->options->keeps_tags) &&
        matches (unread_parts[i].pattern, g_bytes_get_data (file, NULL), size))
      task_note (task, "%s is left out", unread_parts[i].what);
  }
  if (task->options->keeps_tags && has_tiff_tags (file))
    task_note (task, "the EXIF tags of the TIFF are left out");
  if (!format->has_profile && vips_image_get_typeof (image, VIPS_META_ICC_NAME))
    task_note (task, "%s cannot hold the colour profile", format->name);
  if (!format->has_exif && vips_image_get_typeof (image, VIPS_META_EXIF_NAME))
    task_note (task, "%s cannot hold the EXIF tags", format->name);
  if (!has_word (".jpg .tif", format->saver) && vips_image_get_typeof (image, VIPS_META_IPTC_NAME))
    task_note (task, "%s cannot hold the IPTC tags", format->name);
}

void
picture_copy_tags (
    Task *task, GBytes *file, VipsImage *from, VipsImage *to, const PictureFormat *format)
{
  const void *iptc = NULL;
  size_t size = 0;

  copy_fields (task->options, from, to);
  copy_xmp (task, from, to, format);

  /* In JPEG these are Photoshop's resources, of which two are thumbnails. */
  if (task->options->hides && vips_image_get_typeof (to, VIPS_META_IPTC_NAME) &&
      !vips_image_get_blob (to, VIPS_META_IPTC_NAME, &iptc, &size) &&
      matches ("8BIM\\x04[\\x09\\x0c]", iptc, size)) {
    vips_image_remove (to, VIPS_META_IPTC_NAME);
    task_note (task, "the IPTC tags are left out, since they hold a thumbnail");
  }
  note_losses (task, file, to, format);
}
