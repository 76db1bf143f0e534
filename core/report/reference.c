/* The reference regression of the scores on the covariates, which gives each row its interval (see
 * bands.h) and each column its importance. */
#include "core/learn/glm/select.h"
#include "core/math/linear.h"
#include "core/math/statistics.h"
#include "core/model/bands.h"
#include "core/report/kept.h"
#include "core/report/parts.h"

#include <math.h>

/* The cap on rows also keeps the intervals from shrinking below what splines can miss. */
enum { MOST_ROWS = 50000, MOST_INPUTS = 60, ROWS_PER_INPUT = 20, SCREENING_ROWS = 4000 };
enum { BLOCK_ROWS = 1024 };
static const double CLEAR_LEAD = 3; /* in standard errors */

struct reference {
    const struct dl_fit *fit;
    const struct dl_study *study;
    const struct dl_score **members; /* [rows], spread evenly over the scores */
    uint32_t *study_rows;            /* [rows] */
    float *served;                   /* [rows]: the method's own effects */
    int32_t features[MOST_INPUTS];
    struct dl_sample sample;
    struct dl_glm_summary summary;
    struct dl_bands bands;
};

static enum dl_status choose_rows(struct reference *reference, struct dl_arena *arena,
                                  struct dl_error *error) {
    const struct dl_scores *scores = &reference->fit->scores;
    size_t rows = dl_min(scores->count, MOST_ROWS);
    float *all = dl_arena_array(arena, scores->count, sizeof *all);
    float *target = dl_arena_array(arena, rows, sizeof *target);
    float *weight = dl_arena_array(arena, rows, sizeof *weight);
    uint32_t *cluster = dl_arena_array(arena, rows, sizeof *cluster);
    reference->members = dl_arena_array(arena, rows, sizeof(const struct dl_score *));
    reference->study_rows = dl_arena_array(arena, rows, sizeof *reference->study_rows);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    dl_score_values(all, scores);
    double total = 0;
    for (size_t i = 0; i < rows; i++) {
        size_t place = i * scores->count / rows;
        const struct dl_score *score = &scores->rows[place];
        double chance = dl_own_chance(score, &scores->terms);
        reference->members[i] = score;
        reference->study_rows[i] = score->row;
        target[i] = all[place];
        cluster[i] = score->cluster;
        /* About the inverse of a score's variance. */
        weight[i] = (float)(score->weight * chance * fmax(1 - chance, 1e-4));
        total += weight[i];
    }
    for (size_t i = 0; i < rows; i++) {
        weight[i] *= (float)((double)rows / total);
    }
    reference->sample.frame.rows = rows;
    reference->sample.target = target;
    reference->sample.weight = weight;
    reference->sample.cluster = reference->study->cluster ? cluster : NULL;
    return DL_OK;
}

static enum dl_status predict_served(struct reference *reference, struct dl_arena *arena,
                                     struct dl_error *error) {
    const struct dl_method *method = reference->fit->method;
    const struct dl_schema *schema = &reference->study->schema;
    size_t rows = reference->sample.frame.rows;
    float *features =
        dl_arena_array(arena, dl_min(rows, BLOCK_ROWS) * schema->feature_count, sizeof *features);
    reference->served = dl_arena_array(arena, rows, sizeof *reference->served);
    const void *predictor = NULL;
    enum dl_status status =
        arena->failed ? dl_fail_memory(error)
                      : method->open(&predictor, arena, schema, &reference->fit->tensors, error);
    for (size_t first = 0; status == DL_OK && first < rows; first += BLOCK_ROWS) {
        float outcomes[BLOCK_ROWS][2];
        size_t n = dl_min(BLOCK_ROWS, rows - first);
        dl_study_gather(features, reference->study, reference->study_rows + first, n);
        status = method->predict(outcomes[0], predictor, features, n, error);
        for (size_t i = 0; status == DL_OK && i < n; i++) {
            reference->served[first + i] = outcomes[i][1] - outcomes[i][0];
        }
    }
    return status;
}

static void gather_column(float *column, const struct reference *reference, size_t feature,
                          size_t rows) {
    size_t width = reference->study->schema.feature_count;
    for (size_t i = 0; i < rows; i++) {
        column[i] = reference->study->features[reference->study_rows[i] * width + feature];
    }
}

