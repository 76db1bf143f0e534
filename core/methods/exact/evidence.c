#include "core/methods/exact/evidence.h"

#include "core/learn/glm/select.h"
#include "core/math/linear.h"
#include "core/math/statistics.h"

#include <math.h>

/* Step 1's uncertainty stays in the interval, so this cap also keeps the interval from shrinking
 * below the error of our approximations. */
enum { MOST_FIT_ROWS = 50000 };
/* The outcome depends on the M-bias columns themselves, so their bins must be fine. With many
 * columns, each needs less detail. */
static const size_t BINS[EXACT_BLOCKS][2] = {{14, 8}, {24, 12}};
enum { MANY_COLUMNS = 9 };
/* In standard errors: a confounder this correlated with a proxy may shift Z. */
static const double TILT_EVIDENCE = 3.5;
/* In standard deviations, between a quantile and the normal one. */
static const double FAR_FROM_NORMAL = 0.7;

static void score_in_order(struct exact_column *column, const size_t *order, size_t bins) {
    double below = 0;
    double density_below = 0;
    for (size_t rank = 0; rank < bins; rank++) {
        size_t bin = order[rank];
        below += column->shares[bin];
        double edge = dl_normal_quantile(fmin(below, 1 - 1e-12));
        double density = exp(-edge * edge / 2) / sqrt(2 * M_PI);
        column->normal_edges[rank] = edge;
        column->scores[bin] = (float)((density_below - density) / column->shares[bin]);
        density_below = density;
    }
}

static void describe_column(struct exact_column *column, const struct exact_binning *binning,
                            const uint8_t *bins, const float *values, size_t rows) {
    double counts[EXACT_MOST_BINS + 1] = {0};
    double sums[EXACT_MOST_BINS + 1] = {0};
    float firsts[EXACT_MOST_BINS + 1] = {0};
    bool varies[EXACT_MOST_BINS + 1] = {false};
    for (size_t row = 0; row < rows; row++) {
        firsts[bins[row]] = counts[bins[row]] == 0 ? values[row] : firsts[bins[row]];
        varies[bins[row]] |= values[row] != firsts[bins[row]];
        counts[bins[row]]++;
        sums[bins[row]] += values[row];
    }
    size_t order[EXACT_MOST_BINS] = {0};
    double present = (double)rows - counts[binning->bins] + 0.1 * (double)binning->bins;
    for (size_t bin = 0; bin < binning->bins; bin++) {
        column->shares[bin] = (counts[bin] + 0.1) / present;
        column->means[bin] = (float)(sums[bin] / fmax(counts[bin], 1));
        order[bin] = bin;
        column->needs_flexing |= !varies[bin];
    }
    score_in_order(column, order, binning->bins);
    for (size_t edge = 0; !exact_is_nominal(binning) && edge + 1 < binning->bins; edge++) {
        column->needs_flexing |=
            fabs(binning->cuts[edge] - column->normal_edges[edge]) > FAR_FROM_NORMAL;
    }
}

static void write_scores(float *scores, const struct exact_column *column, const uint8_t *bins,
                         size_t rows) {
    for (size_t row = 0; row < rows; row++) {
        scores[row] = column->scores[bins[row]];
    }
}

/* Categories have no order of their own, so they take that of the other column, or the treatment,
 * that tells them apart best. */
static void order_categories(struct exact_evidence *evidence, size_t b, size_t j) {
    const struct exact_block *block = &evidence->outline.blocks[b];
    size_t bins = block->binnings[j].bins;
    size_t order[EXACT_MOST_BINS] = {0};
    double best = -1;
    for (size_t k = 0; k < block->column_count; k++) {
        const float *guide = k == j ? evidence->rows.arm : evidence->columns[b][k].row_scores;
        double means[EXACT_MOST_BINS + 1] = {0};
        for (size_t row = 0; row < evidence->fit_rows; row++) {
            means[evidence->rows.bins[b][j][row]] +=
                guide[row] - (k == j ? evidence->treated_share : 0);
        }
        double spread = 0;
        for (size_t bin = 0; bin < bins; bin++) {
            spread += means[bin] * means[bin] / evidence->columns[b][j].shares[bin];
            means[bin] /= evidence->columns[b][j].shares[bin];
        }
        if (spread > best) {
            best = spread;
            dl_top_scores(order, bins, means, bins, -INFINITY);
        }
    }
    score_in_order(&evidence->columns[b][j], order, bins);
}

