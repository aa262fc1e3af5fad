/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/reader.h"

#include "tools/values.h"

/* Playlists and the like are left out, since they would open other files or the network. */
#define DEMUXERS \
  "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,rm,nut,ivf,yuv4mpegpipe,mjpeg,jpeg_pipe,h264," \
  "hevc,m4v,mpegvideo"
/* A larger step in the clock of an MPEG stream is a splice, and not a pause or jitter. */
#define MAX_STEP_FORWARD (10 * (gint64) AV_TIME_BASE)
#define MAX_STEP_BACK (AV_TIME_BASE / 10)
/* Containers round their duration, and some count a last packet's length twice. */
#define DURATION_TOLERANCE (2 * (gint64) AV_TIME_BASE)

static void
take_log (void *source, int level, const char *format, va_list arguments)
{
  if (level > AV_LOG_WARNING)
    return;

  g_autofree char *line = g_strdup_vprintf (format, arguments);
  const AVFormatContext *demuxer = source;

  GST_INFO ("FFmpeg: %s", g_strchomp (line));
  if (!source || *(const AVClass **) source != avformat_get_class () || !demuxer->opaque)
    return;

  Reader *reader = demuxer->opaque;

  /* Matroska's demuxer tells these in no other way. */
  reader->ended_prematurely |= g_str_has_prefix (line, "File ended prematurely");
  reader->has_skipped |= level <= AV_LOG_ERROR;
}

void
reader_init (void)
{
  av_log_set_callback (take_log);
}

gboolean
fail_as_truncated (GError **error)
{
  return fail (error, "the file is cut short; 'ffmpeg -i FILE -c copy NEW' saves what there is");
}

static gboolean
index_points_past_end (const AVFormatContext *format)
{
  const gint64 size = avio_size (format->pb);

  for (guint i = 0; i < format->nb_streams; i++) {
    AVStream *stream = format->streams[i];
    const int n_entries = avformat_index_get_entries_count (stream);
    const AVIndexEntry *last = n_entries ? avformat_index_get_entry (stream, n_entries - 1) : NULL;

    if (last && last->pos + last->size > size)
      return TRUE;
  }
  return FALSE;
}

/* Sound may start before 0 with samples that only prime its decoder, but a frame never does. */
static gint64
find_origin (const AVFormatContext *format)
{
  gint64 origin = MAX (format->start_time, 0);

  for (guint i = 0; i < format->nb_streams; i++) {
    const AVStream *stream = format->streams[i];

    if (stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
        stream->start_time != AV_NOPTS_VALUE &&
        !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC))
      origin = MIN (origin, av_rescale_q (stream->start_time, stream->time_base, AV_TIME_BASE_Q));
  }
  return origin;
}

Reader *
reader_open (const char *path, GError **error)
{
  g_autoptr (Reader) reader = g_new0 (Reader, 1);
  g_autofree char *url = g_strconcat ("file:", path, NULL);
  g_autoptr (AVDictionary) options = NULL;

  reader->next_times = g_array_new (FALSE, TRUE, sizeof (gint64));
  reader->format = avformat_alloc_context ();
  reader->format->opaque = reader;
  reader->format->flags |= AVFMT_FLAG_GENPTS;
  av_dict_set (&options, "format_whitelist", DEMUXERS, 0);
  av_dict_set (&options, "protocol_whitelist", "file", 0);
  av_dict_set (&options, "export_xmp", "1", 0);

  const int opened = avformat_open_input (&reader->format, url, NULL, &options);

  if (opened == AVERROR_INVALIDDATA || opened == AVERROR (EINVAL) || opened == AVERROR_EOF) {
    set_error (error, "it is not a video or a picture that can be read, or it is cut short");
    return NULL;
  }
  reader->has_skipped = FALSE; /* complaints about the header cost no frames */
  if (!check (opened, "read it", error) ||
      !check (avformat_find_stream_info (reader->format, NULL), "read it", error))
    return NULL;
  if (index_points_past_end (reader->format)) {
    fail_as_truncated (error);
    return NULL;
  }
  reader->origin = find_origin (reader->format);
  if (has_word ("mpeg mpegts", reader->format->iformat->name))
    g_array_set_size (reader->next_times, reader->format->nb_streams);
  return g_steal_pointer (&reader);
}

