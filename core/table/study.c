#include "core/table/study.h"

#include "core/math/random.h"
#include "core/table/binary.h"
#include "core/table/design.h"
#include "core/table/order.h"
#include "core/table/screen.h"

#include <math.h>

enum { BLOCK_ROWS = 4096 };
static const uint64_t BRANCH_SUBSET = 3ULL << 32;

static bool is_usable(const struct dl_cast *cast, size_t row) {
    return !isnan(cast->all.columns[DL_CAST_OUTCOME].values[row]) &&
           !isnan(cast->all.columns[DL_CAST_TREATMENT].values[row]) &&
           !(cast->weights && isnan(cast->weights->values[row])) &&
           !(cast->cluster && isnan(cast->cluster->values[row]));
}

/* Lists the rows that can be used, sorted by their values. */
static enum dl_status sort_rows(struct dl_study *study, struct dl_cast *cast,
                                struct dl_cores *cores, struct dl_error *error) {
    struct dl_table *table = &cast->all;
    study->file_rows = table->rows;
    study->source_row = dl_arena_array(&study->arena, table->rows, sizeof *study->source_row);
    if (!study->source_row) {
        return dl_fail_memory(error);
    }
    for (uint32_t row = 0; row < table->rows; row++) {
        if (is_usable(cast, row)) {
            study->source_row[study->rows++] = row;
        }
    }
    if (study->rows < table->rows) {
        dl_warn(&study->warnings, "rows_dropped",
                "%zu of %zu rows have %s%sno treatment or no outcome, and were left out. The "
                "result describes the rest.",
                table->rows - study->rows, table->rows, cast->weights ? "no weight above 0, " : "",
                cast->cluster ? "no cluster, " : "");
    }
    return dl_order_rows(study->source_row, study->rows, table, cores, error);
}

/* Keeps that share of the shuffled rows, or about that share of the clusters. */
static void take_subset(struct dl_study *study, const struct dl_cast *cast, double share,
                        uint64_t seed) {
    size_t kept = cast->cluster ? 0 : (size_t)rint(share * (double)study->rows);
    for (size_t i = 0; cast->cluster && i < study->rows; i++) {
        uint64_t rank = (uint64_t)cast->cluster->values[study->source_row[i]];
        struct dl_random random = dl_random_fork(dl_random_seed(seed), BRANCH_SUBSET + rank);
        study->source_row[kept] = study->source_row[i];
        kept += dl_random_uniform(&random) < share;
    }
    dl_warn(&study->warnings, "subset", "This fit used a random %zu of the %zu usable rows.", kept,
            study->rows);
    study->rows = kept;
}

static void shuffle_treatment(struct dl_study *study, double *treatment, struct dl_random *random) {
    for (size_t left = study->rows; left > 1; left--) {
        size_t other = dl_random_below(random, (uint32_t)left);
        double kept = treatment[other];
        treatment[other] = treatment[left - 1];
        treatment[left - 1] = kept;
    }
    dl_warn(&study->warnings, "placebo",
            "The treatment was shuffled among the rows, so its true effect here is 0. This is a "
            "check of the method, and no estimate of the real effect.");
}

/* Leaves the cast with just the study's rows, in its order. */
static enum dl_status choose_rows(struct dl_study *study, struct dl_cast *cast,
                                  const struct dl_roles *roles, uint64_t seed,
                                  struct dl_cores *cores, struct dl_error *error) {
    if (sort_rows(study, cast, cores, error) != DL_OK) {
        return error->status;
    }
    struct dl_random random = dl_random_seed(seed);
    dl_random_shuffle(&random, study->source_row, study->rows);
    if (roles->subset > 0) {
        take_subset(study, cast, roles->subset, seed);
    }
    if (dl_table_select(&cast->all, study->source_row, study->rows, cores, error) != DL_OK) {
        return error->status;
    }
    cast->table.rows = study->rows;
    double *treatment = cast->table.columns[DL_CAST_TREATMENT].values;
    if (roles->is_placebo) {
        shuffle_treatment(study, treatment, &random);
    }
    for (size_t row = 0; row < study->rows; row++) {
        study->treated_rows += treatment[row] == 1;
    }
    return DL_OK;
}

static enum dl_status require_contrast(const struct dl_study *study, const struct dl_table *table,
                                       struct dl_error *error) {
    const struct dl_column *outcome = &table->columns[DL_CAST_OUTCOME];
    if (dl_column_distinct(outcome, table->rows).count < 2) {
        dl_error_set(error, DL_INVALID, "constant_outcome",
                     "The outcome \"%s\" does not vary, so there is no effect to estimate.",
                     outcome->name);
        return dl_error_at_key(error, "outcome");
    }
    size_t control_rows = study->rows - study->treated_rows;
    if (dl_min(study->treated_rows, control_rows) < DL_MIN_ARM_ROWS) {
        dl_error_set(error, DL_INVALID, "too_few_rows",
                     "%zu treated and %zu untreated rows have an outcome. At least %d of each are "
                     "needed.",
                     study->treated_rows, control_rows, DL_MIN_ARM_ROWS);
        return dl_error_at_key(error, "treatment");
    }
    return DL_OK;
}

