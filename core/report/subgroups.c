/* The effect within each group of a column's values. */
#include "core/report/columns.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdio.h>

/* Unless bins are asked for, a column with this few values has a group for each. */
enum { USUAL_BINS = 5, FEW_VALUES = 12, MOST_SORTED = 200000 };

struct grouping {
    const struct dl_column *column;
    double cuts[DL_MOST_BINS]; /* a group takes the values up to its cut */
    size_t cut_count;
    size_t count; /* of groups; the last is for missing values */
};

/* Fills cuts[] with each distinct value, unless there are more than `most`. */
static bool cut_at_each_value(struct grouping *grouping, const struct dl_scores *scores,
                              size_t most) {
    double *cuts = grouping->cuts;
    size_t count = 0;
    for (size_t i = 0; i < scores->count; i++) {
        double value = grouping->column->values[scores->rows[i].row];
        size_t at = dl_cuts_below(cuts, count, value);
        if (isnan(value) || (at < count && cuts[at] == value)) {
            continue;
        }
        if (count == most) {
            return false;
        }
        memmove(cuts + at + 1, cuts + at, (count++ - at) * sizeof *cuts);
        cuts[at] = value;
    }
    grouping->cut_count = count;
    return true;
}

/* Equal values stay together, so a cut moves to the nearer end of their run. */
static void cut_at_quantiles(struct grouping *grouping, const double *sorted, size_t count,
                             size_t bins) {
    for (size_t k = 1; k < bins && count > 0; k++) {
        size_t aim = dl_max(k * count / bins, 1);
        size_t start = aim - 1;
        size_t end = aim;
        while (start > 0 && sorted[start - 1] == sorted[aim - 1]) {
            start--;
        }
        while (end < count && sorted[end] == sorted[aim - 1]) {
            end++;
        }
        bool goes_down = start > 0 && (end == count || aim - start < end - aim);
        double cut = sorted[(goes_down ? start : end) - 1];
        if (grouping->cut_count == 0 || cut > grouping->cuts[grouping->cut_count - 1]) {
            grouping->cuts[grouping->cut_count++] = cut;
        }
    }
}

static enum dl_status choose_groups(struct grouping *grouping, struct dl_arena *arena,
                                    const struct dl_inquiry *inquiry, struct dl_error *error) {
    size_t bins = inquiry->request.bins;
    if (grouping->column->type == DL_TYPE_CATEGORY) {
        grouping->count = grouping->column->levels.count + 1;
        return DL_OK;
    }
    if (!cut_at_each_value(grouping, inquiry->scores, bins ? bins : FEW_VALUES)) {
        size_t most = dl_min(MOST_SORTED, inquiry->scores->count);
        double *sorted = dl_arena_array(arena, most, sizeof *sorted);
        if (!sorted) {
            return dl_fail_memory(error);
        }
        cut_at_quantiles(grouping, sorted,
                         dl_sorted_values(sorted, most, grouping->column, inquiry->scores),
                         bins ? bins : USUAL_BINS);
    }
    grouping->count = grouping->cut_count + 2;
    return DL_OK;
}

static size_t group_of(const struct grouping *grouping, double value) {
    if (isnan(value)) {
        return grouping->count - 1;
    }
    return grouping->column->type == DL_TYPE_CATEGORY
               ? (size_t)value
               : dl_cuts_below(grouping->cuts, grouping->cut_count, value);
}

struct group {
    size_t first; /* among the places */
    size_t count;
    double low; /* NaN for the missing values */
    double high;
};

static void write_name(struct dl_sheet *sheet, const struct dl_column *column,
                       const struct group *group) {
    char name[2 * DL_LABEL_SIZE + 8] = "(missing)";
    if (group->low < group->high) {
        snprintf(name, sizeof name, "[%s, %s]",
                 dl_value_text_of(column->type, &column->levels, group->low).text,
                 dl_value_text_of(column->type, &column->levels, group->high).text);
    } else if (!isnan(group->low)) {
        dl_text_copy(name, sizeof name,
                     dl_text_of(dl_value_text_of(column->type, &column->levels, group->low).text));
    }
    dl_sheet_text(sheet, name);
    dl_sheet_number(sheet, column->type == DL_TYPE_NUMBER ? group->low : NAN);
    dl_sheet_number(sheet, column->type == DL_TYPE_NUMBER ? group->high : NAN);
}

