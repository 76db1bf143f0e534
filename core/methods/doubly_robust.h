/* The average effect from held-out predictions of the outcomes and the treatment. Any thread may
 * call. */
#ifndef DL_METHODS_DOUBLY_ROBUST_H
#define DL_METHODS_DOUBLY_ROBUST_H

#include "core/methods/averages.h"

/* The effect on everyone. Where many rows have no counterpart in the other arm, its interval is
 * wider, and it warns `poor_overlap`. */
struct dl_estimate dl_adjusted_effect(struct dl_warnings *warnings, const struct dl_scores *scores,
                                      const struct dl_study *study);

#endif
