#include "core/methods/exact/checks.h"

#include "core/learn/folds.h"
#include "core/learn/learners/boosting.h"
#include "core/math/statistics.h"
#include "core/methods/exact/shapes.h"

#include <math.h>

/* Roughly, the chance that any test fires on data that follow the model. */
static const double FALSE_ALARMS = 0.0005;

static const double LENIENCE = 3;

enum { MOST_TREE_ROWS = 10000 };
static const double TREE_RATE = 0.3;
static const double TREE_EVIDENCE = 3; /* in standard errors */
/* The share of the residuals' variance that trees must explain to count, by enum dl_target. */
static const double TREE_GAINS[DL_TARGET_COUNT] = {0.05, 0.02};

double exact_check_bar(const struct exact_case *fitted) {
    const struct dl_schema *schema = &fitted->study->schema;
    double columns = (double)(schema->fields_of[EXACT_Q].count + schema->fields_of[EXACT_M].count);
    double tests =
        columns * (columns / 2 + 2 + (double)schema->features_of[DL_ROLE_CONFOUNDER].count);
    return 2 * log(tests / FALSE_ALARMS) - 3.5;
}

static const char *name_of_feature(const struct dl_schema *schema, size_t feature) {
    return dl_schema_field_of(schema, feature)->name;
}

static const char *name_of(const struct exact_case *fitted, size_t b, size_t j) {
    return fitted->grid->blocks[b].binnings[j].field->name;
}

/* The chi-squared statistic that two columns are uncorrelated, on the first rows. */
static double test_link(double *scratch, const float *a, const float *b,
                        const struct dl_study *study, size_t rows) {
    struct dl_sample sample = {.frame.rows = rows, .target = a, .weight = study->weight};
    double mean_a = dl_sample_mean(&sample);
    sample.target = b;
    double mean_b = dl_sample_mean(&sample);
    double sum = 0;
    for (size_t row = 0; row < rows; row++) {
        scratch[row] = dl_study_weight(study, row) * (a[row] - mean_a) * (b[row] - mean_b);
        sum += scratch[row];
    }
    return sum * sum / (dl_spread_of(scratch, study->cluster, rows).squares + 1e-9);
}

/* Marginal independence: of the proxies from the M-bias columns, and of those from the confounders.
 */
static void check_blocks(struct exact_misfit *misfit, const struct exact_case *fitted,
                         double *scratch) {
    const struct exact_evidence *evidence = fitted->evidence;
    const struct dl_schema *schema = &fitted->study->schema;
    struct dl_span confounders = schema->features_of[DL_ROLE_CONFOUNDER];
    size_t rows = fitted->sensitivity->rows;
    double bar = exact_check_bar(fitted);
    size_t proxies = fitted->grid->blocks[EXACT_Q].column_count;
    for (size_t j = 0; j < fitted->grid->blocks[EXACT_M].column_count; j++) {
        for (size_t k = 0; k < proxies + confounders.count; k++) {
            size_t feature = confounders.first + k - dl_min(k, proxies);
            double statistic = test_link(scratch, evidence->columns[EXACT_M][j].row_scores,
                                         k < proxies ? evidence->columns[EXACT_Q][k].row_scores
                                                     : fitted->inference->frame.columns[feature],
                                         fitted->study, rows);
            exact_misfit_note(
                misfit, statistic / bar, name_of(fitted, EXACT_M, j),
                "should be unrelated to the proxies and confounders, but is correlated with",
                k < proxies ? name_of(fitted, EXACT_Q, k) : name_of_feature(schema, feature));
        }
    }
}

/* For one column, each row's posterior mean of its residual times that of each partner: the earlier
 * columns, then the treatment, then the tilts. */
struct pairing {
    const struct exact_case *fitted;
    size_t b;
    float expected[EXACT_MOST_COLUMNS][EXACT_MOST_CELLS]; /* each column's score, by cell */
    double *moments;                                      /* [partners][rows] */
};