/* Recordings that were joined, and broadcasts, start their clock anew in mid-stream. */
static void
follow_splices (Reader *reader, const AVPacket *packet)
{
  const AVStream *stream = reader->format->streams[packet->stream_index];
  const enum AVMediaType type = stream->codecpar->codec_type;

  if (packet->stream_index >= (int) reader->next_times->len || packet->dts == AV_NOPTS_VALUE ||
      (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO))
    return;

  gint64 *next_time = &g_array_index (reader->next_times, gint64, packet->stream_index);
  const gint64 time = av_rescale_q (packet->dts, stream->time_base, AV_TIME_BASE_Q);
  const gint64 step = time - reader->jumps - *next_time;

  if (*next_time != 0 && (step > MAX_STEP_FORWARD || step < -MAX_STEP_BACK))
    reader->jumps += step;
  *next_time =
      time - reader->jumps + av_rescale_q (packet->duration, stream->time_base, AV_TIME_BASE_Q);
}

static void
shift_times (Reader *reader, AVPacket *packet)
{
  const AVStream *stream = reader->format->streams[packet->stream_index];
  const gint64 shift =
      av_rescale_q (reader->origin + reader->jumps, AV_TIME_BASE_Q, stream->time_base);

  if (packet->pts != AV_NOPTS_VALUE)
    packet->pts -= shift;
  if (packet->dts != AV_NOPTS_VALUE)
    packet->dts -= shift;

  const gint64 time = MAX (packet->pts, packet->dts);

  if (time != AV_NOPTS_VALUE)
    reader->end = MAX (
        reader->end, av_rescale_q (time + packet->duration, stream->time_base, AV_TIME_BASE_Q));
}

/* Whether the last page of an Ogg file says that it is the last. */
static gboolean
has_last_ogg_page (AVIOContext *file)
{
  const int max_page_size = 65307;
  const guint32 page_start = MKBETAG ('O', 'g', 'g', 'S');
  const int is_last = 4;
  guint32 word = 0;
  unsigned flags = 0;

  avio_seek (file, MAX (avio_size (file) - max_page_size, 0), SEEK_SET);
  while (!avio_feof (file)) {
    word = word << 8 | avio_r8 (file);
    flags = word == page_start ? avio_rb16 (file) : flags;
  }
  return (flags & is_last) != 0;
}

static gboolean
is_whole (const Reader *reader)
{
  AVFormatContext *format = reader->format;
  const gint64 size = avio_size (format->pb);
  int64_t packet_size = 0;

  /* MP4's index has been checked, and its duration often counts what an edit list skips. */
  if (g_str_has_prefix (format->iformat->name, "mov"))
    return !reader->last_was_partial;
  if (g_str_equal (format->iformat->name, "ogg"))
    return has_last_ogg_page (format->pb);
  if (av_opt_get_int (format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &packet_size) == 0 &&
      packet_size > 0)
    return size % packet_size == 0 || (size - reader->last_position) % packet_size == 0;
  return !reader->last_was_partial && !reader->ended_prematurely &&
      (format->duration_estimation_method != AVFMT_DURATION_FROM_STREAM ||
          format->duration <= reader->end + reader->origin + DURATION_TOLERANCE);
}

gboolean
reader_read (Reader *reader, AVPacket *packet, GError **error)
{
  av_packet_unref (packet);

  const int result = av_read_frame (reader->format, packet);

  if (result < 0) {
    if (result != AVERROR_EOF && !avio_feof (reader->format->pb))
      return check (result, "read it to its end", error);
    if (reader->format->pb->error < 0)
      return check (reader->format->pb->error, "read it to its end", error);
    if (result != AVERROR_EOF || !is_whole (reader))
      fail_as_truncated (error);
    return FALSE;
  }
  reader->last_was_partial = (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
  reader->last_position = MAX (reader->last_position, packet->pos);
  follow_splices (reader, packet);
  shift_times (reader, packet);
  return TRUE;
}

GstClockTime
reader_get_duration (const Reader *reader)
{
  const AVFormatContext *format = reader->format;

  if (format->duration <= 0 || format->duration_estimation_method != AVFMT_DURATION_FROM_STREAM)
    return GST_CLOCK_TIME_NONE;
  return av_rescale_q (format->duration, AV_TIME_BASE_Q, NANOSECONDS);
}

double
reader_get_progress (const Reader *reader)
{
  if (reader->format->duration > 0)
    return (double) reader->end / (double) reader->format->duration;
  return (double) reader->last_position / (double) avio_size (reader->format->pb);
}

void
reader_free (Reader *reader)
{
  avformat_close_input (&reader->format);
  g_array_unref (reader->next_times);
  g_free (reader);
}
