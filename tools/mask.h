/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The picture or the video of --mask, fed to a pipeline in step with its frames. */
#pragma once

#include <gst/app/app.h>

#include "tools/video/clip.h"

typedef struct {
  GstCaps *caps;
  GstVideoOrientationMethod turn;
  GstAppSrc *source; /* for the caller to set */

  /*< private >*/
  GstBuffer *still;
  Clip *clip;
  Converter *converter;
  GstClockTime next_time; /* masks before this time have been pushed */
} Mask;

Mask *mask_open (const char *path, GError **error);
/* Pushes the masks up to the first after `time`, or else ends the stream. */
gboolean mask_push_until (Mask *mask, GstClockTime time, GError **error);
void mask_free (Mask *mask);
