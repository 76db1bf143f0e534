/* Step 1: the latent model's exact likelihood, and its maximum. Any thread may call. */
#ifndef DL_METHODS_EXACT_LIKELIHOOD_H
#define DL_METHODS_EXACT_LIKELIHOOD_H

#include "core/methods/exact/tables.h"

struct exact_effort {
    size_t rows;            /* the first so many */
    double tolerance;       /* in nats */
    struct dl_cores *cores; /* may be NULL */
};

/* The workspace for one form. It belongs to one thread, and borrows all that it was given. */
struct exact_likelihood;

/* Lives in `arena`; NULL without memory. */
struct exact_likelihood *exact_likelihood_create(struct dl_arena *arena,
                                                 const struct exact_latents *latents,
                                                 const struct exact_evidence *evidence,
                                                 struct exact_effort effort);

/* At the present values of the latents that it was created with. */
enum dl_status exact_likelihood_evaluate(double *log_likelihood, struct exact_values *gradient,
                                         struct exact_likelihood *likelihood,
                                         struct dl_error *error);

/* Moves the free parameters to the nearest maximum, and sets the deviance and their count. */
enum dl_status exact_maximise(struct exact_latents *latents, const struct exact_evidence *evidence,
                              struct exact_effort effort, struct dl_error *error);

#endif