static void expect_scores(struct pairing *pairing) {
    const struct exact_block *block = &pairing->fitted->grid->blocks[pairing->b];
    for (size_t j = 0; j < block->column_count; j++) {
        const float *scores = pairing->fitted->evidence->columns[pairing->b][j].scores;
        exact_expect_by_cell(pairing->expected[j], block, j, scores);
    }
}

static void pair_row(const struct pairing *pairing, const struct exact_posterior *posterior,
                     size_t j, size_t i) {
    const struct exact_case *fitted = pairing->fitted;
    size_t b = pairing->b;
    const struct exact_block *block = &fitted->grid->blocks[b];
    const struct exact_rows *rows = &fitted->evidence->rows;
    size_t row = posterior->first + i;
    size_t stride = fitted->sensitivity->rows;
    bool is_present = rows->bins[b][j][row] < block->binnings[j].bins;
    float score = fitted->evidence->columns[b][j].row_scores[row];
    float weighted[EXACT_MOST_CELLS];
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t cell = 0; cell < block->cells; cell++) {
        weighted[cell] = (float)is_present * posterior->cells[b][i * block->cells + cell] *
                         (score - pairing->expected[j][cell]);
        total += weighted[cell];
    }
    for (size_t k = 0; k < j; k++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t cell = 0; cell < block->cells; cell++) {
            sum += weighted[cell] * pairing->expected[k][cell];
        }
        bool has_partner = rows->bins[b][k][row] < block->binnings[k].bins;
        pairing->moments[k * stride + row] =
            has_partner ? total * fitted->evidence->columns[b][k].row_scores[row] - sum : 0;
    }
    float with_arm = 0;
    for (size_t face = 0; face < block->faces; face++) {
        float sum = 0;
        for (size_t cell = face; cell < block->cells; cell += block->lanes) {
            sum += weighted[cell];
        }
        with_arm += sum * posterior->surprises[b][face * EXACT_BATCH + i];
    }
    pairing->moments[j * stride + row] = with_arm;
    for (size_t t = 0; b == EXACT_Q && t < fitted->grid->tilt_count; t++) {
        pairing->moments[(j + 1 + t) * stride + row] = total * rows->tilts[t][row];
    }
}

static void check_column(struct exact_misfit *misfit, const struct pairing *pairing,
                         struct exact_posterior *posterior, size_t j) {
    const struct exact_case *fitted = pairing->fitted;
    size_t b = pairing->b;
    size_t rows = fitted->sensitivity->rows;
    for (size_t first = 0; first < rows; first += EXACT_BATCH) {
        exact_infer(posterior, fitted->grid, &fitted->evidence->rows, first, rows);
        for (size_t i = 0; i < posterior->n; i++) {
            pair_row(pairing, posterior, j, i);
        }
    }
    /* Only classes are trusted to reveal F. Otherwise the estimate hardly rests on this block, so
     * what else its columns share does no harm, and only a gross misfit of the treatment counts. */
    bool is_lenient = b == EXACT_M && !exact_is_classes(&fitted->latents->forms[b]);
    double bar = exact_check_bar(fitted) * (is_lenient ? LENIENCE : 1);
    for (size_t k = is_lenient ? j : 0; k < j + 1 + (b == EXACT_Q ? fitted->grid->tilt_count : 0);
         k++) {
        double excess = exact_moment_test(fitted->sensitivity, pairing->moments + k * rows) / bar;
        if (k == j) {
            exact_misfit_note(misfit, excess, name_of(fitted, b, j),
                              "bears directly on the treatment", NULL);
            continue;
        }
        const char *other = k < j ? name_of(fitted, b, k)
                                  : name_of_feature(&fitted->study->schema,
                                                    (size_t)fitted->grid->tilt_features[k - j - 1]);
        exact_misfit_note(misfit, excess, name_of(fitted, b, j),
                          "has more than a hidden cause in common with", other);
    }
}

