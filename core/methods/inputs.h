/* A study as learners take it. Any thread may call. */
#ifndef DL_METHODS_INPUTS_H
#define DL_METHODS_INPUTS_H

#include "core/learn/frame.h"
#include "core/methods/run.h"
#include "core/table/study.h"

/* Learners take no more features than this. */
enum { DL_MOST_INPUTS = 500 };

/* The two things that adjustment predicts. */
enum dl_target { DL_OUTCOME, DL_TREATMENT, DL_TARGET_COUNT };

struct dl_inputs {
    /* The same columns in each. The outcome's also has the arm. */
    struct dl_sample samples[DL_TARGET_COUNT];
    int32_t features[DL_MOST_INPUTS]; /* the study's feature in each column */
};

/* The study's first `rows` rows, without the features `left_out`. Where more than `most` remain, it
 * keeps those most correlated with the treatment or the outcome. Copies into `arena`. */
enum dl_status dl_inputs_create(struct dl_inputs *inputs, struct dl_arena *arena,
                                const struct dl_study *study, size_t rows, struct dl_span left_out,
                                size_t most, const struct dl_host *host, struct dl_error *error);

#endif
