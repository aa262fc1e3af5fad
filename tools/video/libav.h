/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* FFmpeg's libraries with GLib's manners, and the differences between their versions 4.4 to 8. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

#include "tools/console.h"

#define NANOSECONDS ((AVRational){ 1, GST_SECOND })

/* FALSE, with an error that reads "cannot WHAT: REASON", if `result` is a failure. */
static inline gboolean
check (int result, const char *what, GError **error)
{
  return result >= 0 || fail (error, "cannot %s: %s", what, av_err2str (result));
}

#define DEFINE_CLEANUP(Type, free_function) \
  static inline void release_##Type (void *data) \
  { \
    __typeof__ (Type) *pointer = data; \
    free_function (&pointer); \
  } \
  G_DEFINE_AUTOPTR_CLEANUP_FUNC (Type, release_##Type)

DEFINE_CLEANUP (AVFrame, av_frame_free)
DEFINE_CLEANUP (AVPacket, av_packet_free)
DEFINE_CLEANUP (AVDictionary, av_dict_free)
DEFINE_CLEANUP (AVFormatContext, avformat_close_input)

#define FOR_EACH_TAG(tag, dictionary) \
  for (const AVDictionaryEntry *(tag) = NULL; \
       ((tag) = av_dict_get (dictionary, "", tag, AV_DICT_IGNORE_SUFFIX));)

#if LIBAVUTIL_VERSION_MAJOR < 57
#define avformat_index_get_entries_count(stream) ((stream)->nb_index_entries)
#define avformat_index_get_entry(stream, i) (&(stream)->index_entries[i])
#endif

#if LIBAVUTIL_VERSION_INT < AV_VERSION_INT(57, 28, 100)
#define N_CHANNELS(audio) ((audio)->channels)
#define SET_CHANNELS(audio, n) \
  ((audio)->channels = (n), (audio)->channel_layout = av_get_default_channel_layout (n))
#define HAS_CHANNEL_ORDER(audio) ((audio)->channel_layout != 0)
#else
#define N_CHANNELS(audio) ((audio)->ch_layout.nb_channels)
#define SET_CHANNELS(audio, n) av_channel_layout_default (&(audio)->ch_layout, n)
#define HAS_CHANNEL_ORDER(audio) ((audio)->ch_layout.order != AV_CHANNEL_ORDER_UNSPEC)
#endif

#if LIBAVUTIL_VERSION_INT < AV_VERSION_INT(58, 29, 100)
#define FRAME_DURATION(frame) ((frame)->pkt_duration)
#define IS_INTERLACED(frame) ((frame)->interlaced_frame != 0)
#define IS_TOP_FIRST(frame) ((frame)->top_field_first != 0)
#define SET_INTERLACED(frame, top_first) \
  ((frame)->interlaced_frame = 1, (frame)->top_field_first = (top_first))
#define SIDE_DATA(stream) ((stream)->side_data)
#define N_SIDE_DATA(stream) ((stream)->nb_side_data)
#define NEW_SIDE_DATA(stream, type, size) av_stream_new_side_data (stream, type, size)
#else
#define FRAME_DURATION(frame) ((frame)->duration)
#define IS_INTERLACED(frame) (((frame)->flags & AV_FRAME_FLAG_INTERLACED) != 0)
#define IS_TOP_FIRST(frame) (((frame)->flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0)
#define SET_INTERLACED(frame, top_first) \
  ((frame)->flags |= AV_FRAME_FLAG_INTERLACED | ((top_first) ? AV_FRAME_FLAG_TOP_FIELD_FIRST : 0))
#define SIDE_DATA(stream) ((stream)->codecpar->coded_side_data)
#define N_SIDE_DATA(stream) ((stream)->codecpar->nb_coded_side_data)
#define NEW_SIDE_DATA(stream, type, size) \
  (av_packet_side_data_new (&SIDE_DATA (stream), &N_SIDE_DATA (stream), type, size, 0)->data)
#endif

/* NULL if the stream has none of this type. */
static inline const AVPacketSideData *
find_side_data (const AVStream *stream, enum AVPacketSideDataType type)
{
  for (int i = 0; i < N_SIDE_DATA (stream); i++) {
    if (SIDE_DATA (stream)[i].type == type)
      return &SIDE_DATA (stream)[i];
  }
  return NULL;
}

static inline void
add_side_data (AVStream *stream, enum AVPacketSideDataType type, const void *data, size_t size)
{
  if (!find_side_data (stream, type))
    memcpy (NEW_SIDE_DATA (stream, type, size), data, size);
}
