/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes chosen calls to the driver fail. */
#pragma once

#include "cuda/driver.h"

/* What the failed call returns: an error that nothing here really meets. */
#define SEP_INJECTED_ERROR CUDA_ERROR_ECC_UNCORRECTABLE

#define SEP_CALL_ENUMERATOR(name, parameters, arguments) SEP_CALL_##name,
typedef enum {
  SEP_CUDA_FUNCTIONS (SEP_CALL_ENUMERATOR) SEP_N_CALLS,
} SepCall;

/* Wraps the driver's table, which must be loaded. */
void sep_injector_install (void);

/* Calls `first` to `last` of one function fail, counted from 1. */
typedef struct {
  SepCall call;
  int first, last;
} SepFault;

#define SEP_NO_FAULT ((SepFault){ 0 })

/* Counts calls from zero again. No other thread may be calling the driver. */
void sep_injector_arm (SepFault fault);
/* Calls to this function since then. */
int sep_injector_count (SepCall call);

const char *sep_call_name (SepCall call);

/* Whether the function gives something back, or the stream can do without it. Its caller ignores a
 * failure, so the injector lets it do its work before it returns the error. */
gboolean sep_call_releases (SepCall call);
