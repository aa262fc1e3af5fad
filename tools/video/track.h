/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ways from a track of the input to one of the output. */
#pragma once

#include "tools/task.h"
#include "tools/video/writer.h"

typedef struct Track Track;

struct Track {
  /* A NULL packet ends the track. An attachment has no such function. */
  gboolean (*write) (Track *track, AVPacket *packet, GError **error);
  /* Frees what the track holds, but not the track. May be NULL. */
  void (*clear) (Track *track);

  Task *task;
  Writer *writer;
  AVStream *input, *output;
};

/* Each of these completes a copy of `base`, which has the task, the writer and the input, and
 * adds the output's stream. */
Track *track_new_filtered (const Track *base, AVFormatContext *format, gboolean is_first,
    gboolean may_use_nvdec, GError **error);
Track *track_new_sound (const Track *base, GError **error);
Track *track_new_subtitles (const Track *base, GError **error);
Track *track_new_copy (const Track *base);
/* Writes a packet of sound or subtitles, unless players would not play it. */
gboolean track_write_packet (Track *track, AVPacket *packet, AVRational time_base, GError **error);
void track_free (Track *track);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Track, track_free)
