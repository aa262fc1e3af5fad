/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The backend that filters on the CPU. */
#pragma once

#include "filter/backend.h"
#include "filter/cpu/instructions.h"

G_BEGIN_DECLS

/* Uses those of the `allowed` instruction sets that the processor has. */
SepBackend *sep_cpu_backend_new (
    const SepBackendOptions *options, SepCpuFeatures allowed, GError **error);

G_END_DECLS
