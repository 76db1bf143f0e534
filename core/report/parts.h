/* How much of a fitted regression only one column explains. Any thread may call. */
#ifndef DL_REPORT_PARTS_H
#define DL_REPORT_PARTS_H

#include "core/learn/glm/fit.h"
#include "core/table/schema.h"

/* Nothing but doubles, so that it can be a tensor. */
struct dl_unique_part {
    double terms;     /* those that involve the column; 0 if the regression does not have it */
    double explained; /* the rise in the deviance without them */
    double by_chance; /* what that would be on average if they were of no use */
};

/* Fills parts[schema->field_count]. features[] gives the schema's feature for each of the
 * regression's inputs. covariance[count][count] is that of its coefficients; NULL takes the
 * residuals to be alike, with a variance of 1. `arena` is scratch that the caller releases. */
enum dl_status dl_unique_parts(struct dl_unique_part *parts, struct dl_arena *arena,
                               const struct dl_glm *glm, const struct dl_glm_summary *summary,
                               const double *covariance, const int32_t *features,
                               const struct dl_schema *schema, struct dl_error *error);

#endif
