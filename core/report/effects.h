/* Per-row effects from a fitted model, in the user's units. Any thread may call. */
#ifndef DL_REPORT_EFFECTS_H
#define DL_REPORT_EFFECTS_H

#include "core/model/model.h"

/* The row's effect is treated - untreated. */
struct dl_effect {
    uint32_t row;   /* among the input's data rows, from 1 */
    uint32_t flags; /* enum dl_row_flag */
    double untreated;
    double treated;
    double low; /* the effect's interval at DL_LEVEL, or NaN */
    double high;
};

/* The same in the units that the model computes in, and so in half the room. Stored as it lies in
 * memory. */
struct dl_encoded_effect {
    uint32_t row;
    float outcomes[2];
    float bounds[2];
};

/* `center` and `scale` are those of the model's outcome. */
static inline struct dl_effect dl_effect_decoded(const struct dl_encoded_effect *effect,
                                                 double center, double scale) {
    return (struct dl_effect){.row = effect->row,
                              .untreated = center + scale * effect->outcomes[0],
                              .treated = center + scale * effect->outcomes[1],
                              .low = scale * effect->bounds[0],
                              .high = scale * effect->bounds[1]};
}

/* Fills effects[study->rows], in the order of the file that the study came from. Gives the study's
 * scores, if there are any, their effects and their rows in the file. Uses the host's cores and
 * obeys its stop flag. */
enum dl_status dl_effects_of_study(struct dl_encoded_effect *effects, struct dl_scores *scores,
                                   const struct dl_model *model, const struct dl_study *study,
                                   const struct dl_host *host, struct dl_error *error);

/* Fills effects[rows.count] for those rows of a table that dl_schema_create_table made. */
enum dl_status dl_effects_of_table(struct dl_effect *effects, const struct dl_model *model,
                                   const struct dl_table *table, struct dl_span rows,
                                   struct dl_error *error);

#endif
