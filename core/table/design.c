#include "core/table/design.h"

#include <math.h>
#include <stdlib.h>

/* Below the first, an arm's variance cannot be estimated. Below the second, only roughly. */
enum { FEWEST_CLUSTERS_IN_ARM = 8, SAFE_CLUSTERS = 30 };
/* Of the mean weight. It keeps a float's products from vanishing. */
static const double LEAST_WEIGHT = 1e-9;

static enum dl_status check_weights(struct dl_column *column, size_t rows, struct dl_error *error) {
    if (column->type != DL_TYPE_NUMBER) {
        dl_error_set(error, DL_INVALID, "invalid_weights",
                     "The weights in \"%s\" must be numbers, but that column's type is %s.",
                     column->name, dl_type_names[column->type]);
        return dl_error_at_key(error, "weights");
    }
    for (size_t row = 0; row < rows; row++) {
        if (column->values[row] < 0) {
            dl_error_set(error, DL_INVALID, "invalid_weights",
                         "Row %zu has the weight %g in \"%s\". A weight cannot be negative.",
                         row + 1, column->values[row], column->name);
            return dl_error_at_key(error, "weights");
        }
        column->values[row] = column->values[row] > 0 ? column->values[row] : NAN;
    }
    return DL_OK;
}

static int compare_names(const void *left, const void *right, void *payload) {
    const struct dl_column *column = payload;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    if (column->type == DL_TYPE_TEXT) {
        return strcmp(dl_column_text(column, a), dl_column_text(column, b));
    }
    return (column->values[a] > column->values[b]) - (column->values[a] < column->values[b]);
}

static enum dl_status rank_clusters(struct dl_column *column, size_t rows, struct dl_error *error) {
    uint32_t *order = reallocarray(NULL, rows, sizeof *order);
    if (!order) {
        return dl_fail_memory(error);
    }
    size_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        if (!isnan(column->values[row])) {
            order[count++] = row;
        }
    }
    qsort_r(order, count, sizeof *order, compare_names, column);
    for (size_t i = 0, rank = 0; i < count; i++) {
        bool is_last = i + 1 == count || compare_names(&order[i], &order[i + 1], column) != 0;
        column->values[order[i]] = (double)rank;
        rank += is_last;
    }
    column->type = DL_TYPE_NUMBER;
    free(order);
    return DL_OK;
}

enum dl_status dl_design_prepare(struct dl_cast *cast, struct dl_error *error) {
    bool failed = (cast->weights && check_weights(cast->weights, cast->all.rows, error)) ||
                  (cast->cluster && rank_clusters(cast->cluster, cast->all.rows, error));
    return failed ? error->status : DL_OK;
}

static enum dl_status apply_weights(struct dl_study *study, const struct dl_column *column,
                                    struct dl_error *error) {
    float *weight = dl_arena_array(&study->arena, study->rows, sizeof *weight);
    if (!weight) {
        return dl_fail_memory(error);
    }
    double rows = (double)study->rows;
    double mean = 0;
    for (size_t row = 0; row < study->rows; row++) {
        mean += column->values[row] / rows;
    }
    double sums[2] = {0, 0};
    double squares[2] = {0, 0};
    for (size_t row = 0; row < study->rows; row++) {
        weight[row] = (float)fmax(column->values[row] / mean, LEAST_WEIGHT);
        sums[study->arm[row]] += weight[row];
        squares[study->arm[row]] += (double)weight[row] * weight[row];
    }
    study->weight = weight;
    study->excess_variance = fmax((squares[0] + squares[1]) / rows - 1, 0);
    for (size_t arm = 0; arm < 2; arm++) {
        double effective = sums[arm] * sums[arm] / squares[arm];
        if (!(effective >= DL_MIN_ARM_ROWS / 2.0)) {
            dl_error_set(error, DL_INVALID, "invalid_weights",
                         "A few weights in \"%s\" are so large that the %s rows count as only "
                         "%.1f. Trim the largest weights.",
                         column->name, arm ? "treated" : "untreated", effective);
            return dl_error_at_key(error, "weights");
        }
    }
    return DL_OK;
}

static enum dl_status judge_clusters(struct dl_study *study, const char *name, size_t count,
                                     const size_t in_arm[2], struct dl_error *error) {
    if (dl_min(in_arm[0], in_arm[1]) < FEWEST_CLUSTERS_IN_ARM) {
        dl_error_set(error, DL_INVALID, "too_few_clusters",
                     "Of the clusters in \"%s\", %zu have treated rows and %zu untreated ones. At "
                     "least %d of each are needed. If these are a few fixed groups, make the "
                     "column a confounder instead.",
                     name, in_arm[1], in_arm[0], FEWEST_CLUSTERS_IN_ARM);
        return dl_error_at_key(error, "cluster");
    }
    if (count < SAFE_CLUSTERS) {
        dl_warn(&study->warnings, "few_clusters",
                "\"%s\" has only %zu clusters. With fewer than %d, the intervals are rough.", name,
                count, SAFE_CLUSTERS);
    }
    return DL_OK;
}

static enum dl_status apply_clusters(struct dl_study *study, const struct dl_column *column,
                                     struct dl_error *error) {
    struct seen {
        uint32_t number;
        bool in_arm[2];
    } *by_rank = calloc(study->file_rows, sizeof *by_rank);
    uint32_t *cluster = dl_arena_array(&study->arena, study->rows, sizeof *cluster);
    if (!by_rank || !cluster) {
        free(by_rank);
        return dl_fail_memory(error);
    }
    uint32_t count = 0;
    size_t in_arm[2] = {0, 0};
    for (size_t row = 0; row < study->rows; row++) {
        struct seen *seen = &by_rank[(size_t)column->values[row]];
        seen->number = seen->in_arm[0] || seen->in_arm[1] ? seen->number : count++;
        in_arm[study->arm[row]] += !seen->in_arm[study->arm[row]];
        seen->in_arm[study->arm[row]] = true;
        cluster[row] = seen->number;
    }
    free(by_rank);
    study->cluster = cluster;
    return judge_clusters(study, column->name, count, in_arm, error);
}

enum dl_status dl_design_apply(struct dl_study *study, const struct dl_cast *cast,
                               struct dl_error *error) {
    bool failed = (cast->weights && apply_weights(study, cast->weights, error)) ||
                  (cast->cluster && apply_clusters(study, cast->cluster, error));
    return failed ? error->status : DL_OK;
}
