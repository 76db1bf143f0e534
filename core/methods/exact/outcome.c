#include "core/methods/exact/outcome.h"

#include "core/learn/glm/select.h"

#include <math.h>

/* Each M-bias column always has a spline, so that F is never credited with a mere curve in one. */
enum { M_BIAS_KNOTS = 3 };
/* With more inputs than this, only the latents always interact with the treatment. */
enum { ROWS_PER_INTERACTION = 40, MOST_INTERACTIONS = 40 };
enum { CENTRING_ROWS = 100000, CENTRING_STEPS = 6 };
/* An outcome that is never negative, and whose deviation is above this share of its mean, has noise
 * that grows with its mean, and causes that may multiply. */
static const double LEAST_VARIATION = 0.35;
/* In chi-squared units. */
static const double COST_OF_TERM = 4;

static void add_inputs(struct dl_glm *glm, struct dl_span inputs) {
    for (size_t i = inputs.first; i < inputs.first + inputs.count; i++) {
        dl_glm_add(glm, dl_term_of((int32_t)i, false));
    }
}

struct dl_glm exact_base_model(struct dl_arena *arena, const struct dl_sample *sample,
                               unsigned adjustments, const struct dl_schema *schema) {
    const struct dl_frame *frame = &sample->frame;
    struct dl_span m_bias = schema->fields_of[DL_ROLE_M_BIAS];
    struct dl_glm glm =
        dl_glm_start(arena, sample, frame->width + M_BIAS_KNOTS * m_bias.count + DL_MOST_SELECTED);
    for (size_t input = 0; input < EXACT_EXTRA_INPUTS; input++) {
        add_inputs(&glm, (struct dl_span){schema->feature_count + input, adjustments >> input & 1});
    }
    if (adjustments & EXACT_FOR_PROXIES) {
        add_inputs(&glm, schema->features_of[DL_ROLE_PROXY]);
    }
    add_inputs(&glm, schema->features_of[DL_ROLE_M_BIAS]);
    add_inputs(&glm, schema->features_of[DL_ROLE_CONFOUNDER]);
    for (size_t i = m_bias.first; i < m_bias.first + m_bias.count; i++) {
        if (schema->fields[i].kind == DL_FIELD_NUMBER) {
            dl_glm_add_curve(&glm, frame, (int32_t)schema->fields[i].offset, M_BIAS_KNOTS);
        }
    }
    return glm;
}

/* The bend that makes a log link, or 0 for an outcome that should not have one. */
static double log_bend(const struct dl_study *study) {
    const struct dl_field *field = &study->schema.outcome;
    double bend =
        field->kind == DL_FIELD_NUMBER && field->center > 0 ? field->scale / field->center : 0;
    for (size_t row = 0; bend > 0 && row < study->rows; row++) {
        bend = 1 + bend * study->outcome[row] < -1e-4 ? 0 : bend;
    }
    return bend > LEAST_VARIATION ? bend : 0;
}

/* Weights rows by the inverse of a power of their fitted mean, with the power that suits the
 * residuals. */
static enum dl_status weigh_rows(struct dl_sample *sample, struct dl_arena *arena,
                                 const struct dl_glm *glm, double bend, struct dl_error *error) {
    size_t rows = sample->frame.rows;
    float *weights = dl_arena_array(arena, rows, sizeof *weights);
    if (!weights) {
        return dl_fail_memory(error);
    }
    dl_glm_predict(weights, glm, &sample->frame, DL_AS_OBSERVED);
    double squares[3] = {0};
    double logs = 0;
    for (size_t row = 0; row < rows; row++) {
        double residual = sample->target[row] - weights[row];
        double size = fmax(1 + bend * weights[row], 0.25); /* the mean, over that of all rows */
        double weight = dl_sample_weight(sample, row);
        weights[row] = (float)(1 / size);
        logs += weight * log(size) / (double)rows;
        for (size_t power = 0; power < 3; power++) {
            squares[power] += weight * residual * residual * pow(size, -(double)power);
        }
    }
    size_t best = 0;
    for (size_t power = 1; power < 3; power++) {
        if (log(squares[power]) + (double)power * logs < log(squares[best]) + (double)best * logs) {
            best = power;
        }
    }
    for (size_t row = 0; row < rows; row++) {
        weights[row] = powf(weights[row], (float)best) * (float)dl_sample_weight(sample, row);
    }
    sample->weight = best ? weights : sample->weight;
    return DL_OK;
}

/* Sets the weights, and grows the model under the straight link and the log link, keeping the
 * better. */
