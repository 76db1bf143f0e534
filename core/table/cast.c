#include "core/table/cast.h"

#include "core/table/binary.h"

#include <stdlib.h>

static const char WEIGHTS[] = "weights";
static const char CLUSTER[] = "cluster";

enum dl_status dl_part_blame(const struct dl_part *part, struct dl_error *error) {
    if (part->role != DL_ROLE_COUNT) {
        dl_error_at_index(error, part->index);
    }
    return dl_error_at_key(error, part->key);
}

/* Appends `part` to parts[*count], once its column is found and fit for use. */
static enum dl_status add_part(struct dl_part *parts, size_t *count, struct dl_part part,
                               const char *name, const struct dl_profile *profile,
                               struct dl_error *error) {
    part.column = dl_profile_find(profile, name);
    if (!part.column) {
        dl_profile_fail_unknown(profile, name, error);
        return dl_part_blame(&part, error);
    }
    for (size_t i = 0; i < *count; i++) {
        if (parts[i].column == part.column) {
            dl_error_set(error, DL_INVALID, "repeated_column",
                         "Column \"%s\" is named in %s and again in %s. Give it one role.", name,
                         parts[i].key, part.key);
            return dl_part_blame(&part, error);
        }
    }
    if (part.column->type == DL_TYPE_TEXT && part.key != CLUSTER && part.key != WEIGHTS) {
        dl_error_set(
            error, DL_INVALID, "too_many_categories",
            "Column \"%s\" is free text or an identifier: its %zu values are past the server's "
            "limit on categories, or over %d bytes long. Group them, or leave it out.",
            name, part.column->distinct, DL_MAX_NAME_BYTES);
        return dl_part_blame(&part, error);
    }
    parts[(*count)++] = part;
    return DL_OK;
}

static int compare_parts(const void *left, const void *right) {
    const struct dl_part *a = left;
    const struct dl_part *b = right;
    return a->role != b->role ? (int)a->role - (int)b->role
                              : strcmp(a->column->name, b->column->name);
}

static enum dl_status find_parts(struct dl_part *parts, size_t *count, const struct dl_roles *roles,
                                 const struct dl_profile *profile, struct dl_error *error) {
    struct dl_part outcome = {.key = "outcome", .role = DL_ROLE_COUNT};
    struct dl_part treatment = {.key = "treatment", .role = DL_ROLE_COUNT};
    if (add_part(parts, count, outcome, roles->outcome, profile, error) != DL_OK ||
        add_part(parts, count, treatment, roles->treatment, profile, error) != DL_OK) {
        return error->status;
    }
    for (enum dl_role role = 0; role < DL_ROLE_COUNT; role++) {
        for (size_t i = 0; i < roles->covariate_count[role]; i++) {
            struct dl_part part = {.key = dl_role_names[role], .role = role, .index = i};
            if (add_part(parts, count, part, roles->covariates[role][i], profile, error) != DL_OK) {
                return error->status;
            }
        }
    }
    const struct dl_column_profile *ids =
        roles->id_column ? dl_profile_find(profile, roles->id_column) : NULL;
    if (roles->id_column && !ids) {
        dl_profile_fail_unknown(profile, roles->id_column, error);
        return dl_error_at_key(error, "id_column");
    }
    for (size_t i = 0; ids && i < *count; i++) {
        if (parts[i].column == ids) {
            dl_error_set(error, DL_INVALID, "repeated_column",
                         "Column \"%s\" is the id_column, so it cannot be in %s too.", ids->name,
                         parts[i].key);
            return dl_part_blame(&parts[i], error);
        }
    }
    qsort(parts + DL_CAST_COVARIATES, *count - DL_CAST_COVARIATES, sizeof *parts, compare_parts);
    struct dl_part weights = {.key = WEIGHTS, .role = DL_ROLE_COUNT};
    struct dl_part cluster = {.key = CLUSTER, .role = DL_ROLE_COUNT};
    bool failed =
        (roles->weights && add_part(parts, count, weights, roles->weights, profile, error)) ||
        (roles->cluster && add_part(parts, count, cluster, roles->cluster, profile, error));
    return failed ? error->status : DL_OK;
}

