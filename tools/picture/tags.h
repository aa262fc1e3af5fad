/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a picture's file holds besides its pixels. */
#pragma once

#include "tools/picture/formats.h"
#include "tools/task.h"

/* Copies what the job keeps, and notes what of that is lost. `file` holds the input's bytes. */
void picture_copy_tags (
    Task *task, GBytes *file, VipsImage *from, VipsImage *to, const PictureFormat *format);
