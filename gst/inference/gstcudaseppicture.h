/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Describes a buffer's video to infer/. */
#pragma once

#include "gst/memory/gstcudasepmapping.h"
#include "infer/picture.h"

G_BEGIN_DECLS

/* A frame, mapped for the CPU. It starts zeroed, and must not move while it is mapped. */
typedef struct {
  GstCudaSepMapping mapping;
  GstVideoInfo info;
  SepPicture picture;
} GstCudaSepPicture;

/* Takes the buffer, also on failure. Clear or release `self->mapping` either way. */
gboolean gst_cuda_sep_picture_map (GstCudaSepPicture *self, GstBuffer *buffer,
    const GstVideoInfo *info, SepOrientation orientation, GError **error);

/* Changes `orientation` if this tag event, which arrived on `sink_pad`, names one. */
void gst_cuda_sep_orientation_update (
    SepOrientation *orientation, GstPad *sink_pad, GstEvent *tag_event);

G_END_DECLS
