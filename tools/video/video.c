/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tools/video/video.h"

#include "tools/video/tags.h"

typedef enum {
  FILTER,
  COPY,
  CONVERT_SOUND,
  CONVERT_SUBTITLES,
  /* Without a word: the muxer makes it anew from the tags and the chapters. */
  OMIT,
  DROP_AS_EMPTY,
  DROP_AS_PRIVATE,
  DROP_AS_UNSUPPORTED,
} Treatment;

static Treatment
choose_for_cover (const Options *options, const Container *container)
{
  if (options->hides)
    return DROP_AS_PRIVATE;
  return container->has_covers ? COPY : DROP_AS_UNSUPPORTED;
}

static Treatment
choose_for_subtitles (const Task *task, const Container *container, const AVStream *stream)
{
  const enum AVCodecID id = stream->codecpar->codec_id;
  const AVCodecDescriptor *codec = avcodec_descriptor_get (id);

  if (!task->options->keeps_tags && video_subtitles_are_telemetry (task->item->input, stream))
    return DROP_AS_PRIVATE;
  if (has_word (container->codecs, avcodec_get_name (id)))
    return COPY;
  if (container->subtitle_encoder && codec && codec->props & AV_CODEC_PROP_TEXT_SUB &&
      id != AV_CODEC_ID_EIA_608 && avcodec_find_decoder (id))
    return CONVERT_SUBTITLES;
  return DROP_AS_UNSUPPORTED;
}

static Treatment
choose_for_data (const Options *options, const Container *container, const AVStream *stream)
{
  const AVCodecParameters *parameters = stream->codecpar;
  const char *tag = av_fourcc2str (parameters->codec_tag);
  const AVDictionaryEntry *type = av_dict_get (stream->metadata, "mimetype", NULL, 0);

  if (has_word ("text tx3g", tag) || (has_word ("tmcd", tag) && container->has_edit_lists))
    return OMIT;
  if (!options->keeps_tags || (options->hides && type && g_str_has_prefix (type->value, "image/")))
    return DROP_AS_PRIVATE;
  if (parameters->codec_type == AVMEDIA_TYPE_ATTACHMENT)
    return container->has_attachments ? COPY : DROP_AS_UNSUPPORTED;
  /* Of the cameras' own tracks, FFmpeg writes only GoPro's. */
  if (has_word (container->codecs, avcodec_get_name (parameters->codec_id)) ||
      (has_word ("gpmd", tag) && has_word ("mp4 mov", container->muxer)))
    return COPY;
  return DROP_AS_UNSUPPORTED;
}

/* Phones leave such tracks in MP4, which states their number of frames as 0. */
static gboolean
is_empty (AVStream *stream)
{
  return stream->start_time != AV_NOPTS_VALUE && stream->codecpar->format == AV_PIX_FMT_NONE &&
      stream->nb_frames == 0 && avformat_index_get_entries_count (stream) == 0;
}

