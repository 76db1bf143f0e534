/* What learners learn from: inputs stored column by column. All is borrowed, and threads may share
 * it. */
#ifndef DL_LEARN_FRAME_H
#define DL_LEARN_FRAME_H

#include "core/base/arena.h"
#include "core/math/parallel.h"

enum { DL_MAX_HIDDEN = 3 };

/* An input that is known only by its distribution in each row. Its column holds the means. */
struct dl_hidden {
    size_t column;
    const float *variance; /* [rows] */
    const float *third;    /* [rows]; the third central moment */
};

struct dl_frame {
    size_t rows;
    size_t width;
    const float **columns; /* [width][rows] */
    const float *arm;      /* [rows] of 0 or 1, or NULL where the treatment is no input */
    struct dl_hidden hidden[DL_MAX_HIDDEN]; /* only glm/ takes these into account */
    size_t hidden_count;
};

/* Which treatment to predict under. */
enum dl_arm { DL_UNTREATED, DL_TREATED, DL_AS_OBSERVED };

struct dl_sample {
    struct dl_frame frame;
    const float *target; /* [rows] */
    const float *weight; /* [rows], averaging about 1, or NULL for equal weights */
    bool is_binary;
    const atomic_bool *stop; /* may be NULL */
    /* By what share sampling weights raise the variance of a fit, which a choice of terms allows
     * for. */
    double excess_variance;
    const uint32_t *cluster; /* [rows], or NULL if they are independent; only for that choice */
    struct dl_cores *cores;  /* that a fit to many rows may borrow; may be NULL */
};

static inline float dl_frame_arm(const struct dl_frame *frame, enum dl_arm arm, size_t row) {
    return arm == DL_AS_OBSERVED && frame->arm ? frame->arm[row] : (float)(arm == DL_TREATED);
}

static inline double dl_sample_weight(const struct dl_sample *sample, size_t row) {
    return sample->weight ? sample->weight[row] : 1;
}

double dl_sample_mean(const struct dl_sample *sample);

/* The same data, cut to its first `most` rows. In a study those are a random sample. */
static inline struct dl_sample dl_sample_capped(struct dl_sample sample, size_t most) {
    sample.frame.rows = dl_min(sample.frame.rows, most);
    return sample;
}

/* Drops the rows of weight 0 from picked[count], and returns how many are left. */
size_t dl_sample_weed(uint32_t *picked, size_t count, const struct dl_sample *sample);

/* These copy into `arena`; check arena->failed before use. */

/* From features[rows][stride]: the columns picked[width], or the first `width` if that is NULL. */
struct dl_frame dl_frame_of_rows(struct dl_arena *arena, const float *features, size_t rows,
                                 size_t stride, const int32_t *picked, size_t width,
                                 struct dl_cores *cores);

/* The rows picked[count] of a sample. */
struct dl_sample dl_sample_gather(struct dl_arena *arena, const struct dl_sample *sample,
                                  const uint32_t *picked, size_t count);

#endif
