/* The latent model's form and parameters: a plain value, to copy freely and to keep in snapshots.
 *
 * Given the latents, the columns are independent. An ordered column is an ordinal probit,
 *
 *   P(bin <= e) = Phi((threshold[e] - mean) * exp(sharpness + spread * u)),
 *   mean = loading[0] * u + loading[1] * v + curve * (u^2 - 1),
 *
 * where u and v are its block's two latents. Its thresholds are the bins' own edges, or if it is
 * flexible, any rising values. A category is a softmax that is linear in u and v. The treatment is
 * logistic in Z, L and the drivers. */
#ifndef DL_METHODS_EXACT_LATENTS_H
#define DL_METHODS_EXACT_LATENTS_H

#include "core/methods/exact/evidence.h"

/* The classes' shapes are numbered by their counts. */
enum exact_shape {
    EXACT_ABSENT = 1,
    EXACT_TWO_CLASSES,
    EXACT_THREE_CLASSES,
    EXACT_MOST_CLASSES = 5,
    EXACT_NORMAL,
    EXACT_WARPED, /* a cubic of a normal, which gives skew, and light or heavy tails */
};

struct exact_axis_values {
    double places[EXACT_MOST_CLASSES]; /* of the inner classes; or the warp's two coefficients */
    double masses[EXACT_MOST_CLASSES]; /* logits */
    double pull;                       /* on the treatment */
};

struct exact_column_values {
    double loadings[2];
    double curve;
    double spread;
    double sharpness;
    double shift;
    double wildness;              /* sets the chance that the noise is three times as large */
    double gaps[EXACT_MOST_BINS]; /* logs, relative to the gaps of normal scores */
    double logits[EXACT_MOST_CATEGORY_BINS][3]; /* a category's intercept and two slopes */
};

/* Also the type of the gradient. Nothing but doubles. */
struct exact_values {
    struct exact_axis_values axes[EXACT_BLOCKS][2];
    double tilts[EXACT_MOST_TILTS];
    double drivers[EXACT_MOST_DRIVERS];
    struct exact_column_values columns[EXACT_BLOCKS][EXACT_MOST_COLUMNS];
};

struct exact_form {
    enum exact_shape shapes[2]; /* a block whose first is absent is left out, columns and all */
    bool is_curved;             /* the columns have `curve` and `spread` */
    bool has_tails;             /* the columns have `wildness` */
    bool is_pinned;             /* the loadings and sharpness are held where they are */
    bool is_flexible[EXACT_MOST_COLUMNS];
};

struct exact_latents {
    struct exact_form forms[EXACT_BLOCKS];
    bool sees_treatment;
    struct exact_values values;
    double deviance; /* of the latest fit, with the prior */
    size_t parameter_count;
};

/* A parameter that a form leaves free, with a weak normal prior that keeps it finite. */
struct exact_slot {
    size_t at;        /* among the doubles of struct exact_values */
    double curvature; /* roughly, of the log-likelihood of one row */
    double center;
    double precision;
};

enum { EXACT_MOST_SLOTS = sizeof(struct exact_values) / sizeof(double) };

static inline double *exact_value_at(struct exact_values *values, const struct exact_slot *slot) {
    return (double *)values + slot->at;
}

static inline bool exact_has_block(const struct exact_latents *latents, size_t b) {
    return latents->forms[b].shapes[0] != EXACT_ABSENT;
}

/* Fills slots[EXACT_MOST_SLOTS], and returns how many there are. */
size_t exact_list_slots(struct exact_slot *slots, const struct exact_latents *latents,
                        const struct exact_evidence *evidence);

/* A model with no block, in which the treatment has its mean. */
void exact_latents_clear(struct exact_latents *latents, const struct exact_evidence *evidence);

/* Gives block `b` that form, and a first guess from its principal components turned by `angle`. */
void exact_start_block(struct exact_latents *latents, const struct exact_evidence *evidence,
                       size_t b, struct exact_form form, double angle);

/* Changes one axis's shape, and keeps the loadings. */
void exact_reshape_axis(struct exact_latents *latents, const struct exact_evidence *evidence,
                        size_t b, size_t axis, enum exact_shape shape);

void exact_swap_axes(struct exact_latents *latents, size_t b);
void exact_copy_block(struct exact_latents *to, const struct exact_latents *from, size_t b);

#endif