static Treatment
choose_treatment (const Task *task, const Container *container, AVStream *stream)
{
  const AVCodecParameters *parameters = stream->codecpar;

  if (stream->disposition & AV_DISPOSITION_TIMED_THUMBNAILS)
    return task->options->hides ? DROP_AS_PRIVATE : DROP_AS_UNSUPPORTED;
  if (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
    return choose_for_cover (task->options, container);

  switch (parameters->codec_type) {
    case AVMEDIA_TYPE_VIDEO:
      return is_empty (stream) ? DROP_AS_EMPTY : FILTER;
    case AVMEDIA_TYPE_AUDIO:
      if (parameters->sample_rate == 0 || N_CHANNELS (parameters) == 0)
        return DROP_AS_UNSUPPORTED;
      if (has_word (container->codecs, avcodec_get_name (parameters->codec_id)))
        return COPY;
      return avcodec_find_decoder (parameters->codec_id) ? CONVERT_SOUND : DROP_AS_UNSUPPORTED;
    case AVMEDIA_TYPE_SUBTITLE:
      return choose_for_subtitles (task, container, stream);
    default:
      return choose_for_data (task->options, container, stream);
  }
}

static void
note_dropped (const Track *track, Treatment treatment)
{
  const AVStream *stream = track->input;
  const AVCodecParameters *parameters = stream->codecpar;
  const char *type = av_get_media_type_string (parameters->codec_type);
  g_autofree char *what = stream->disposition & AV_DISPOSITION_ATTACHED_PIC
      ? g_strdup ("the cover picture")
      : g_strdup_printf ("track %d (%s, %s)", stream->index + 1, type ? type : "unknown",
            parameters->codec_id ? avcodec_get_name (parameters->codec_id)
                                 : av_fourcc2str (parameters->codec_tag));

  if (treatment == DROP_AS_EMPTY)
    task_note (track->task, "%s is left out, since it is empty", what);
  else if (treatment == DROP_AS_PRIVATE)
    task_note (track->task, "%s is left out, since it may give away what is hidden", what);
  else
    task_note (track->task, "%s is left out, since it cannot be written to %s", what,
        track->writer->container->name);
}

static gboolean
check_video_tracks (Task *task, const Container *container, guint n_tracks, GError **error)
{
  if (n_tracks == 0)
    return fail (error, "it has no video");
  if (n_tracks == 1)
    return TRUE;
  if (container->has_one_video)
    return fail (error, "%s cannot hold its %u video tracks", container->name, n_tracks);
  if (task->timeline || task->outputs[OUTPUT_BOXES] || task->outputs[OUTPUT_REVIEW])
    return fail (
        error, "it has %u video tracks, and a boxes file or a contact sheet is for one", n_tracks);
  if (task->record)
    task_note (task, "all %u video tracks are redacted; the summary is of the first", n_tracks);
  return TRUE;
}

/* Fills `tracks` with an entry for each of the input's, which is NULL where that is left out. */
static gboolean
add_tracks (Task *task, const Reader *reader, Writer *writer, gboolean may_use_nvdec,
    GPtrArray *tracks, GError **error)
{
  guint n_videos = 0;

  for (guint i = 0; i < reader->format->nb_streams; i++) {
    const Track base = { .task = task, .writer = writer, .input = reader->format->streams[i] };
    const Treatment treatment = choose_treatment (task, writer->container, base.input);
    Track *track = NULL;

    if (treatment == FILTER)
      track = track_new_filtered (&base, reader->format, n_videos++ == 0, may_use_nvdec, error);
    else if (treatment == COPY)
      track = track_new_copy (&base);
    else if (treatment == CONVERT_SOUND)
      track = track_new_sound (&base, error);
    else if (treatment == CONVERT_SUBTITLES)
      track = track_new_subtitles (&base, error);
    else if (treatment != OMIT)
      note_dropped (&base, treatment);
    if (*error)
      return FALSE;
    if (track)
      video_copy_track_tags (track);
    g_ptr_array_add (tracks, track);
  }
  return check_video_tracks (task, writer->container, n_videos, error);
}

static gboolean
write_to (Track *track, AVPacket *packet, GError **error)
{
  return !track || !track->write || track->write (track, packet, error);
}

static gboolean
pass_packets (Task *task, Reader *reader, const GPtrArray *tracks, GError **error)
{
  g_autoptr (AVPacket) packet = av_packet_alloc ();

  while (console_may_go_on (error) && reader_read (reader, packet, error)) {
    if (packet->stream_index >= (int) tracks->len)
      task_note (
          task, "track %d is left out, since it begins in mid-stream", packet->stream_index + 1);
    else if (!write_to (tracks->pdata[packet->stream_index], packet, error))
      return FALSE;
    console_show_progress (reader_get_progress (reader));
  }
  if (reader->has_skipped)
    task_note (task, "a part of the file is damaged, and its frames are missing");
  for (guint i = 0; i < tracks->len && !*error; i++)
    write_to (tracks->pdata[i], NULL, error);
  return !*error;
}

gboolean
video_filter (Task *task, gboolean may_use_nvdec, GError **error)
{
  const Output *output = task->outputs[OUTPUT_RESULT];
  const Container *container = container_find (get_ending (output->path));
  g_autoptr (Reader) reader = reader_open (task->item->input, error);

  if (!reader)
    return FALSE;
  if (!container)
    return fail (error, "it is a video, so %s must end in " CONTAINER_ENDINGS, output->path);

  g_autoptr (Writer) writer = writer_new (container, output, error);
  /* Declared last, so that their threads have ended before the rest is freed. */
  g_autoptr (GPtrArray) tracks = g_ptr_array_new_with_free_func ((GDestroyNotify) track_free);

  if (!writer || !add_tracks (task, reader, writer, may_use_nvdec, tracks, error))
    return FALSE;
  video_copy_tags (task, reader, writer);
  return writer_start (writer, error) && pass_packets (task, reader, tracks, error) &&
      writer_finish (writer, error) && video_note_missing_tags (task, writer, error);
}
