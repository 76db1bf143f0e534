/* The columns of the dataset that a report goes by. Any thread may call. */
#ifndef DL_REPORT_COLUMNS_H
#define DL_REPORT_COLUMNS_H

#include "core/report/report.h"

enum { DL_USUAL_COLUMNS = 20, DL_MOST_NAMED_COLUMNS = 50, DL_MOST_PROJECTED_TERMS = 100 };

/* All borrowed. */
struct dl_names {
    const char *names[DL_MOST_NAMED_COLUMNS];
    size_t count;
};

/* Those in the request's `columns`, where a name may itself have commas. Without that, the model's
 * covariates: the DL_USUAL_COLUMNS that matter most, in the schema's order. */
enum dl_status dl_names_requested(struct dl_names *names, struct dl_arena *arena,
                                  const struct dl_inquiry *inquiry, struct dl_error *error);

/* Fills a zeroed table with every row of the file, which a score's `row` indexes. Warns of a column
 * that the model did not adjust for. The caller releases the table either way. */
enum dl_status dl_columns_load(struct dl_table *table, struct dl_warnings *warnings,
                               const struct dl_names *names, const struct dl_inquiry *inquiry,
                               struct dl_error *error);

struct dl_value_text {
    char text[DL_LABEL_SIZE];
};

/* A value as its column would show it. */
struct dl_value_text dl_value_text_of(enum dl_type type, const struct dl_levels *levels,
                                      double value);

/* Sorts the values that the column has in the scores' rows, or in an even sample of `most` of
 * those, into sorted[most]. Returns how many there are. */
size_t dl_sorted_values(double *sorted, size_t most, const struct dl_column *column,
                        const struct dl_scores *scores);

/* How many of the rising cuts[count] are below `value`. */
size_t dl_cuts_below(const double *cuts, size_t count, double value);

#endif
