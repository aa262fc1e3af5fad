/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ways in which a patch can be filtered: which one it takes, and the kernels of each. */
#pragma once

#include "cuda/device.h"
#include "cuda/convolve/kernels/launch.h"

G_BEGIN_DECLS

typedef enum {
  SEP_ROUTE_COPY, /* first, since filtered patches may cover it */
  SEP_ROUTE_TENSOR_NARROW, /* fused, with one chunk of taps */
  SEP_ROUTE_TENSOR_WIDE, /* fused, with SEP_TENSOR_MAX_FUSED_CHUNKS */
  SEP_ROUTE_TENSOR_PASSES,
  SEP_ROUTE_TILED,
  SEP_ROUTE_TEXTURE,
  SEP_N_ROUTES,
} SepRoute;

/* A tensor route's variant is whether it must combine; any other's is the SepForm. */
#define SEP_N_VARIANTS (SEP_FORM_WEIGHTED + 1)
#define SEP_N_MODULES 5

/* A patch on its route. */
typedef struct {
  SepRoute route;
  int variant;
  SepLaunchPatch patch;
} SepRoutedPatch;

typedef struct {
  CUmodule modules[SEP_N_MODULES];
  CUfunction rows[SEP_N_ROUTES][SEP_N_VARIANTS]; /* only routes with two passes have these */
  CUfunction last[SEP_N_ROUTES][SEP_N_VARIANTS]; /* what writes the output */
} SepKernels;

/* Takes zeroed kernels, which need unloading also after a failure. */
gboolean sep_kernels_load (SepKernels *kernels, const SepCudaContext *context, GError **error);
void sep_kernels_unload (SepKernels *kernels);

/* Chooses by the plan's method, the patch's form and its radii. Leaves the taps' offsets unset. */
SepRoutedPatch sep_route_patch (const SepCudaContext *context, const SepLayout *layout,
    const SepPlan *plan, const SepPatch *patch);

/* The dynamic shared memory that a block cannot do without. */
int sep_route_shared_bytes (const SepRoutedPatch *routed, const SepPlane *plane);

/* The `method` that the route belongs to. */
const char *sep_route_method (SepRoute route);

static inline gboolean
sep_route_is_tensor (SepRoute route)
{
  return route >= SEP_ROUTE_TENSOR_NARROW && route <= SEP_ROUTE_TENSOR_PASSES;
}

/* Of one value of the intermediate, where the variant is a SepForm. */
static inline int
sep_form_words (int form)
{
  return form == SEP_FORM_WEIGHTED ? 2 : 1;
}

G_END_DECLS
