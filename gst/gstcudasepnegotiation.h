/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How the base class agrees on caps, memory and pools with its neighbours. */
#pragma once

#include "gst/gstcudasepbase.h"

G_BEGIN_DECLS

/* Sets the virtual functions for caps and allocation. */
void gst_cuda_sep_negotiation_class_init (GstBaseTransformClass *klass);

/* `can_share` says whether there is a context for CUDAMemory. */
GstCudaSepOffer gst_cuda_sep_choose_offer (
    GstCudaSepBackendChoice choice, gboolean on_gpu, gboolean can_share);

/* Answers a CAPS or ACCEPT_CAPS query on the sink pad. */
gboolean gst_cuda_sep_query_input_caps (GstCudaSepBase *self, GstQuery *query);

G_END_DECLS
