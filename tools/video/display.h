/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a player needs besides the pixels: HDR levels, the colour profile and the projection. */
#pragma once

#include "tools/task.h"
#include "tools/video/clip.h"

/* Copies that to the output's stream, and notes what cannot follow. */
gboolean display_copy (Task *task, const Clip *input, AVStream *output, GError **error);
/* The HDR levels as parameters of x265, each after a colon. */
char *display_describe_for_x265 (const Clip *input);
/* Notes what was given to `wanted`, and is not in the same stream read back from the file. */
void display_note_missing (
    Task *task, const AVStream *wanted, const AVStream *written, const char *container);