static void find_components(struct exact_column *columns, size_t count, size_t rows) {
    double matrix[EXACT_MOST_COLUMNS * EXACT_MOST_COLUMNS] = {0};
    double values[EXACT_MOST_COLUMNS];
    for (size_t j = 0; j < count; j++) {
        matrix[j * count + j] = 1;
        for (size_t k = 0; k < j; k++) {
            matrix[j * count + k] =
                dl_correlation(columns[j].row_scores, columns[k].row_scores, rows);
        }
    }
    if (count == 0 || !dl_eigen(values, matrix, count)) {
        return;
    }
    double noise = count > 1 ? fmax(0.9 * values[0], 0.15) : 0.5;
    for (size_t axis = 0; axis < dl_min(count, 2); axis++) {
        size_t rank = count - 1 - axis;
        double size = sqrt(fmax(values[rank] - noise, 0.1));
        for (size_t j = 0; j < count; j++) {
            columns[j].loadings[axis] = size * matrix[rank * count + j];
        }
    }
}

static enum dl_status describe_block(struct exact_evidence *evidence, struct dl_arena *arena,
                                     const struct dl_frame *frame, size_t b,
                                     struct dl_error *error) {
    const struct exact_block *block = &evidence->outline.blocks[b];
    size_t rows = evidence->fit_rows;
    float *scores = dl_arena_array(arena, block->column_count * rows, sizeof *scores);
    if (!scores) {
        return dl_fail_memory(error);
    }
    for (size_t j = 0; j < block->column_count; j++) {
        struct exact_column *column = &evidence->columns[b][j];
        const struct exact_binning *binning = &block->binnings[j];
        describe_column(column, binning, evidence->rows.bins[b][j],
                        frame->columns[binning->field->offset], rows);
        write_scores(scores + j * rows, column, evidence->rows.bins[b][j], rows);
        column->row_scores = scores + j * rows;
    }
    for (size_t j = 0; j < block->column_count; j++) {
        if (exact_is_nominal(&block->binnings[j])) {
            order_categories(evidence, b, j);
            write_scores(scores + j * rows, &evidence->columns[b][j], evidence->rows.bins[b][j],
                         rows);
        }
    }
    find_components(evidence->columns[b], block->column_count, rows);
    return DL_OK;
}

static void choose_tilts(struct exact_evidence *evidence, const struct dl_frame *frame,
                         struct dl_span confounders) {
    double strengths[DL_MOST_INPUTS] = {0};
    for (size_t c = 0; c < confounders.count; c++) {
        for (size_t j = 0; j < evidence->outline.blocks[EXACT_Q].column_count; j++) {
            double link =
                dl_correlation(frame->columns[confounders.first + c],
                               evidence->columns[EXACT_Q][j].row_scores, evidence->fit_rows);
            strengths[c] = fmax(strengths[c], fabs(link) * sqrt((double)evidence->fit_rows));
        }
    }
    size_t top[EXACT_MOST_TILTS];
    struct exact_grid *outline = &evidence->outline;
    outline->tilt_count =
        dl_top_scores(top, EXACT_MOST_TILTS, strengths, confounders.count, TILT_EVIDENCE);
    for (size_t t = 0; t < outline->tilt_count; t++) {
        outline->tilt_features[t] = (int32_t)(confounders.first + top[t]);
        evidence->rows.tilts[t] = frame->columns[confounders.first + top[t]];
    }
}

