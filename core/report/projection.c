/* The best linear projection of the effect on some columns: a regression of the scores on them. */
#include "core/learn/glm/fit.h"
#include "core/math/linear.h"
#include "core/math/statistics.h"
#include "core/report/columns.h"
#include "core/table/limits.h"

#include <assert.h>
#include <math.h>

enum { MOST_TERMS = DL_MOST_PROJECTED_TERMS };
/* In rows: a term with less than this left, once the earlier ones have had their part, adds
 * nothing. */
static const double LEAST_INDEPENDENCE = 0.02;

/* A column's own values, or the mark of one of its levels, or of its missing values. */
struct term {
    const struct dl_column *column;
    enum { SLOPE, LEVEL, MISSING } kind;
    double level;
    double center; /* the input is (value - center) / scale */
    double scale;
    const char *note; /* why it has no estimate */
};

struct projection {
    const struct dl_scores *scores;
    struct term terms[MOST_TERMS];
    size_t count;
    struct dl_sample sample;
    struct dl_glm glm;
    struct dl_glm_summary summary;
    float *residuals;
    float *levers;
};

static double value_at(const struct projection *projection, const struct dl_column *column,
                       size_t i) {
    return column->values[projection->scores->rows[i].row];
}

static void add_term(struct projection *projection, struct term term) {
    projection->terms[dl_min(projection->count++, MOST_TERMS - 1)] = term;
}

/* Levels are set against the commonest one. A missing number stands at the mean. */
static void add_terms(struct projection *projection, const struct dl_column *column) {
    size_t counts[DL_MAX_CATEGORIES] = {0};
    size_t commonest = 0;
    struct dl_moments moments = {0};
    for (size_t i = 0; i < projection->scores->count; i++) {
        double value = value_at(projection, column, i);
        if (!isnan(value)) {
            dl_moments_add(&moments, value);
            counts[column->type == DL_TYPE_CATEGORY ? (size_t)value : 0]++;
        }
    }
    for (size_t level = 0; level < column->levels.count; level++) {
        commonest = counts[level] > counts[commonest] ? level : commonest;
    }
    for (size_t level = 0; column->type == DL_TYPE_CATEGORY && level < column->levels.count;
         level++) {
        if (level != commonest && counts[level] > 0) {
            add_term(projection, (struct term){column, LEVEL, (double)level, 0, 1, NULL});
        }
    }
    if (column->type != DL_TYPE_CATEGORY) {
        double deviation = sqrt(dl_moments_variance(&moments));
        add_term(projection, (struct term){column, SLOPE, 0, moments.mean,
                                           deviation > 0 ? deviation : 1, NULL});
    }
    if (moments.count < (double)projection->scores->count) {
        add_term(projection, (struct term){column, MISSING, 0, 0, 1, NULL});
    }
}

static float input_of(const struct term *term, double value) {
    if (term->kind == SLOPE) {
        return isnan(value) ? 0 : (float)((value - term->center) / term->scale);
    }
    bool is_marked = term->kind == LEVEL ? value == term->level : isnan(value);
    return is_marked ? 1.0F : 0.0F;
}

/* A term is learned from the rows on each side of its mean, so both sides need both arms. */
static const char *lack_of(const struct dl_scores *scores, const float *inputs) {
    double rows[2][2] = {{0}};
    double clusters[2][2] = {{0}};
    int64_t last[2][2] = {{-1, -1}, {-1, -1}};
    for (size_t i = 0; i < scores->count; i++) {
        const struct dl_score *score = &scores->rows[i];
        size_t side = inputs[i] > 0;
        rows[side][score->arm]++;
        clusters[side][score->arm] += last[side][score->arm] != score->cluster;
        last[side][score->arm] = score->cluster;
    }
    const char *lack = dl_lack_of_rows(rows[1], clusters[1]);
    return lack ? lack : dl_lack_of_rows(rows[0], clusters[0]);
}

static enum dl_status fill_sample(struct projection *projection, struct dl_arena *arena,
                                  struct dl_error *error) {
    const struct dl_scores *scores = projection->scores;
    size_t rows = scores->count;
    if (projection->count > MOST_TERMS || projection->count * rows > DL_MAX_FEATURE_CELLS) {
        return DL_FAIL(error, DL_INVALID, "too_many_columns",
                       "With one for each category, these columns make %zu terms, and the limit is "
                       "%zu. Name fewer in columns.",
                       projection->count, dl_min(MOST_TERMS, DL_MAX_FEATURE_CELLS / rows));
    }
    const float **columns = dl_arena_array(arena, projection->count, sizeof *columns);
    float *inputs = dl_arena_array(arena, projection->count * rows, sizeof *inputs);
    float *target = dl_arena_array(arena, rows, sizeof *target);
    float *weight = dl_arena_array(arena, rows, sizeof *weight);
    projection->residuals = dl_arena_array(arena, rows, sizeof(float));
    projection->levers = dl_arena_array(arena, rows, sizeof(float));
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    dl_score_values(target, scores);
    for (size_t i = 0; i < rows; i++) {
        weight[i] = scores->rows[i].weight;
    }
    for (size_t j = 0; j < projection->count; j++, inputs += rows) {
        struct term *term = &projection->terms[j];
        for (size_t i = 0; i < rows; i++) {
            inputs[i] = input_of(term, value_at(projection, term->column, i));
        }
        term->note = lack_of(scores, inputs);
        columns[j] = inputs;
    }
    projection->sample =
        (struct dl_sample){.frame = {.rows = rows, .width = projection->count, .columns = columns},
                           .target = target,
                           .weight = weight};
    return DL_OK;
}

