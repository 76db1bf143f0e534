#include "core/methods/exact/shapes.h"

#include "core/methods/exact/likelihood.h"

#include <math.h>
#include <stdlib.h>

/* Z's shape shows faintly in its proxies, so it gets more rows. The other block has more cells. */
static const size_t SEARCH_ROWS[EXACT_BLOCKS] = {10000, 5000};
static const double SEARCH_TOLERANCE = 0.3;

/* A form is judged by its deviance plus these. */
static const double COST_OF_PARAMETER = 4;
static const double COST_OF_WIDENING = 6;
/* Paid once for leaving the normal shape, and again for classes. Those are trusted to reveal F, so
 * false ones would give a narrow wrong interval. */
static const double COST_OF_REVEALING_F = 12;

struct search {
    struct exact_latents *best;
    struct exact_latents trial;
    struct exact_latents kept; /* a fit that later trials start from */
    const struct exact_evidence *evidence;
    size_t b;
    struct exact_form form; /* what all trials of a round share */
    struct dl_error *error;
    enum dl_status status; /* after a failure, trials do nothing */
};

double exact_cost_of(const struct exact_latents *latents, size_t b) {
    const struct exact_form *form = &latents->forms[b];
    double cost = latents->deviance + COST_OF_PARAMETER * (double)latents->parameter_count;
    if (b == EXACT_M) {
        return cost + COST_OF_WIDENING * form->has_tails +
               COST_OF_REVEALING_F * (!exact_is_normal(form) + exact_is_classes(form));
    }
    return cost + COST_OF_WIDENING *
                      (form->is_curved + form->has_tails + (form->shapes[1] != EXACT_ABSENT));
}

static size_t rows_of(const struct search *search) {
    return dl_min(search->evidence->fit_rows, SEARCH_ROWS[search->b]);
}

/* Fits the trial, and says whether it became the best. */
static bool judge(struct search *search) {
    if (search->status == DL_OK) {
        struct exact_effort effort = {rows_of(search), SEARCH_TOLERANCE, NULL};
        search->status = exact_maximise(&search->trial, search->evidence, effort, search->error);
    }
    bool wins = search->status == DL_OK && !(exact_cost_of(search->best, search->b) <=
                                             exact_cost_of(&search->trial, search->b));
    if (wins) {
        *search->best = search->trial;
    }
    return wins;
}

static bool try_afresh(struct search *search, enum exact_shape first, enum exact_shape second,
                       double angle) {
    struct exact_form form = search->form;
    form.shapes[0] = first;
    form.shapes[1] = second;
    exact_latents_clear(&search->trial, search->evidence);
    /* The treatment stays out where it can. Then one fit serves both ways to label L and F, and a
     * proxy that acts on the treatment cannot pass for a second Z. */
    search->trial.sees_treatment =
        search->b == EXACT_Q && search->evidence->outline.blocks[EXACT_Q].column_count < 3;
    exact_start_block(&search->trial, search->evidence, search->b, form, angle);
    return judge(search);
}

static bool try_reshaped(struct search *search, const struct exact_latents *from,
                         enum exact_shape first, enum exact_shape second) {
    memmove(&search->trial, from, sizeof *from);
    const enum exact_shape shapes[2] = {first, second};
    for (size_t axis = 0; axis < 2; axis++) {
        if (shapes[axis] != search->trial.forms[search->b].shapes[axis]) {
            exact_reshape_axis(&search->trial, search->evidence, search->b, axis, shapes[axis]);
        }
    }
    return judge(search);
}

static bool try_curved(struct search *search, const struct exact_latents *from) {
    memmove(&search->trial, from, sizeof *from);
    search->trial.forms[search->b].is_curved = true;
    return judge(search);
}

/* If heavy-tailed noise improves a fit, all later trials have it. */
static bool adopt_tails(struct search *search) {
    search->trial = *search->best;
    search->trial.forms[search->b].has_tails = true;
    search->form.has_tails = judge(search);
    return search->form.has_tails;
}

static void search_proxies(struct search *search) {
    const enum exact_shape *best = search->best->forms[EXACT_Q].shapes;
    size_t columns = search->evidence->outline.blocks[EXACT_Q].column_count;
    try_afresh(search, EXACT_NORMAL, EXACT_ABSENT, 0);
    search->kept = search->trial;
    try_reshaped(search, &search->kept, EXACT_WARPED, EXACT_ABSENT);
    try_reshaped(search, &search->kept, EXACT_TWO_CLASSES, EXACT_ABSENT);
    if (columns >= 3) {
        try_curved(search, &search->trial);
        try_curved(search, &search->kept);
    }
    for (enum exact_shape classes = EXACT_THREE_CLASSES;
         classes <= EXACT_MOST_CLASSES && best[0] != EXACT_NORMAL &&
         try_reshaped(search, search->best, classes, EXACT_ABSENT);
         classes++) {
    }
    if (columns >= 3 && best[0] == EXACT_WARPED) {
        try_curved(search, search->best);
    }
    /* A second dimension also serves two proxies that share their noise. */
    if (columns >= 4 && try_reshaped(search, search->best, best[0], EXACT_NORMAL)) {
        try_afresh(search, EXACT_NORMAL, EXACT_NORMAL, 0);
        try_afresh(search, EXACT_TWO_CLASSES, EXACT_NORMAL, 0);
        try_afresh(search, EXACT_TWO_CLASSES, EXACT_TWO_CLASSES, M_PI_4);
        try_afresh(search, EXACT_WARPED, EXACT_WARPED, M_PI_4);
    }
}

