/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/writer.h"

Writer *
writer_new (const Container *container, const Output *output, GError **error)
{
  g_autoptr (Writer) writer = g_new0 (Writer, 1);
  g_autofree char *url = g_strconcat ("file:", output->partial_path, NULL);

  writer->container = container;
  writer->action = g_strconcat ("write ", output->path, NULL);
  g_mutex_init (&writer->lock);
  if (!check (avformat_alloc_output_context2 (&writer->format, NULL, container->muxer, url),
          writer->action, error) ||
      !check (avio_open (&writer->format->pb, url, AVIO_FLAG_WRITE), writer->action, error))
    return NULL;
  /* MP4's boxes for projections and for FLAC count as unofficial. */
  writer->format->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
  /* It would delay every track by the priming of Opus, which it also states. */
  if (has_word ("matroska webm", container->muxer))
    writer->format->avoid_negative_ts = 0;
  if (has_word ("m2ts", get_ending (output->path)))
    av_opt_set (writer->format->priv_data, "mpegts_m2ts_mode", "1", 0);
  return g_steal_pointer (&writer);
}

AVStream *
writer_add_encoder (Writer *writer, AVCodecContext *encoder, const char *options, GError **error)
{
  g_autoptr (AVDictionary) dictionary = NULL;
  g_autofree char *action = g_strconcat ("start the encoder ", encoder->codec->name, NULL);

  if (writer->format->oformat->flags & AVFMT_GLOBALHEADER)
    encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  av_dict_parse_string (&dictionary, options, "=", " ", 0);
  if (!check (avcodec_open2 (encoder, encoder->codec, &dictionary), action, error))
    return NULL;

  AVStream *stream = avformat_new_stream (writer->format, NULL);

  avcodec_parameters_from_context (stream->codecpar, encoder);
  stream->time_base = encoder->time_base;
  return stream;
}

/* Phones name their tags like com.apple.quicktime.make. MP4 holds those only in a list that
 * takes the place of the usual one, and so of the cover. */
static gboolean
needs_named_tags (const AVFormatContext *format)
{
  for (guint i = 0; i < format->nb_streams; i++) {
    if (format->streams[i]->disposition & AV_DISPOSITION_ATTACHED_PIC)
      return FALSE;
  }
  return av_dict_get (format->metadata, "com.", NULL, AV_DICT_IGNORE_SUFFIX) != NULL;
}

gboolean
writer_start (Writer *writer, GError **error)
{
  g_autoptr (AVDictionary) options = NULL;

  writer->last_times = g_new (gint64, writer->format->nb_streams);
  for (guint i = 0; i < writer->format->nb_streams; i++)
    writer->last_times[i] = AV_NOPTS_VALUE;

  av_dict_copy (&writer->tags, writer->format->metadata, 0);
  /* Each muxer takes the options that it knows. */
  av_dict_set (&options, "movflags",
      needs_named_tags (writer->format) ? "+faststart+use_metadata_tags" : "+faststart", 0);
  av_dict_set (&options, "movie_timescale", "90000", 0); /* for where tracks start */
  av_dict_set (&options, "default_mode", "passthrough", 0);
  return check (avformat_write_header (writer->format, &options), writer->action, error);
}

gboolean
writer_write (
    Writer *writer, const AVStream *stream, AVPacket *packet, AVRational time_base, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&writer->lock);
  gint64 *last_time = &writer->last_times[stream->index];

  av_packet_rescale_ts (packet, time_base, stream->time_base);
  packet->stream_index = stream->index;
  if (packet->dts != AV_NOPTS_VALUE) {
    /* Muxers refuse times that do not rise, as those of jittery sound or a finer clock. */
    const gboolean may_repeat = (writer->format->oformat->flags & AVFMT_TS_NONSTRICT) != 0;

    if (*last_time != AV_NOPTS_VALUE)
      packet->dts = MAX (packet->dts, *last_time + (may_repeat ? 0 : 1));
    packet->pts = MAX (packet->pts, packet->dts);
    *last_time = packet->dts;
  }
  return check (av_interleaved_write_frame (writer->format, packet), writer->action, error);
}

gboolean
writer_finish (Writer *writer, GError **error)
{
  return check (av_write_trailer (writer->format), writer->action, error) &&
      check (avio_closep (&writer->format->pb), writer->action, error);
}

void
writer_free (Writer *writer)
{
  if (writer->format)
    avio_closep (&writer->format->pb);
  avformat_free_context (writer->format);
  av_dict_free (&writer->tags);
  g_mutex_clear (&writer->lock);
  g_free (writer->last_times);
  g_free (writer->action);
  g_free (writer);
}
