/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The part of a frame that a plan reads and writes, so that boxes can be filtered in place. */
#pragma once

#include "filter/backend.h"

G_BEGIN_DECLS

/* FALSE where the plan touches so much of the frame that making a new one costs less. `staged` says
 * that a GPU filters, and the frame is not pinned. */
gboolean sep_plan_footprint_find (
    SepPlanFootprint *footprint, const SepPlan *plan, const SepLayout *layout, gboolean staged);

G_END_DECLS
