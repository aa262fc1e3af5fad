/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The job on a video file: its video tracks are filtered, and the rest follows where it can. */
#pragma once

#include "tools/task.h"

gboolean video_filter (Task *task, gboolean may_use_nvdec, GError **error);