/* Fits a field to each covariate that is of use, and lends those columns to kept[]. */
static enum dl_status fit_schema(struct dl_study *study, struct dl_column *kept,
                                 struct dl_cast *cast, struct dl_error *error) {
    struct dl_schema *schema = &study->schema;
    struct dl_table *table = &cast->table;
    if (dl_field_fit(&schema->outcome, schema, &table->columns[DL_CAST_OUTCOME], table->rows,
                     error) != DL_OK) {
        return dl_part_blame(&cast->parts[DL_CAST_OUTCOME], error);
    }
    for (size_t i = DL_CAST_COVARIATES; i < table->column_count; i++) {
        bool useful = false;
        if (dl_screen_covariate(&useful, &study->warnings, cast, i, error) != DL_OK) {
            return error->status;
        }
        if (!useful) {
            continue;
        }
        kept[schema->field_count] = table->columns[i];
        struct dl_field *field = &schema->fields[schema->field_count++];
        field->role = cast->parts[i].role;
        if (dl_field_fit(field, schema, &table->columns[i], table->rows, error) != DL_OK) {
            return dl_part_blame(&cast->parts[i], error);
        }
    }
    dl_schema_lay_out(schema);
    if (schema->feature_count > DL_MAX_FEATURES ||
        schema->feature_count * study->rows > DL_MAX_FEATURE_CELLS) {
        return DL_FAIL(error, DL_INVALID, "too_many_features",
                       "With one for each category, the covariates make %zu inputs for each of "
                       "%zu rows. The limits are %d inputs and %d values in all. Group categories, "
                       "or leave columns out.",
                       schema->feature_count, study->rows, DL_MAX_FEATURES, DL_MAX_FEATURE_CELLS);
    }
    if (schema->field_count == 0) {
        dl_warn(&study->warnings, "no_covariates",
                "Nothing was adjusted for, so the effect is right only if treatment was assigned "
                "at random. Name covariates in confounders, proxies or m_bias.");
    }
    return DL_OK;
}

struct encoding {
    struct dl_study *study;
    const struct dl_table *table;
    const struct dl_column *kept;
};

static enum dl_status encode_block(struct dl_span rows, void *payload, struct dl_error *error) {
    (void)error;
    const struct encoding *encoding = payload;
    struct dl_study *study = encoding->study;
    const struct dl_schema *schema = &study->schema;
    const struct dl_column *columns = encoding->table->columns;
    dl_schema_encode(study->features + rows.first * schema->feature_count, NULL, schema,
                     encoding->kept, rows);
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        double outcome = columns[DL_CAST_OUTCOME].values[row];
        study->arm[row] = columns[DL_CAST_TREATMENT].values[row] == 1;
        study->outcome[row] = (float)((outcome - schema->outcome.center) / schema->outcome.scale);
    }
    return DL_OK;
}

static enum dl_status encode(struct dl_study *study, struct dl_cast *cast, struct dl_cores *cores,
                             struct dl_error *error) {
    const struct dl_table *table = &cast->table;
    struct dl_schema *schema = &study->schema;
    struct dl_column *kept = dl_arena_array(&study->arena, table->column_count, sizeof *kept);
    schema->fields = dl_arena_array(&schema->arena, table->column_count, sizeof *schema->fields);
    if (!kept || !schema->fields) {
        return dl_fail_memory(error);
    }
    if (fit_schema(study, kept, cast, error) != DL_OK) {
        return error->status;
    }
    study->features =
        dl_arena_array(&study->arena, study->rows * schema->feature_count, sizeof(float));
    study->arm = dl_arena_array(&study->arena, study->rows, sizeof *study->arm);
    study->outcome = dl_arena_array(&study->arena, study->rows, sizeof *study->outcome);
    if (study->arena.failed) {
        return dl_fail_memory(error);
    }
    return dl_parallel_blocks(cores, study->rows, BLOCK_ROWS, encode_block,
                              &(struct encoding){study, table, kept}, error);
}

enum dl_status dl_study_create(struct dl_study *study, struct dl_roles *roles, uint64_t seed,
                               const struct dl_profile *profile, struct dl_source source,
                               struct dl_error *error) {
    struct dl_cast cast = {0};
    bool failed = dl_cast_load(&cast, roles, profile, source, error) ||
                  dl_design_prepare(&cast, error) ||
                  choose_rows(study, &cast, roles, seed, source.cores, error) ||
                  require_contrast(study, &cast.table, error) ||
                  encode(study, &cast, source.cores, error) || dl_design_apply(study, &cast, error);
    dl_table_release(&cast.all);
    return failed ? error->status : DL_OK;
}

void dl_study_gather(float *features, const struct dl_study *study, const uint32_t *rows,
                     size_t count) {
    size_t width = study->schema.feature_count;
    for (size_t i = 0; i < count; i++) {
        memcpy(features + i * width, study->features + rows[i] * width, width * sizeof *features);
    }
}

void dl_study_release(struct dl_study *study) {
    dl_warnings_release(&study->warnings);
    dl_schema_release(&study->schema);
    dl_arena_release(&study->arena);
    *study = (struct dl_study){0};
}
