/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/tags.h"

#include "tools/video/display.h"

/* Tags that describe the input's coding, and not its content. XMP may hold thumbnails. */
#define STALE_PATTERN \
  "^(encoder|major_brand|minor_version|compatible_brands|vendor_id|rotate|alpha_mode|stereo_mode|" \
  "xmp|software|duration|bps|number_of_\\w+|_statistics_\\w+)(-\\w+)?$"
#define TELEMETRY_PATTERN \
  "GPS|latitude|longt?itude|\\bHOME ?\\(|\\$G[PN](RMC|GGA)|\\d\\d\\.\\d{4,}|" \
  "\\d{2,4}[-./]\\d\\d?[-./]\\d{2,4}.{1,3}\\d:\\d\\d"
/* The lines of an ASS header that a renderer does not need. */
#define SCRIPT_CREDITS \
  "(?mi)^(?!(\\xef\\xbb\\xbf)?\\[|Format:|Style:|ScriptType:|PlayRes|LayoutRes|WrapStyle:|" \
  "ScaledBorder|YCbCr Matrix:|Kerning:|Timer:).+\n?"
/* Cameras write a cue for every second or frame, so the first few tell. */
#define N_SAMPLED_CUES 8
#define MAX_SAMPLED_PACKETS 5000

static void
copy_fresh_tags (AVDictionary **to, const AVDictionary *from)
{
  FOR_EACH_TAG (tag, from) {
    if (!g_regex_match_simple (STALE_PATTERN, tag->key, G_REGEX_CASELESS | G_REGEX_RAW, 0))
      av_dict_set (to, tag->key, tag->value, 0);
  }
}

static void
copy_chapters (const Task *task, const Reader *reader, AVFormatContext *to)
{
  const AVFormatContext *from = reader->format;

  to->chapters = av_calloc (from->nb_chapters, sizeof (AVChapter *));
  for (guint i = 0; i < from->nb_chapters; i++) {
    const AVChapter *original = from->chapters[i];
    const gint64 shift = av_rescale_q (reader->origin, AV_TIME_BASE_Q, original->time_base);
    AVChapter *chapter = to->chapters[to->nb_chapters++] = av_mallocz (sizeof *chapter);
    g_autofree char *plain_title = g_strdup_printf ("Chapter %u", i + 1);

    chapter->id = i + 1;
    chapter->time_base = original->time_base;
    chapter->start = MAX (original->start - shift, 0);
    chapter->end = MAX (original->end - shift, chapter->start);
    av_dict_set (&chapter->metadata, "title", plain_title, 0);
    if (task->options->keeps_tags)
      av_dict_copy (&chapter->metadata, original->metadata, 0);
  }
}

void
video_copy_tags (Task *task, const Reader *reader, Writer *writer)
{
  if (task->options->keeps_tags)
    copy_fresh_tags (&writer->format->metadata, reader->format->metadata);
  if (task->options->keeps_tags && av_dict_get (reader->format->metadata, "xmp", NULL, 0))
    task_note (task, "the XMP tags are left out");
  copy_chapters (task, reader, writer->format);
}

/* The codec data of Vorbis is three headers after the laced sizes of two. The second holds tags. */
static void
blank_vorbis_comments (AVCodecParameters *parameters)
{
  static const char empty[] = "\3vorbis\0\0\0\0\0\0\0\0\1";
  guint8 *data = parameters->extradata;
  int sizes[2] = { 0 };
  int start = 1;

  for (int i = 0; i < 2 && start < parameters->extradata_size; start++) {
    sizes[i] += data[start];
    i += data[start] != G_MAXUINT8;
  }
  start += sizes[0];
  if (sizes[1] >= (int) sizeof empty && start + sizes[1] <= parameters->extradata_size)
    memcpy (memset (data + start, 0, sizes[1]), empty, sizeof empty);
}