static void search_m_bias(struct search *search) {
    const struct exact_form *best = &search->best->forms[EXACT_M];
    try_afresh(search, EXACT_NORMAL, EXACT_NORMAL, M_PI_4);
    try_reshaped(search, &search->trial, EXACT_WARPED, EXACT_WARPED);
    try_afresh(search, EXACT_TWO_CLASSES, EXACT_TWO_CLASSES, M_PI_4);
    try_afresh(search, EXACT_TWO_CLASSES, EXACT_TWO_CLASSES, 0);
    if (exact_is_normal(best)) {
        return;
    }
    search->kept = *search->best;
    bool has_two_each = exact_is_classes(best);
    bool gains = try_reshaped(search, &search->kept, EXACT_THREE_CLASSES, EXACT_THREE_CLASSES);
    gains |= try_reshaped(search, &search->kept, EXACT_THREE_CLASSES, EXACT_TWO_CLASSES);
    gains |= try_reshaped(search, &search->kept, EXACT_TWO_CLASSES, EXACT_THREE_CLASSES);
    /* Two classes that gain nothing from a third would gain nothing from being smooth either. */
    if (has_two_each && !gains) {
        return;
    }
    try_afresh(search, EXACT_THREE_CLASSES, EXACT_THREE_CLASSES, M_PI_4);
    try_afresh(search, EXACT_WARPED, EXACT_WARPED, 0);
    search->kept = *search->best;
    try_reshaped(search, &search->kept, EXACT_TWO_CLASSES, EXACT_WARPED);
    try_reshaped(search, &search->kept, EXACT_WARPED, EXACT_TWO_CLASSES);
}

/* Whether Pearson's test finds the column's bins at odds with their chances under the model. */
static bool has_other_margin(const struct search *search, const struct exact_block *block,
                             size_t j) {
    size_t bins = block->binnings[j].bins;
    double counts[EXACT_MOST_BINS + 1] = {0};
    for (size_t row = 0; row < rows_of(search); row++) {
        counts[search->evidence->rows.bins[search->b][j][row]]++;
    }
    double statistic = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        double expected = 0;
        for (size_t cell = 0; cell < block->cells; cell++) {
            expected += block->prior[cell] * block->chances[j][bin * block->cells + cell];
        }
        expected *= ((double)rows_of(search) - counts[bins]) / (double)bins;
        statistic += (counts[bin] - expected) * (counts[bin] - expected) / (expected + 1);
    }
    return statistic > (double)bins + 4 * sqrt((double)bins) + 4;
}

/* Makes flexible the columns whose margins the best model misses, and says whether there were any.
 */
static bool loosen_columns(struct search *search) {
    struct dl_arena arena = {0};
    struct exact_tables *tables = exact_tables_create(&arena, search->best, search->evidence);
    bool any = false;
    if (!tables) {
        search->status = dl_fail_memory(search->error);
    } else {
        exact_tables_forward(tables, search->best, search->evidence);
        const struct exact_block *block = &tables->grid.blocks[search->b];
        for (size_t j = 0; j < block->column_count; j++) {
            if (!search->form.is_flexible[j] && !exact_is_nominal(&block->binnings[j]) &&
                block->binnings[j].bins > 3 && has_other_margin(search, block, j)) {
                search->form.is_flexible[j] = any = true;
            }
        }
    }
    dl_arena_release(&arena);
    return any;
}

void exact_pin_reliability(struct exact_latents *latents, double reliability) {
    struct exact_column_values *values = &latents->values.columns[EXACT_Q][0];
    latents->forms[EXACT_Q].is_pinned = true;
    values->loadings[0] = sqrt(reliability);
    values->sharpness = -0.5 * log(1 - reliability);
}

static void search_block(struct search *search) {
    size_t b = search->b;
    size_t columns = search->evidence->outline.blocks[b].column_count;
    for (size_t j = 0; j < columns; j++) {
        search->form.is_flexible[j] = columns == 1 || search->evidence->columns[b][j].needs_flexing;
    }
    /* Any shape fits one column, so it can show none. */
    if (columns == 1) {
        try_afresh(search, EXACT_NORMAL, EXACT_ABSENT, 0);
        return;
    }
    for (size_t round = 0; round < 4 && search->status == DL_OK; round++) {
        /* Heavy tails come first, because flexible thresholds would hide them without mending them.
         */
        if (round > 0 && !(!search->form.has_tails && adopt_tails(search)) &&
            !loosen_columns(search)) {
            return;
        }
        search->best->deviance = INFINITY;
        (b == EXACT_Q ? search_proxies : search_m_bias)(search);
    }
}

enum dl_status exact_choose_form(struct exact_latents *best, const struct exact_evidence *evidence,
                                 size_t b, struct dl_error *error) {
    exact_latents_clear(best, evidence);
    if (evidence->outline.blocks[b].column_count == 0) {
        return DL_OK;
    }
    struct search *search = calloc(1, sizeof *search);
    if (!search) {
        return dl_fail_memory(error);
    }
    search->best = best;
    search->evidence = evidence;
    search->b = b;
    search->error = error;
    search_block(search);
    enum dl_status status = search->status;
    free(search);
    return status;
}