static enum dl_status code_treatment(struct dl_cast *cast, struct dl_coding *coding,
                                     struct dl_error *error) {
    struct dl_column *column = &cast->table.columns[DL_CAST_TREATMENT];
    const struct dl_column_profile *profile = cast->parts[DL_CAST_TREATMENT].column;
    size_t rows = cast->table.rows;
    size_t distinct = dl_column_distinct(column, rows).count;
    if (coding->above.kind != DL_LABEL_ABSENT) {
        return dl_column_cut(column, rows, coding->above.number, "treated_above", error);
    }
    if (distinct == 2) {
        return dl_column_to_binary(column, rows, profile, &coding->value, "treated_value", error);
    }
    if (distinct < 2) {
        dl_error_set(error, DL_INVALID, "treatment_not_binary",
                     "The treatment \"%s\" has %s. It needs two: one for treated rows, and one for "
                     "the rest.",
                     column->name, distinct ? "only one value" : "no values");
    } else {
        dl_error_set(error, DL_INVALID, "treatment_not_binary",
                     "The treatment \"%s\" has %zu values, and needs two. For a dose, set "
                     "treated_above to a threshold.",
                     column->name, dl_max(profile->distinct, distinct));
    }
    return dl_error_at_key(error, "treatment");
}

static enum dl_status code_outcome(struct dl_cast *cast, struct dl_coding *coding,
                                   struct dl_error *error) {
    struct dl_column *column = &cast->table.columns[DL_CAST_OUTCOME];
    size_t rows = cast->table.rows;
    size_t distinct = dl_column_distinct(column, rows).count;
    bool has_threshold = coding->above.kind != DL_LABEL_ABSENT;
    if (has_threshold || distinct == 2) {
        enum dl_status status =
            has_threshold
                ? dl_column_cut(column, rows, coding->above.number, "outcome_above", error)
                : dl_column_to_binary(column, rows, cast->parts[DL_CAST_OUTCOME].column,
                                      &coding->value, "outcome_value", error);
        column->type = DL_TYPE_YES_NO;
        return status;
    }
    if (distinct > 2 && !dl_type_is_ordered(column->type)) {
        dl_error_set(error, DL_INVALID, "outcome_not_numeric",
                     "The outcome \"%s\" has %zu categories. It must hold numbers, or two values.",
                     column->name, column->levels.count);
        return dl_error_at_key(error, "outcome");
    }
    if (distinct > 2 && coding->value.kind != DL_LABEL_ABSENT) {
        dl_error_set(error, DL_INVALID, "invalid_field",
                     "outcome_value is for an outcome with two values, and \"%s\" has more. For a "
                     "threshold, set outcome_above.",
                     column->name);
        return dl_error_at_key(error, "outcome_value");
    }
    return DL_OK;
}

enum dl_status dl_cast_load(struct dl_cast *cast, struct dl_roles *roles,
                            const struct dl_profile *profile, struct dl_source source,
                            struct dl_error *error) {
    struct dl_table *table = &cast->all;
    size_t count = 0;
    if (find_parts(cast->parts, &count, roles, profile, error) != DL_OK) {
        return error->status;
    }
    if (profile->rows * count > DL_MAX_FEATURE_CELLS) {
        return DL_FAIL(error, DL_INVALID, "too_many_features",
                       "%zu rows of %zu columns is past the limit of %d values for one job. Use "
                       "fewer covariates, or a sample of the rows.",
                       profile->rows, count, DL_MAX_FEATURE_CELLS);
    }
    if (dl_table_create(table, count, profile->rows, error) != DL_OK) {
        return error->status;
    }
    for (size_t i = 0; i < count; i++) {
        table->columns[i].name = cast->parts[i].column->name;
        table->columns[i].type = cast->parts[i].column->type;
    }
    if (dl_load_csv(table, profile, source, error) != DL_OK) {
        return error->status;
    }
    dl_table_sort_levels(table);
    cast->table = *table;
    cast->cluster = roles->cluster ? &table->columns[--cast->table.column_count] : NULL;
    cast->weights = roles->weights ? &table->columns[--cast->table.column_count] : NULL;
    if (code_treatment(cast, &roles->treated, error) != DL_OK) {
        return error->status;
    }
    return code_outcome(cast, &roles->event, error);
}