enum dl_status exact_check_independence(struct exact_misfit *misfit,
                                        const struct exact_case *fitted, struct dl_error *error) {
    size_t rows = fitted->sensitivity->rows;
    struct dl_arena arena = {0};
    struct exact_posterior posterior = exact_posterior_create(&arena, fitted->grid, rows);
    enum dl_status status = DL_OK;
    for (size_t b = 0; b < EXACT_BLOCKS && status == DL_OK; b++) {
        size_t columns = fitted->grid->blocks[b].column_count;
        struct pairing pairing = {.fitted = fitted, .b = b};
        pairing.moments =
            dl_arena_array(&arena, (columns + EXACT_MOST_TILTS) * rows, sizeof(double));
        status = arena.failed ? dl_fail_memory(error) : DL_OK;
        expect_scores(&pairing);
        /* A pinned model is the far end of what is possible, not a fit. */
        for (size_t j = 0; j < columns && !fitted->latents->forms[b].is_pinned && status == DL_OK;
             j++) {
            check_column(misfit, &pairing, &posterior, j);
            status = dl_check_stop(fitted->evidence->stop, error);
        }
    }
    double *scratch = dl_arena_array(&arena, rows, sizeof *scratch);
    if (scratch) {
        check_blocks(misfit, fitted, scratch);
    } else {
        status = dl_fail_memory(error);
    }
    dl_arena_release(&arena);
    return status;
}

enum dl_status exact_check_exclusions(struct exact_misfit *misfit, struct exact_effect *effect,
                                      const struct exact_case *fitted,
                                      const struct exact_outcome *outcome, struct dl_error *error) {
    const struct exact_evidence *evidence = fitted->evidence;
    size_t rows = fitted->study->rows;
    size_t proxies =
        outcome->adjustments & EXACT_FOR_Z ? fitted->grid->blocks[EXACT_Q].column_count : 0;
    struct dl_arena arena = {0};
    struct exact_suspects suspects = {0};
    for (size_t j = 0; j < proxies; j++) {
        float *scores = dl_arena_array(&arena, rows, sizeof *scores);
        /* Rows past those of the other tests get 0, or a huge table would fail on trifles. */
        for (size_t row = 0; scores && row < evidence->fit_rows; row++) {
            scores[row] = evidence->columns[EXACT_Q][j].row_scores[row];
        }
        suspects.columns[suspects.count++] = scores;
    }
    if (outcome->adjustments & EXACT_FOR_F && exact_is_classes(&fitted->latents->forms[EXACT_M])) {
        float *means = dl_arena_array(&arena, rows, sizeof *means);
        suspects.columns[suspects.count++] =
            means ? memcpy(means, fitted->inference->moments.values[EXACT_L][0],
                           evidence->fit_rows * sizeof *means)
                  : NULL;
    }
    enum dl_status status = arena.failed ? dl_fail_memory(error)
                                         : exact_effect_of(effect, outcome, fitted->sensitivity,
                                                           &suspects, fitted->study, error);
    dl_arena_release(&arena);
    double bar = exact_check_bar(fitted);
    for (size_t j = 0; status == DL_OK && j < proxies; j++) {
        exact_misfit_note(misfit, effect->statistics[j] / bar, name_of(fitted, EXACT_Q, j),
                          "bears directly on the outcome, as a confounder does", NULL);
    }
    for (size_t j = 0; status == DL_OK && suspects.count > proxies &&
                       j < fitted->grid->blocks[EXACT_M].column_count;
         j++) {
        exact_misfit_note(
            misfit, effect->statistics[proxies] / bar, name_of(fitted, EXACT_M, j),
            "has a hidden cause that drives both the treatment and the outcome, as a proxy does",
            NULL);
    }
    return status;
}

/* The input whose splits move the predictions most. */
static size_t most_split_on(struct dl_forest forest, size_t width) {
    double moved[DL_MOST_INPUTS + 1] = {0};
    for (const struct dl_tree *tree = forest.trees; tree < forest.trees + forest.count; tree++) {
        float means[2 * DL_TREE_SPLITS + 1];
        memcpy(means + DL_TREE_SPLITS, tree->leaves, sizeof tree->leaves);
        for (size_t at = DL_TREE_SPLITS; at-- > 0;) {
            means[at] = (means[2 * at + 1] + means[2 * at + 2]) / 2;
            moved[(size_t)tree->inputs[at]] +=
                pow(means[2 * at + 1] - means[at], 2) / (double)(at + 1);
        }
    }
    size_t most = 0;
    dl_top_scores(&most, 1, moved, width, 0);
    return most;
}