static enum dl_status choose_link(struct exact_outcome *outcome, struct dl_arena *arena,
                                  double bend, struct dl_error *error) {
    struct dl_sample *sample = &outcome->sample;
    struct dl_glm *straight = &outcome->sparse;
    struct dl_glm bent = dl_glm_copy(arena, straight, straight->capacity - straight->count);
    bent.bend = bend;
    struct dl_glm_summary summaries[2];
    if (dl_glm_fit(&summaries[0], arena, straight, sample, error) ||
        dl_glm_fit(&summaries[1], arena, &bent, sample, error) ||
        weigh_rows(sample, arena, summaries[1].deviance < summaries[0].deviance ? &bent : straight,
                   bend, error) ||
        dl_glm_grow(&summaries[0], arena, straight, sample, error) ||
        dl_glm_grow(&summaries[1], arena, &bent, sample, error)) {
        return error->status;
    }
    double gain = (double)sample->frame.rows * log(summaries[0].deviance / summaries[1].deviance);
    if (gain / (1 + sample->excess_variance) >
        COST_OF_TERM * ((double)bent.count - (double)straight->count + 1)) {
        outcome->sparse = bent;
    }
    return DL_OK;
}

static struct dl_glm with_interactions(struct dl_arena *arena, const struct exact_outcome *outcome,
                                       const struct dl_study *study) {
    const struct dl_glm *sparse = &outcome->sparse;
    size_t features = study->schema.feature_count;
    size_t smaller_arm = dl_min(study->treated_rows, study->rows - study->treated_rows);
    bool all = features <= dl_min(MOST_INTERACTIONS, smaller_arm / ROWS_PER_INTERACTION);
    struct dl_glm full = dl_glm_copy(arena, sparse, sparse->count + 1);
    for (const struct dl_term *term = sparse->terms; term < sparse->terms + sparse->count; term++) {
        size_t input = (size_t)term->input;
        bool is_latent = input >= features && input < features + EXACT_INPUT_SURPRISE;
        if (is_latent || (all && input < features)) {
            dl_glm_add(&full, dl_term_of(term->input, true));
        }
    }
    if ((outcome->adjustments & EXACT_FOR_Z) && (outcome->adjustments & EXACT_FOR_F)) {
        struct dl_term product = dl_term_of((int32_t)(features + EXACT_INPUT_Z), false);
        product.partner = (int32_t)(features + EXACT_INPUT_F);
        dl_glm_add(&full, product);
    }
    return full;
}

enum dl_status exact_outcome_fit(struct exact_outcome *outcome, struct dl_arena *arena,
                                 const struct exact_question *question, unsigned adjustments,
                                 bool grows, struct dl_error *error) {
    const struct dl_study *study = question->study;
    outcome->adjustments = adjustments;
    outcome->sample =
        (struct dl_sample){.frame = exact_frame_with(question->inference, adjustments),
                           .target = question->outcome,
                           .is_binary = study->schema.outcome.kind == DL_FIELD_BINARY,
                           .weight = study->weight,
                           .stop = question->stop,
                           .cores = question->cores,
                           .excess_variance = study->excess_variance,
                           .cluster = study->cluster};
    outcome->sample.frame.rows = study->rows;
    outcome->sparse = exact_base_model(arena, &outcome->sample, adjustments, &study->schema);
    double bend = grows ? log_bend(study) : 0;
    if (bend > 0 ? choose_link(outcome, arena, bend, error)
                 : grows && dl_glm_grow(NULL, arena, &outcome->sparse, &outcome->sample, error)) {
        return error->status;
    }
    outcome->full = with_interactions(arena, outcome, study);
    return dl_glm_fit(&outcome->summary, arena, &outcome->full, &outcome->sample, error);
}

static double mean_effect(const struct dl_glm *glm, const struct dl_frame *frame, size_t rows,
                          const struct dl_study *study) {
    double sum = 0;
    double total = 0;
    for (size_t first = 0; first < rows; first += DL_GLM_BLOCK) {
        double means[2][DL_GLM_BLOCK];
        size_t n = dl_min(DL_GLM_BLOCK, rows - first);
        dl_glm_evaluate(means[0], NULL, glm, frame, DL_UNTREATED, first, n);
        dl_glm_evaluate(means[1], NULL, glm, frame, DL_TREATED, first, n);
        for (size_t i = 0; i < n; i++) {
            sum += dl_study_weight(study, first + i) * (means[1][i] - means[0][i]);
            total += dl_study_weight(study, first + i);
        }
    }
    return sum / total;
}

void exact_outcome_centre(struct exact_outcome *outcome, double ate, const struct dl_study *study) {
    struct dl_glm *glm = &outcome->sparse;
    const struct dl_frame *frame = &outcome->sample.frame;
    size_t rows = dl_min(frame->rows, CENTRING_ROWS);
    double *coefficient = &glm->terms[dl_glm_add(glm, dl_term_of(DL_NO_INPUT, true))].coefficient;
    double step = 0.01;
    double miss = mean_effect(glm, frame, rows, study) - ate;
    for (size_t i = 0; i < CENTRING_STEPS && fabs(miss) > 1e-7; i++) { /* the secant method */
        *coefficient += step;
        double next = mean_effect(glm, frame, rows, study) - ate;
        step = next == miss ? 0 : fmin(fmax(step * next / (miss - next), -1), 1);
        miss = next;
    }
}
