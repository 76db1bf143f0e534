#include "core/report/columns.h"

#include "core/report/importance.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_CELLS = 200000000 };

/* The longest run of the list's first items that names a column. Failing that, its first item. */
static const char *take_name(struct dl_text *list, struct dl_arena *arena,
                             const struct dl_profile *profile) {
    size_t taken = 0;
    bool has_any = false;
    for (size_t end = 0; end <= list->size && (!has_any || end <= DL_MAX_NAME_BYTES); end++) {
        if (end < list->size && list->bytes[end] != ',') {
            continue;
        }
        struct dl_text run = dl_text_trim((struct dl_text){list->bytes, end});
        char name[DL_MAX_NAME_BYTES + 2];
        dl_text_copy(name, sizeof name, run);
        taken = !has_any || dl_profile_find(profile, name) ? end : taken;
        has_any = true;
    }
    const char *name = dl_arena_text(arena, dl_text_trim((struct dl_text){list->bytes, taken}));
    dl_text_take(list, taken + 1);
    return name;
}

static enum dl_status name_covariates(struct dl_names *names, struct dl_arena *arena,
                                      const struct dl_model *model, size_t most,
                                      struct dl_error *error) {
    const size_t *order = dl_fields_by_importance(arena, model, error);
    size_t count = dl_min(most, model->schema.field_count);
    for (size_t f = 0; order && f < model->schema.field_count; f++) {
        for (size_t i = 0; i < count; i++) {
            if (order[i] == f) {
                names->names[names->count++] = model->schema.fields[f].name;
            }
        }
    }
    return order ? DL_OK : error->status;
}

enum dl_status dl_names_requested(struct dl_names *names, struct dl_arena *arena,
                                  const struct dl_inquiry *inquiry, struct dl_error *error) {
    names->count = 0;
    if (!inquiry->request.columns || !*inquiry->request.columns) {
        size_t most = dl_min(DL_USUAL_COLUMNS, MOST_CELLS / inquiry->profile->rows);
        return name_covariates(names, arena, inquiry->model, most, error);
    }
    for (struct dl_text list = dl_text_of(inquiry->request.columns); list.size > 0;) {
        const char *name = take_name(&list, arena, inquiry->profile);
        if (!name) {
            return dl_fail_memory(error);
        }
        if (dl_text_index(name, names->names, names->count) >= 0) {
            continue;
        }
        if (names->count == DL_MOST_NAMED_COLUMNS) {
            return DL_FAIL(error, DL_INVALID, "too_many_columns", "Name at most %d columns.",
                           DL_MOST_NAMED_COLUMNS);
        }
        names->names[names->count++] = name;
    }
    return DL_OK;
}

static bool is_covariate(const struct dl_roles *roles, const char *name) {
    bool found = false;
    for (enum dl_role role = 0; role < DL_ROLE_COUNT; role++) {
        found |= dl_text_index(name, roles->covariates[role], roles->covariate_count[role]) >= 0;
    }
    return found;
}

static enum dl_status admit_column(struct dl_column *column, struct dl_warnings *warnings,
                                   const char *name, const struct dl_inquiry *inquiry,
                                   struct dl_error *error) {
    const struct dl_roles *roles = &inquiry->model->settings.roles;
    const struct dl_column_profile *found = dl_profile_find(inquiry->profile, name);
    if (!found) {
        return dl_profile_fail_unknown(inquiry->profile, name, error);
    }
    if (strcmp(found->name, roles->treatment) == 0 || strcmp(found->name, roles->outcome) == 0) {
        return DL_FAIL(error, DL_INVALID, "invalid_column",
                       "\"%s\" is the treatment or the outcome, and rows picked by either cannot "
                       "show an effect. For the treated alone, ask for estimand=att.",
                       found->name);
    }
    if (found->type == DL_TYPE_TEXT || found->type == DL_TYPE_EMPTY) {
        return DL_FAIL(error, DL_INVALID, "invalid_column",
                       "Column \"%s\" is %s, so it cannot put rows into groups.", found->name,
                       found->type == DL_TYPE_TEXT ? "free text or an identifier" : "empty");
    }
    if (!is_covariate(roles, found->name)) {
        dl_warn(warnings, "column_not_adjusted",
                "The model did not use \"%s\". These figures hold only if the treatment does not "
                "change it, and it is not a further confounder.",
                found->name);
    }
    column->name = found->name;
    column->type = found->type;
    return DL_OK;
}

enum dl_status dl_columns_load(struct dl_table *table, struct dl_warnings *warnings,
                               const struct dl_names *names, const struct dl_inquiry *inquiry,
                               struct dl_error *error) {
    size_t rows = inquiry->profile->rows;
    if (rows * names->count > MOST_CELLS) {
        return DL_FAIL(error, DL_INVALID, "too_many_columns",
                       "%zu rows of %zu columns is past the limit of %d values for one table. Name "
                       "fewer columns.",
                       rows, names->count, MOST_CELLS);
    }
    enum dl_status status = dl_table_create(table, names->count, rows, error);
    for (size_t i = 0; i < names->count && status == DL_OK; i++) {
        status = admit_column(&table->columns[i], warnings, names->names[i], inquiry, error);
    }
    if (status || dl_load_csv(table, inquiry->profile, inquiry->source, error)) {
        return error->status;
    }
    dl_table_sort_levels(table);
    return DL_OK;
}

struct dl_value_text dl_value_text_of(enum dl_type type, const struct dl_levels *levels,
                                      double value) {
    struct dl_value_text shown;
    if (type == DL_TYPE_CATEGORY) {
        dl_text_copy(shown.text, sizeof shown.text, dl_text_of(levels->labels[(size_t)value]));
    } else if (type == DL_TYPE_YES_NO) {
        dl_text_copy(shown.text, sizeof shown.text, dl_text_of(value != 0 ? "yes" : "no"));
    } else if (type == DL_TYPE_DATE) {
        dl_text_copy(shown.text, sizeof shown.text, dl_text_of(dl_date_format(value).text));
    } else {
        snprintf(shown.text, sizeof shown.text, "%.15g", value);
    }
    return shown;
}

static int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

size_t dl_sorted_values(double *sorted, size_t most, const struct dl_column *column,
                        const struct dl_scores *scores) {
    size_t rows = dl_min(most, scores->count);
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        sorted[count] = column->values[scores->rows[i * scores->count / rows].row];
        count += isnan(sorted[count]) ? 0 : 1;
    }
    qsort(sorted, count, sizeof *sorted, compare_doubles);
    return count;
}

size_t dl_cuts_below(const double *cuts, size_t count, double value) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        below += cuts[i] < value;
    }
    return below;
}
