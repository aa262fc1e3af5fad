/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The video file that is written. Several threads may write packets at once. */
#pragma once

#include "tools/output.h"
#include "tools/video/containers.h"
#include "tools/video/libav.h"

typedef struct {
  const Container *container;
  AVFormatContext *format;
  AVDictionary *tags; /* as they were given, since the muxer renames its own */

  /*< private >*/
  char *action; /* for messages */
  GMutex lock;
  gint64 *last_times; /* of decoding, for each stream */
} Writer;

Writer *writer_new (const Container *container, const Output *output, GError **error);
/* Opens an encoder that is set up, and adds its stream. */
AVStream *writer_add_encoder (
    Writer *writer, AVCodecContext *encoder, const char *options, GError **error);
/* After the last stream and tag have been added. */
gboolean writer_start (Writer *writer, GError **error);
gboolean writer_write (
    Writer *writer, const AVStream *stream, AVPacket *packet, AVRational time_base, GError **error);
gboolean writer_finish (Writer *writer, GError **error);
void writer_free (Writer *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Writer, writer_free)