/* Every feature, or those that go most with the method's effects or with the scores. */
static enum dl_status choose_inputs(struct reference *reference, struct dl_arena *arena,
                                    struct dl_error *error) {
    struct dl_frame *frame = &reference->sample.frame;
    size_t width = reference->study->schema.feature_count;
    size_t most = dl_min(dl_min(MOST_INPUTS, frame->rows / ROWS_PER_INPUT), width);
    size_t seen = dl_min(frame->rows, SCREENING_ROWS);
    double *promise = dl_arena_array(arena, width, sizeof *promise);
    float *values = dl_arena_array(arena, dl_max(most, 1) * frame->rows, sizeof *values);
    frame->columns = dl_arena_array(arena, most, sizeof *frame->columns);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    for (size_t j = 0; most < width && j < width; j++) {
        gather_column(values, reference, j, seen);
        promise[j] = fabs(dl_correlation(values, reference->served, seen)) +
                     fabs(dl_correlation(values, reference->sample.target, seen));
    }
    size_t top[MOST_INPUTS];
    frame->width = dl_top_scores(top, most, promise, width, -1);
    for (size_t j = 0; j < frame->width; j++, values += frame->rows) {
        reference->features[j] = (int32_t)top[j];
        gather_column(values, reference, top[j], frame->rows);
        frame->columns[j] = values;
    }
    return DL_OK;
}

/* The middle of the sandwich, from the rows of one block. */
struct filling {
    double *matrix;   /* [count][count] */
    double *slopes;   /* [count][DL_GLM_BLOCK], and so are the next two */
    double *whitened; /* scratch */
    double *clusters; /* the sums of the clusters under way */
    size_t open;      /* the last of those */
};

static void flush_clusters(struct filling *filling, size_t count) {
    dl_gram_add(filling->matrix, filling->clusters, count, DL_GLM_BLOCK, DL_GLM_BLOCK);
    memset(filling->clusters, 0, count * DL_GLM_BLOCK * sizeof *filling->clusters);
    filling->open = 0;
}

/* A residual understates the error of a row that pulls the fit to itself, or that has no
 * counterpart. Such a row also gets the variance that its propensity leads one to expect. */
static void fill_block(struct filling *filling, const struct reference *reference, size_t first,
                       size_t n) {
    const struct dl_scores *scores = &reference->fit->scores;
    const struct dl_sample *sample = &reference->sample;
    size_t count = reference->bands.reference.count;
    double means[DL_GLM_BLOCK];
    dl_glm_evaluate(means, filling->slopes, &reference->bands.reference, &sample->frame,
                    DL_AS_OBSERVED, first, n);
    memcpy(filling->whitened, filling->slopes, count * DL_GLM_BLOCK * sizeof(double));
    dl_cholesky_whiten(filling->whitened, reference->summary.factor, count, n, DL_GLM_BLOCK);
    for (size_t i = 0, row = first; i < n; i++, row++) {
        const struct dl_score *score = reference->members[row];
        double leverage = 0;
        for (size_t at = i; at < count * DL_GLM_BLOCK; at += DL_GLM_BLOCK) {
            leverage += sample->weight[row] * filling->whitened[at] * filling->whitened[at];
        }
        if (row > 0 && score->cluster != reference->members[row - 1]->cluster &&
            ++filling->open == DL_GLM_BLOCK) {
            flush_clusters(filling, count);
        }
        double seen = (sample->target[row] - means[i]) / sqrt(fmax(1 - leverage, 0.01));
        double expected = sqrt(scores->terms.residual_variance *
                               (dl_scarcity(score, scores, 0) + dl_scarcity(score, scores, 1)) *
                               (dl_lacks_counterpart(score, &scores->terms) ? 1 : leverage));
        for (size_t at = 0; at < count * DL_GLM_BLOCK; at += DL_GLM_BLOCK) {
            double slope = sample->weight[row] * filling->slopes[at + i];
            filling->clusters[at + filling->open] += slope * seen;
            filling->slopes[at + i] = slope * expected;
        }
    }
    dl_gram_add(filling->matrix, filling->slopes, count, n, DL_GLM_BLOCK);
}

/* Copies the lower triangle to the upper one if `mirror`, and otherwise exchanges them. */
static void transpose(double *matrix, size_t size, bool mirror) {
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < i; j++) {
            double above = matrix[j * size + i];
            matrix[j * size + i] = matrix[i * size + j];
            matrix[i * size + j] = mirror ? matrix[i * size + j] : above;
        }
    }
}

/* Where the method's effects and the reference differ by more than the latter's noise, one of them
 * is wrong by that much. If held-out scores clearly blame the reference, the method's error is
 * taken from the jackknife instead: how far its effects move when a fold is left out. */
