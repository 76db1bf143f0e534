/* Chooses the form of one block from its own columns: the latents' shapes, and how the columns
 * follow them. Any thread may call. */
#ifndef DL_METHODS_EXACT_SHAPES_H
#define DL_METHODS_EXACT_SHAPES_H

#include "core/methods/exact/latents.h"

/* `best` becomes a fitted model of block `b` alone. */
enum dl_status exact_choose_form(struct exact_latents *best, const struct exact_evidence *evidence,
                                 size_t b, struct dl_error *error);

/* A fit's deviance, plus what block `b`'s form and all the parameters cost. Lower is better. */
double exact_cost_of(const struct exact_latents *latents, size_t b);

static inline bool exact_is_normal(const struct exact_form *form) {
    return form->shapes[0] == EXACT_NORMAL &&
           (form->shapes[1] == EXACT_NORMAL || form->shapes[1] == EXACT_ABSENT);
}

static inline bool exact_is_classes(const struct exact_form *form) {
    return form->shapes[0] <= EXACT_MOST_CLASSES && form->shapes[1] <= EXACT_MOST_CLASSES;
}

/* A lone proxy cannot show its own noise. This sets the share of its variance that is Z's. */
void exact_pin_reliability(struct exact_latents *latents, double reliability);

#endif
