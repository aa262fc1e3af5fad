/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The job on a picture, which may have several pages of one size, as an animation does. */
#pragma once

#include "tools/task.h"

void picture_init (void);
/* Whether pictures are written under this ending. */
gboolean picture_is_ending (const char *ending);
/* Whether this file is a picture, by its contents. */
gboolean picture_recognize (const char *path);

gboolean picture_filter (Task *task, GError **error);
/* The upright picture as a frame. An animation is an error. */
GstSample *picture_load_sample (const char *path, GError **error);
