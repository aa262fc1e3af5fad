/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether CUDAMemory can get past an element's neighbours.
 *
 * Caps alone do not tell. videoconvert, videoscale, videocrop and deinterlace list every kind of
 * memory, since they can pass any on while idle, and NVIDIA's decoders take CUDAMemory wherever it
 * is listed, without asking whether their own size and format would get through in it. */
#pragma once

#include <gst/video/video.h>

G_BEGIN_DECLS

/* Whether upstream should send system memory, because it can, and an element on the way has work
 * to do or `prefer_cuda` is FALSE. If it has chosen CUDAMemory, it is asked to choose again: before
 * its first choice, nobody knows what video it has. From any thread. */
gboolean gst_cuda_sep_neighbours_steer_upstream (GstPad *sink_pad, gboolean prefer_cuda);

/* Whether an element downstream would accept this video in CUDAMemory and then fail on it. */
gboolean gst_cuda_sep_neighbours_need_system_output (GstPad *src_pad, const GstCaps *video);

G_END_DECLS