static void allow_for_misfit(struct dl_band_terms *terms, const struct reference *reference,
                             double *slopes) {
    const struct dl_sample *sample = &reference->sample;
    struct dl_moments disagreement = {0};
    struct dl_moments instability = {0};
    struct dl_moments lead = {0};
    double other_folds = 0;
    for (size_t first = 0; first < sample->frame.rows; first += DL_GLM_BLOCK) {
        double means[DL_GLM_BLOCK];
        double variances[DL_GLM_BLOCK];
        struct dl_span block = {first, dl_min(DL_GLM_BLOCK, sample->frame.rows - first)};
        dl_bands_evaluate(means, variances, slopes, &reference->bands, &sample->frame, block);
        for (size_t i = 0, row = first; i < block.count; i++, row++) {
            double weight = sample->weight[row];
            double served = reference->served[row];
            double forecast = reference->members[row]->forecast;
            double score = sample->target[row];
            dl_moments_add(&disagreement, weight * (pow(means[i] - served, 2) - variances[i]));
            dl_moments_add(&instability, weight * pow(forecast - served, 2));
            dl_moments_add(&lead, weight * (pow(score - means[i], 2) - pow(score - forecast, 2)));
            other_folds = fmax(other_folds, reference->members[row]->fold);
        }
    }
    double jackknife = other_folds * instability.mean;
    terms->holds_reference = jackknife > disagreement.mean ||
                             lead.mean < CLEAR_LEAD * sqrt(dl_moments_variance(&lead) / lead.count);
    terms->least_variance += terms->holds_reference != 0 ? fmax(disagreement.mean, 0) : jackknife;
}

static enum dl_status export_bands(struct dl_tensors *tensors, struct reference *reference,
                                   struct dl_arena *arena, struct dl_error *error) {
    size_t count = reference->bands.reference.count;
    size_t rows = reference->sample.frame.rows;
    struct filling filling = {dl_arena_array(arena, count * count, sizeof(double)),
                              dl_arena_array(arena, count * DL_GLM_BLOCK, sizeof(double)),
                              dl_arena_array(arena, count * DL_GLM_BLOCK, sizeof(double)),
                              dl_arena_array(arena, count * DL_GLM_BLOCK, sizeof(double)), 0};
    struct dl_band_terms *terms = dl_arena_array(arena, 1, sizeof *terms);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    for (size_t first = 0; first < rows; first += DL_GLM_BLOCK) {
        fill_block(&filling, reference, first, dl_min(DL_GLM_BLOCK, rows - first));
    }
    flush_clusters(&filling, count);
    for (size_t side = 0; side < 2; side++) {
        transpose(filling.matrix, count, side == 0);
        for (size_t t = 0; t < count; t++) {
            dl_cholesky_solve(filling.matrix + t * count, reference->summary.factor, count);
        }
    }
    reference->bands.covariance = filling.matrix;
    struct dl_estimate ate = reference->fit->ate;
    const double *doubt = reference->fit->scores.terms.doubt;
    *terms = (struct dl_band_terms){.least_variance = ate.noise * ate.noise,
                                    .critical = dl_student_critical(DL_LEVEL, ate.freedom),
                                    .doubt = {doubt[0], doubt[1]}};
    allow_for_misfit(terms, reference, filling.slopes);
    reference->bands.terms = terms;
    return dl_bands_export(tensors, &reference->bands, error);
}

static enum dl_status export_importance(struct dl_tensors *tensors,
                                        const struct reference *reference, struct dl_arena *arena,
                                        struct dl_error *error) {
    const struct dl_schema *schema = &reference->study->schema;
    struct dl_unique_part *parts = dl_arena_array(arena, schema->field_count, sizeof *parts);
    if (!parts) {
        return dl_fail_memory(error);
    }
    if (dl_unique_parts(parts, arena, &reference->bands.reference, &reference->summary,
                        reference->bands.covariance, reference->features, schema, error)) {
        return error->status;
    }
    for (size_t f = 0; f < schema->field_count; f++) {
        parts[f].explained /= (double)reference->sample.frame.rows;
        parts[f].by_chance /= (double)reference->sample.frame.rows;
    }
    return DL_PUT_STRUCTS(tensors, DL_IMPORTANCE_TENSOR, parts, schema->field_count, error);
}

enum dl_status dl_keep_reference(struct dl_tensors *tensors, struct dl_arena *arena,
                                 const struct dl_fit *fit, const struct dl_study *study,
                                 const struct dl_host *host, struct dl_error *error) {
    struct reference reference = {
        .fit = fit,
        .study = study,
        .sample = {.stop = host->stop, .excess_variance = study->excess_variance}};
    if (choose_rows(&reference, arena, error) || predict_served(&reference, arena, error) ||
        choose_inputs(&reference, arena, error)) {
        return error->status;
    }
    size_t width = reference.sample.frame.width;
    reference.bands = (struct dl_bands){
        .features = reference.features,
        .width = width,
        .reference = dl_glm_start(arena, &reference.sample, width + DL_MOST_SELECTED)};
    for (size_t j = 0; j < width; j++) {
        dl_glm_add(&reference.bands.reference, dl_term_of((int32_t)j, false));
    }
    bool failed = dl_glm_grow(&reference.summary, arena, &reference.bands.reference,
                              &reference.sample, error) ||
                  export_bands(tensors, &reference, arena, error) ||
                  export_importance(tensors, &reference, arena, error);
    return failed ? error->status : DL_OK;
}
