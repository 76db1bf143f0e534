#include "core/train/memory.h"

#include "core/methods/crossfit.h"
#include "core/report/effects.h"
#include "core/table/limits.h"

#include <math.h>

/* Stacks, buffers and whatever else does not grow with the table. */
static const double OVERHEAD = 24e6;
/* A cell of text, with its place. */
static const double BYTES_PER_NAME = 48;

static struct dl_extent extent_of(const struct dl_roles *roles, const struct dl_profile *profile) {
    struct dl_extent extent = {.rows = (double)profile->rows};
    for (enum dl_role role = 0; role < DL_ROLE_COUNT; role++) {
        for (size_t i = 0; i < roles->covariate_count[role]; i++) {
            const struct dl_column_profile *column =
                dl_profile_find(profile, roles->covariates[role][i]);
            if (column) {
                size_t width = column->type == DL_TYPE_CATEGORY ? column->distinct : 1;
                extent.features += (double)(width + (column->missing > 0));
                extent.columns[role]++;
            }
        }
    }
    return extent;
}

struct dl_needs dl_job_needs(const struct dl_settings *settings, const struct dl_profile *profile,
                             size_t threads) {
    const struct dl_roles *roles = &settings->roles;
    struct dl_extent extent = extent_of(roles, profile);
    double rows = extent.rows;
    double columns = 3 + extent.columns[0] + extent.columns[1] + extent.columns[2];
    /* A larger study is refused before it is made. */
    extent.features = fmin(extent.features, fmin(DL_MAX_FEATURES, DL_MAX_FEATURE_CELLS / rows));
    extent.threads = (double)threads;
    double table = 8 * fmin(rows * columns, DL_MAX_FEATURE_CELLS) + 32 * rows +
                   (roles->cluster ? BYTES_PER_NAME * rows : 0);
    extent.rows = roles->subset > 0 && !roles->cluster ? roles->subset * rows : rows;
    double study = extent.rows * (4 * extent.features + 13) + 4 * rows;

    double scores = extent.rows * sizeof(struct dl_score);
    /* The cross-checks and what the reports keep look at up to so many rows and inputs. */
    double checks =
        12 * extent.rows + dl_crossfit_memory(fmin(extent.rows, 20000), fmin(extent.features, 100),
                                              fmin(extent.threads, 4));
    double results = extent.rows * sizeof(struct dl_encoded_effect) +
                     rows * (roles->id_column ? BYTES_PER_NAME : 4) +
                     extent.threads * 2048 * 12 * extent.features;
    double fit = fmax(settings->method->memory(&extent, settings->options), fmax(checks, results));
    return (struct dl_needs){(size_t)(OVERHEAD + study + table),
                             (size_t)(OVERHEAD + study + fmax(table, scores + fit))};
}
