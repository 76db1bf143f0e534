/* The ways in which the data contradict the roles, and the columns to blame. One thread at a time.
 */
#ifndef DL_METHODS_EXACT_MISFIT_H
#define DL_METHODS_EXACT_MISFIT_H

#include "core/table/schema.h"

enum { EXACT_MOST_BLAMED = 6 };

/* Starts zeroed. Keeps the worst few columns, and the worst finding. */
struct exact_misfit {
    size_t count;
    const char *names[EXACT_MOST_BLAMED];
    double excesses[EXACT_MOST_BLAMED];
    char worst[640];
};

/* Notes a finding if `excess`, its statistic over its bar, is above 1. It reads
 * '"NAME" FINDING "OTHER"', where `other` may be NULL. Names are borrowed. */
void exact_misfit_note(struct exact_misfit *misfit, double excess, const char *name,
                       const char *finding, const char *other);

void exact_misfit_merge(struct exact_misfit *misfit, const struct exact_misfit *more);

/* Two sentences, for a warning. */
void exact_misfit_describe(char *text, size_t size, const struct exact_misfit *misfit);

#endif
