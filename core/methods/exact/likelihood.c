#include "core/methods/exact/likelihood.h"

#include "core/math/minimise.h"

#include <math.h>

/* Rows are summed in parts of a fixed size, so that the sum does not depend on the threads. */
enum { PART_ROWS = 8192, MOST_STEPS = 300 };

struct part {
    struct exact_posterior posterior;
    struct exact_counts counts;
};

struct exact_likelihood {
    const struct exact_latents *latents;
    const struct exact_evidence *evidence;
    struct exact_effort effort;
    struct exact_rows rows;
    struct exact_tables *tables;
    struct part *parts;
    size_t part_count;
};

struct exact_likelihood *exact_likelihood_create(struct dl_arena *arena,
                                                 const struct exact_latents *latents,
                                                 const struct exact_evidence *evidence,
                                                 struct exact_effort effort) {
    struct exact_likelihood *likelihood = dl_arena_array(arena, 1, sizeof *likelihood);
    struct exact_tables *tables = exact_tables_create(arena, latents, evidence);
    size_t part_count = dl_groups(effort.rows, PART_ROWS);
    struct part *parts = dl_arena_array(arena, part_count, sizeof *parts);
    if (!likelihood || !tables || !parts) {
        return NULL;
    }
    *likelihood = (struct exact_likelihood){latents, evidence, effort,    evidence->rows,
                                            tables,  parts,    part_count};
    likelihood->rows.arm = latents->sees_treatment ? evidence->rows.arm : NULL;
    for (size_t i = 0; i < part_count; i++) {
        parts[i].posterior = exact_posterior_create(arena, &tables->grid, effort.rows);
        exact_counts_create(&parts[i].counts, arena, &tables->grid);
    }
    return arena->failed ? NULL : likelihood;
}

static enum dl_status sum_part(size_t index, void *payload, struct dl_error *error) {
    struct exact_likelihood *likelihood = payload;
    const struct exact_grid *grid = &likelihood->tables->grid;
    struct part *part = &likelihood->parts[index];
    size_t end = (index + 1) * likelihood->effort.rows / likelihood->part_count;
    exact_counts_clear(&part->counts);
    for (size_t row = index * likelihood->effort.rows / likelihood->part_count; row < end;
         row += EXACT_BATCH) {
        exact_infer(&part->posterior, grid, &likelihood->rows, row, end);
        if (likelihood->rows.weight) {
            exact_weigh(&part->posterior, grid, likelihood->rows.weight);
        }
        exact_counts_add(&part->counts, &part->posterior, grid, &likelihood->rows);
    }
    return dl_check_stop(likelihood->evidence->stop, error);
}

enum dl_status exact_likelihood_evaluate(double *log_likelihood, struct exact_values *gradient,
                                         struct exact_likelihood *likelihood,
                                         struct dl_error *error) {
    exact_tables_forward(likelihood->tables, likelihood->latents, likelihood->evidence);
    if (dl_parallel_for(likelihood->effort.cores, likelihood->part_count, sum_part, likelihood,
                        error)) {
        return error->status;
    }
    struct exact_counts *counts = &likelihood->parts[0].counts;
    for (size_t i = 1; i < likelihood->part_count; i++) {
        exact_counts_merge(counts, &likelihood->parts[i].counts);
    }
    exact_tables_backward(gradient, likelihood->tables, counts, likelihood->latents,
                          likelihood->evidence);
    *log_likelihood = counts->log_likelihood;
    return DL_OK;
}

/* The optimiser's coordinates are the parameters in rough standard errors. */
struct climb {
    struct exact_latents *latents;
    struct exact_likelihood *likelihood;
    struct exact_values gradient;
    struct exact_slot slots[EXACT_MOST_SLOTS];
    double units[EXACT_MOST_SLOTS];
    double point[EXACT_MOST_SLOTS];
    size_t count;
};

static void move_to(struct climb *climb, const double *point) {
    for (size_t i = 0; i < climb->count; i++) {
        *exact_value_at(&climb->latents->values, &climb->slots[i]) = point[i] * climb->units[i];
    }
}

static enum dl_status objective(double *loss, double *gradient, const double *point, void *payload,
                                struct dl_error *error) {
    struct climb *climb = payload;
    move_to(climb, point);
    double log_likelihood = 0;
    if (exact_likelihood_evaluate(&log_likelihood, &climb->gradient, climb->likelihood, error)) {
        return error->status;
    }
    *loss = -log_likelihood;
    for (size_t i = 0; i < climb->count; i++) {
        const struct exact_slot *slot = &climb->slots[i];
        double distance = point[i] * climb->units[i] - slot->center;
        *loss += slot->precision * distance * distance / 2;
        gradient[i] = (slot->precision * distance - *exact_value_at(&climb->gradient, slot)) *
                      climb->units[i];
        *loss = isfinite(gradient[i]) ? *loss : INFINITY;
    }
    return DL_OK;
}

enum dl_status exact_maximise(struct exact_latents *latents, const struct exact_evidence *evidence,
                              struct exact_effort effort, struct dl_error *error) {
    struct dl_arena arena = {0};
    struct exact_likelihood *likelihood =
        exact_likelihood_create(&arena, latents, evidence, effort);
    struct climb *climb = dl_arena_array(&arena, 1, sizeof *climb);
    if (!likelihood || !climb) {
        dl_arena_release(&arena);
        return dl_fail_memory(error);
    }
    climb->latents = latents;
    climb->likelihood = likelihood;
    climb->count = exact_list_slots(climb->slots, latents, evidence);
    for (size_t i = 0; i < climb->count; i++) {
        const struct exact_slot *slot = &climb->slots[i];
        climb->units[i] = 1 / sqrt(slot->curvature * (double)effort.rows + slot->precision);
        climb->point[i] = *exact_value_at(&latents->values, slot) / climb->units[i];
    }
    struct dl_descent descent = {climb->count, MOST_STEPS, effort.tolerance, objective, climb};
    double loss = 0;
    enum dl_status status =
        climb->count ? dl_minimise(&loss, climb->point, &descent, error) : DL_OK;
    move_to(climb, climb->point);
    latents->deviance = 2 * loss;
    latents->parameter_count = climb->count;
    dl_arena_release(&arena);
    return status;
}
