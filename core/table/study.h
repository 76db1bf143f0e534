/* The rows of one question, encoded and ready for any method. Threads may share a study.
 *
 * Columns are ordered by role and name. Rows are sorted by their values and then shuffled by the
 * seed. So the order of a file's rows and columns changes no result, and any run of a study's rows
 * is a random sample of them. */
#ifndef DL_TABLE_STUDY_H
#define DL_TABLE_STUDY_H

#include "core/table/load.h"
#include "core/table/schema.h"

struct dl_study {
    struct dl_arena arena;
    struct dl_schema schema;
    size_t file_rows;
    size_t rows; /* those with a treatment, an outcome, and any weight and cluster */
    size_t treated_rows;
    float *features;      /* [rows][schema.feature_count] */
    uint8_t *arm;         /* [rows]; 1 if treated */
    float *outcome;       /* [rows]; encoded as schema.outcome says */
    uint32_t *source_row; /* [rows]; its place among the file's data rows, from 0 */
    /* NULL unless the roles name them, which they may only for a method that takes_design. */
    const float *weight;     /* [rows], averaging 1 */
    const uint32_t *cluster; /* [rows], numbered from 0 in the order that they first appear */
    double excess_variance;  /* the variance of the weights */
    struct dl_warnings warnings;
};

static inline double dl_study_weight(const struct dl_study *study, size_t row) {
    return study->weight ? study->weight[row] : 1;
}

/* Copies the features of rows[count] into features[count][feature_count]. */
void dl_study_gather(float *features, const struct dl_study *study, const uint32_t *rows,
                     size_t count);

/* Fills a zeroed study from the file in `source`, or says why the question cannot be answered from
 * it, with a pointer to the field of the job. Fills in the labels that `roles` leaves absent. The
 * caller releases the study whether or not this succeeds. */
enum dl_status dl_study_create(struct dl_study *study, struct dl_roles *roles, uint64_t seed,
                               const struct dl_profile *profile, struct dl_source source,
                               struct dl_error *error);

void dl_study_release(struct dl_study *study);

#endif
