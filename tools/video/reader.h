/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The packets of a video file, timed from its start. A file that is cut short is an error. */
#pragma once

#include "tools/video/libav.h"

typedef struct {
  AVFormatContext *format;
  gint64 origin; /* the file's own time at which players start, in AV_TIME_BASE */
  gboolean has_skipped; /* over damage in mid-stream */

  /*< private >*/
  gint64 jumps; /* what the clock of a broadcast stream has skipped, in AV_TIME_BASE */
  gint64 end; /* of the packets so far, in AV_TIME_BASE */
  GArray *next_times; /* expected of each stream, in AV_TIME_BASE; empty if none can jump */
  gint64 last_position;
  gboolean last_was_partial;
  gboolean ended_prematurely;
} Reader;

/* Sends FFmpeg's messages to GStreamer's log. */
void reader_init (void);

Reader *reader_open (const char *path, GError **error);
/* FALSE at the end, and then with an error unless the file was whole. */
gboolean reader_read (Reader *reader, AVPacket *packet, GError **error);
/* GST_CLOCK_TIME_NONE unless the file states it. */
GstClockTime reader_get_duration (const Reader *reader);
double reader_get_progress (const Reader *reader);
void reader_free (Reader *reader);

gboolean fail_as_truncated (GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Reader, reader_free)