static void write_effect(struct dl_sheet *sheet, const struct dl_inquiry *inquiry,
                         struct dl_members members) {
    const struct dl_field *outcome = &inquiry->model->schema.outcome;
    struct dl_means means = dl_means_of(inquiry->scores, members, inquiry->request.estimand);
    const char *lack = dl_lack_of_rows(means.rows, means.clusters);
    dl_sheet_number(sheet, means.rows[0] + means.rows[1]);
    dl_sheet_number(sheet, means.rows[1]);
    if (lack) {
        dl_sheet_nulls(sheet, 6);
        dl_sheet_text(sheet, lack);
        return;
    }
    dl_sheet_effect(sheet, inquiry, dl_means_effect(&means));
    dl_sheet_number(sheet, outcome->center + outcome->scale * means.values[0]);
    dl_sheet_number(sheet, outcome->center + outcome->scale * means.values[1]);
    dl_sheet_text(sheet, means.unsupported > DL_POOR_SHARE ? "poor_overlap" : NULL);
}

static enum dl_status write_groups(struct dl_sheet *sheet, struct dl_arena *arena,
                                   const struct grouping *grouping,
                                   const struct dl_inquiry *inquiry, struct dl_error *error) {
    const struct dl_scores *scores = inquiry->scores;
    struct group *groups = dl_arena_array(arena, grouping->count, sizeof *groups);
    uint16_t *group_at = dl_arena_array(arena, scores->count, sizeof *group_at);
    uint32_t *places = dl_arena_array(arena, scores->count, sizeof *places);
    _Static_assert(DL_MAX_CATEGORIES < UINT16_MAX, "a group's number must fit");
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    for (size_t i = 0; i < scores->count; i++) {
        double value = grouping->column->values[scores->rows[i].row];
        group_at[i] = (uint16_t)group_of(grouping, value);
        struct group *group = &groups[group_at[i]];
        group->low = group->count == 0 || value < group->low ? value : group->low;
        group->high = group->count == 0 || value > group->high ? value : group->high;
        group->count++;
    }
    for (size_t g = 0, first = 0; g < grouping->count; g++) {
        groups[g].first = first;
        first += groups[g].count;
        groups[g].count = 0;
    }
    for (uint32_t i = 0; i < scores->count; i++) {
        struct group *group = &groups[group_at[i]];
        places[group->first + group->count++] = i;
    }
    for (const struct group *group = groups; group < groups + grouping->count; group++) {
        if (group->count > 0) {
            write_name(sheet, grouping->column, group);
            write_effect(sheet, inquiry, (struct dl_members){places + group->first, group->count});
        }
    }
    return DL_OK;
}

static enum dl_status fill(struct dl_sheet *sheet, struct dl_arena *arena,
                           const struct dl_inquiry *inquiry, struct dl_error *error) {
    if (!inquiry->request.by) {
        return DL_FAIL(error, DL_INVALID, "missing_parameter",
                       "Name the column to group by, as in ?by=age.");
    }
    struct dl_names names = {{dl_arena_text(arena, dl_text_trim(dl_text_of(inquiry->request.by)))},
                             1};
    struct dl_table table = {0};
    enum dl_status status = arena->failed
                                ? dl_fail_memory(error)
                                : dl_columns_load(&table, &sheet->warnings, &names, inquiry, error);
    struct grouping grouping = {.column = table.columns};
    status = status ? status : choose_groups(&grouping, arena, inquiry, error);
    status = status ? status : write_groups(sheet, arena, &grouping, inquiry, error);
    dl_table_release(&table);
    return status;
}

const struct dl_report dl_report_subgroups = {
    (const char *const[]){"group", "low", "high", "rows", "rows_treated", DL_ESTIMATE_COLUMNS,
                          "mean_untreated", "mean_treated", "note", NULL},
    true, fill};
