/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a video's file says about itself: tags and chapters. */
#pragma once

#include "tools/video/reader.h"
#include "tools/video/track.h"

void video_copy_tags (Task *task, const Reader *reader, Writer *writer);
void video_copy_track_tags (const Track *track);
/* Reads the finished file back, and notes what it was given but does not hold. */
gboolean video_note_missing_tags (Task *task, const Writer *writer, GError **error);
/* Whether a camera wrote these subtitles, to state the place or the time. */
gboolean video_subtitles_are_telemetry (const char *path, const AVStream *stream);