/* The confounders enter the treatment's model as one standardised index: their own log-odds for it,
 * with whatever curves that takes. */
static enum dl_status fit_index(struct exact_evidence *evidence, struct dl_arena *arena,
                                const struct dl_sample *treatment, struct dl_span confounders,
                                struct dl_error *error) {
    size_t rows = treatment->frame.rows;
    float *index = dl_arena_array(arena, rows, sizeof *index);
    struct dl_sample sample = dl_sample_capped(*treatment, evidence->fit_rows);
    struct dl_glm glm = dl_glm_start(arena, &sample, confounders.count + DL_MOST_SELECTED);
    evidence->rows.index = index;
    if (confounders.count == 0) {
        return index ? DL_OK : dl_fail_memory(error);
    }
    for (size_t c = 0; c < confounders.count; c++) {
        struct dl_term term = dl_term_of((int32_t)(confounders.first + c), false);
        term.shrinkage = DL_TUNED_MAIN;
        dl_glm_add(&glm, term);
    }
    if (dl_glm_grow(NULL, arena, &glm, &sample, error) != DL_OK) {
        return error->status;
    }
    glm.is_logistic = false;
    dl_glm_predict(index, &glm, &treatment->frame, DL_AS_OBSERVED);
    struct dl_moments moments = {0};
    for (size_t row = 0; row < evidence->fit_rows; row++) {
        dl_moments_add(&moments, index[row]);
    }
    double deviation = fmax(sqrt(dl_moments_variance(&moments)), 0.01);
    for (size_t row = 0; row < rows; row++) {
        index[row] = (float)((index[row] - moments.mean) / deviation);
    }
    return DL_OK;
}

enum dl_status exact_evidence_create(struct exact_evidence *evidence, struct dl_arena *arena,
                                     const struct dl_study *study, const struct dl_inputs *inputs,
                                     struct dl_error *error) {
    const struct dl_schema *schema = &study->schema;
    const struct dl_sample *treatment = &inputs->samples[DL_TREATMENT];
    evidence->fit_rows = dl_min(study->rows, MOST_FIT_ROWS);
    evidence->treated_share = (double)study->treated_rows / (double)study->rows;
    evidence->stop = treatment->stop;
    evidence->cores = treatment->cores;
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        struct exact_block *block = &evidence->outline.blocks[b];
        block->column_count = schema->fields_of[b].count;
        for (size_t j = 0; j < block->column_count; j++) {
            block->binnings[j] =
                exact_binning_fit(arena, &schema->fields[schema->fields_of[b].first + j], study,
                                  evidence->fit_rows, BINS[b][block->column_count >= MANY_COLUMNS]);
        }
    }
    float *weight =
        study->weight ? dl_arena_array(arena, evidence->fit_rows, sizeof *weight) : NULL;
    if (!arena->failed) {
        evidence->rows =
            exact_rows_of(arena, &evidence->outline, study->features, schema->feature_count,
                          treatment->frame.columns, study->rows, evidence->cores);
    }
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    evidence->rows.arm = treatment->target;
    evidence->rows.weight = weight;
    evidence->cluster = study->cluster;
    /* They sum to the effective number of rows, so that a likelihood claims no more than is known.
     */
    for (size_t row = 0; weight && row < evidence->fit_rows; row++) {
        weight[row] = (float)(study->weight[row] / (1 + study->excess_variance));
    }
    if (describe_block(evidence, arena, &treatment->frame, EXACT_Q, error) ||
        describe_block(evidence, arena, &treatment->frame, EXACT_M, error)) {
        return error->status;
    }
    choose_tilts(evidence, &treatment->frame, schema->features_of[DL_ROLE_CONFOUNDER]);
    return fit_index(evidence, arena, treatment, schema->features_of[DL_ROLE_CONFOUNDER], error);
}