/* Puts about a third of the clusters last, and returns how many rows come before them. */
static size_t hold_out_clusters(struct dl_sample *sample, struct dl_arena *arena,
                                const struct dl_study *study) {
    size_t rows = sample->frame.rows;
    struct dl_folds folds = dl_folds_create(arena, 3, study->arm, study->cluster, rows);
    uint32_t *order = dl_arena_array(arena, rows, sizeof *order);
    if (arena->failed) {
        return 0;
    }
    size_t before = dl_folds_pick(order, &folds, 0, false);
    dl_folds_pick(order + before, &folds, 0, true);
    *sample = dl_sample_gather(arena, sample, order, rows);
    return before;
}

/* Trees learn the residuals of two thirds of the rows, and are judged on the rest. */
static enum dl_status boost_residuals(struct exact_misfit *misfit, struct dl_arena *arena,
                                      const struct exact_case *fitted, struct dl_sample sample,
                                      enum dl_target target, struct dl_error *error) {
    size_t rows = sample.frame.rows;
    size_t seen =
        fitted->study->cluster ? hold_out_clusters(&sample, arena, fitted->study) : 2 * rows / 3;
    struct dl_sample training = dl_sample_capped(sample, seen);
    struct dl_forest forest;
    float *found = dl_arena_array(arena, rows, sizeof *found);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    if (dl_boost(&forest, arena, &training, TREE_RATE, error) != DL_OK) {
        return error->status;
    }
    dl_forest_predict(found, forest, &sample.frame, DL_AS_OBSERVED);
    struct dl_moments gains = {0};
    struct dl_moments squares = {0};
    for (size_t row = training.frame.rows; row < rows; row++) {
        double weight = dl_sample_weight(&sample, row);
        dl_moments_add(&gains, weight * found[row] * (2 * sample.target[row] - found[row]));
        dl_moments_add(&squares, weight * sample.target[row] * sample.target[row]);
    }
    double excess =
        fmin(gains.mean / sqrt(dl_moments_variance(&gains) / gains.count) / TREE_EVIDENCE,
             gains.mean / squares.mean / TREE_GAINS[target]);
    exact_misfit_note(
        misfit, excess,
        name_of_feature(&fitted->study->schema, most_split_on(forest, sample.frame.width)),
        target == DL_OUTCOME ? "bears on the outcome in a way that the latent model misses"
                             : "bears on the treatment in a way that the latent model misses",
        NULL);
    return DL_OK;
}

enum dl_status exact_check_residuals(struct exact_misfit *misfit, const struct exact_case *fitted,
                                     const struct exact_outcome *outcome, enum dl_target target,
                                     struct dl_error *error) {
    if (target == DL_TREATMENT && fitted->latents->forms[EXACT_Q].is_pinned) {
        return DL_OK;
    }
    struct dl_arena arena = {0};
    struct dl_sample sample = dl_sample_capped(outcome->sample, MOST_TREE_ROWS);
    size_t rows = sample.frame.rows;
    float *residuals = dl_arena_array(&arena, rows, sizeof *residuals);
    if (!residuals) {
        return dl_fail_memory(error);
    }
    if (target == DL_OUTCOME) {
        dl_glm_residuals(residuals, &outcome->full, &sample);
    } else {
        memcpy(residuals, fitted->inference->surprise, rows * sizeof *residuals);
        sample.frame.arm = NULL;
        sample.weight = fitted->study->weight;
    }
    /* The plain features, since filled-in values carry a trace of the treatment. */
    sample.frame.columns = fitted->features->columns;
    sample.target = residuals;
    sample.is_binary = false;
    sample.frame.width = fitted->features->width;
    sample.frame.hidden_count = 0;
    enum dl_status status = boost_residuals(misfit, &arena, fitted, sample, target, error);
    dl_arena_release(&arena);
    return status;
}