static void
drop_script_credits (AVCodecParameters *parameters)
{
  g_autoptr (GRegex) regex = g_regex_new (SCRIPT_CREDITS, G_REGEX_RAW, 0, NULL);
  g_autofree char *header = g_strndup ((char *) parameters->extradata, parameters->extradata_size);
  g_autofree char *rest = g_regex_replace_literal (regex, header, -1, 0, "", 0, NULL);

  parameters->extradata_size = (int) strlen (rest);
  memcpy (parameters->extradata, rest, parameters->extradata_size + 1);
}

void
video_copy_track_tags (const Track *track)
{
  const AVDictionaryEntry *language = av_dict_get (track->input->metadata, "language", NULL, 0);
  AVCodecParameters *parameters = track->output->codecpar;

  if (parameters->codec_type != AVMEDIA_TYPE_ATTACHMENT)
    track->output->disposition = track->input->disposition;
  if (track->task->options->keeps_tags) {
    copy_fresh_tags (&track->output->metadata, track->input->metadata);
    return;
  }
  if (language)
    av_dict_set (&track->output->metadata, "language", language->value, 0);
  if (parameters->codec_id == AV_CODEC_ID_VORBIS)
    blank_vorbis_comments (parameters);
  if (parameters->codec_id == AV_CODEC_ID_ASS && parameters->extradata_size > 0)
    drop_script_credits (parameters);
}

/* Containers rename tags, so a tag counts as kept if its name or its text is there. */
static gboolean
has_tag (const AVDictionary *tags, const AVDictionaryEntry *wanted)
{
  FOR_EACH_TAG (tag, tags) {
    if (g_ascii_strcasecmp (tag->key, wanted->key) == 0 || g_str_equal (tag->value, wanted->value))
      return TRUE;
  }
  return FALSE;
}

static void
note_missing_tags (Task *task, const Writer *writer, const AVFormatContext *written)
{
  g_autoptr (GString) names = g_string_new (NULL);

  FOR_EACH_TAG (tag, writer->tags) {
    gboolean kept = has_tag (written->metadata, tag);

    for (guint i = 0; i < written->nb_streams; i++)
      kept |= has_tag (written->streams[i]->metadata, tag);
    if (!kept)
      g_string_append_printf (names, "%s%s", names->len > 0 ? ", " : "", tag->key);
  }
  if (names->len > 0)
    task_note (task, "%s cannot hold these tags: %s", writer->container->name, names->str);
}

gboolean
video_note_missing_tags (Task *task, const Writer *writer, GError **error)
{
  const AVFormatContext *wanted = writer->format;
  g_autoptr (AVFormatContext) written = NULL;

  if (!check (avformat_open_input (&written, wanted->url, NULL, NULL), "read the result", error))
    return FALSE;
  note_missing_tags (task, writer, written);
  if (written->nb_chapters < wanted->nb_chapters)
    task_note (task, "%s cannot hold its chapters", writer->container->name);
  for (guint i = 0; i < wanted->nb_streams; i++)
    display_note_missing (task, wanted->streams[i],
        i < written->nb_streams ? written->streams[i] : NULL, writer->container->name);
  return TRUE;
}

gboolean
video_subtitles_are_telemetry (const char *path, const AVStream *stream)
{
  g_autoptr (Reader) reader = reader_open (path, NULL);
  g_autoptr (AVPacket) packet = av_packet_alloc ();
  g_autoptr (GRegex) regex = g_regex_new (TELEMETRY_PATTERN, G_REGEX_RAW, 0, NULL);
  int n_cues = 0;

  /* Camcorders draw the date into such subtitles. */
  if (!reader ||
      (stream->codecpar->codec_id == AV_CODEC_ID_HDMV_PGS_SUBTITLE &&
          g_str_equal (reader->format->iformat->name, "mpegts")))
    return TRUE;
  for (int i = 0;
       i < MAX_SAMPLED_PACKETS && n_cues < N_SAMPLED_CUES && reader_read (reader, packet, NULL);
       i++) {
    if (packet->stream_index != stream->index)
      continue;
    if (g_regex_match_full (regex, (const char *) packet->data, packet->size, 0, 0, NULL, NULL))
      return TRUE;
    n_cues++;
  }
  return FALSE;
}