/* Fits every term, and again without any that the earlier ones span. */
static enum dl_status fit(struct projection *projection, struct dl_arena *arena,
                          struct dl_error *error) {
    struct dl_glm *glm = &projection->glm;
    *glm = dl_glm_start(arena, &projection->sample, projection->count);
    for (size_t j = 0; j < projection->count; j++) {
        dl_glm_add(glm, dl_term_of((int32_t)j, false));
    }
    enum dl_status status =
        dl_glm_fit(&projection->summary, arena, glm, &projection->sample, error);
    if (status != DL_OK) {
        return status;
    }
    assert(projection->summary.factor);
    size_t count = glm->count;
    glm->count = 1;
    for (size_t t = 1; t < count; t++) {
        if (pow(projection->summary.factor[t * (count + 1)], 2) > LEAST_INDEPENDENCE) {
            glm->terms[glm->count++] = glm->terms[t];
        } else {
            projection->terms[t - 1].note = "collinear";
        }
    }
    return glm->count < count
               ? dl_glm_fit(&projection->summary, arena, glm, &projection->sample, error)
               : DL_OK;
}

/* Of the sum of the coefficients, each times its entry in direction[], which it overwrites. */
static struct dl_estimate combination(const struct projection *projection, double *direction) {
    const struct dl_glm *glm = &projection->glm;
    struct dl_term terms[MOST_TERMS + 1];
    struct dl_glm leverage = {.terms = terms, .count = glm->count};
    double value = 0;
    for (size_t t = 0; t < glm->count; t++) {
        value += direction[t] * glm->terms[t].coefficient;
    }
    dl_cholesky_solve(direction, projection->summary.factor, glm->count);
    for (size_t t = 0; t < glm->count; t++) {
        terms[t] = glm->terms[t];
        terms[t].coefficient = direction[t] * projection->scores->terms.total_weight;
    }
    dl_glm_predict(projection->levers, &leverage, &projection->sample.frame, DL_AS_OBSERVED);
    struct dl_estimate error =
        dl_levered_effect(projection->scores, projection->levers, projection->residuals, 0);
    /* Residuals are smaller than errors, by about twice the mean leverage. */
    double rows = (double)projection->scores->count;
    error = dl_estimate_with_noise(error, error.noise * rows / fmax(rows - (double)glm->count, 1));
    return dl_estimate_shifted(error, value - error.value);
}

static void write_terms(struct dl_sheet *sheet, const struct projection *projection,
                        const struct dl_inquiry *inquiry) {
    const struct dl_glm *glm = &projection->glm;
    double direction[MOST_TERMS + 1] = {1};
    for (size_t t = 1; t < glm->count; t++) {
        const struct term *term = &projection->terms[glm->terms[t].input];
        direction[t] = -term->center / term->scale;
    }
    dl_sheet_text(sheet, "(intercept)");
    dl_sheet_nulls(sheet, 1);
    dl_sheet_effect(sheet, inquiry, combination(projection, direction));
    dl_sheet_nulls(sheet, 1);
    for (size_t j = 0; j < projection->count; j++) {
        const struct term *term = &projection->terms[j];
        const char *missing = term->kind == MISSING ? "(missing)" : NULL;
        dl_sheet_text(sheet, term->column->name);
        dl_sheet_text(sheet, term->kind == LEVEL ? term->column->levels.labels[(size_t)term->level]
                                                 : missing);
        for (size_t t = 0; t < glm->count; t++) {
            direction[t] = glm->terms[t].input == (int32_t)j;
        }
        if (term->note) {
            dl_sheet_nulls(sheet, 4);
        } else {
            dl_sheet_effect(
                sheet, inquiry,
                dl_estimate_scaled(combination(projection, direction), 1 / term->scale));
        }
        dl_sheet_text(sheet, term->note);
    }
}

static enum dl_status fill(struct dl_sheet *sheet, struct dl_arena *arena,
                           const struct dl_inquiry *inquiry, struct dl_error *error) {
    struct dl_names names;
    struct dl_table table = {0};
    struct projection projection = {.scores = inquiry->scores};
    bool failed = dl_names_requested(&names, arena, inquiry, error) ||
                  dl_columns_load(&table, &sheet->warnings, &names, inquiry, error);
    for (size_t i = 0; !failed && i < table.column_count; i++) {
        add_terms(&projection, &table.columns[i]);
    }
    failed = failed || fill_sample(&projection, arena, error) || fit(&projection, arena, error);
    if (!failed) {
        dl_glm_residuals(projection.residuals, &projection.glm, &projection.sample);
        write_terms(sheet, &projection, inquiry);
    }
    dl_table_release(&table);
    return failed ? error->status : DL_OK;
}

const struct dl_report dl_report_projection = {
    (const char *const[]){"column", "value", DL_ESTIMATE_COLUMNS, "note", NULL}, true, fill};
