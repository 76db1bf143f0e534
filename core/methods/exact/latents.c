#include "core/methods/exact/latents.h"

#include <math.h>

struct listing {
    struct exact_slot *slots;
    size_t count;
    const struct exact_values *values;
};

static void add(struct listing *listing, const double *value, double curvature, double center,
                double deviation) {
    listing->slots[listing->count++] =
        (struct exact_slot){(size_t)(value - (const double *)listing->values), curvature, center,
                            1 / (deviation * deviation)};
}

static void list_axis(struct listing *listing, const struct exact_axis_values *axis,
                      enum exact_shape shape, bool pulls) {
    if (shape == EXACT_WARPED) {
        add(listing, &axis->places[0], 0.3, 0, 1);
        add(listing, &axis->places[1], 0.1, 0, 1);
    }
    for (size_t k = 1; shape <= EXACT_MOST_CLASSES && k < shape; k++) {
        add(listing, &axis->masses[k], 0.15, 0, 2);
        if (k + 1 < shape) {
            add(listing, &axis->places[k], 0.4, 0, 1);
        }
    }
    if (shape != EXACT_ABSENT && pulls) {
        add(listing, &axis->pull, 0.1, 0, 3);
    }
}

static void list_categories(struct listing *listing, const struct exact_column_values *values,
                            const struct exact_column *column, size_t bins, size_t axes) {
    for (size_t bin = 1; bin < bins; bin++) {
        for (size_t k = 0; k <= axes; k++) {
            add(listing, &values->logits[bin][k], 0.7 * column->shares[bin], 0, k ? 3 : 10);
        }
    }
}

static void list_ordered(struct listing *listing, const struct exact_column_values *values,
                         const struct exact_column *column, const struct exact_form *form, size_t j,
                         size_t bins) {
    size_t axes = form->shapes[1] == EXACT_ABSENT ? 1 : 2;
    double precision = fmin(exp(2 * values->sharpness), 10) * (bins > 2 ? 1 : 0.4);
    if (bins < 2) {
        return;
    }
    add(listing, &values->shift, precision, 0, 5);
    for (size_t axis = 0; axis < axes && !form->is_pinned; axis++) {
        add(listing, &values->loadings[axis], precision, 0, 2);
    }
    /* Two bins cannot tell the noise from the loadings. */
    if (bins > 2 && !form->is_pinned) {
        add(listing, &values->sharpness, 1.2, 0.3, 0.7);
    }
    if (bins > 2 && form->has_tails) {
        add(listing, &values->wildness, 0.03, 0, 1.5);
    }
    if (bins > 2 && form->is_curved) {
        add(listing, &values->spread, 1, 0, 0.7);
    }
    if (form->is_curved && form->shapes[0] != EXACT_TWO_CLASSES) {
        add(listing, &values->curve, precision, 0, 1);
    }
    for (size_t edge = 1; form->is_flexible[j] && edge + 1 < bins; edge++) {
        add(listing, &values->gaps[edge], 1.2 * column->shares[edge], 0, 1);
    }
}

size_t exact_list_slots(struct exact_slot *slots, const struct exact_latents *latents,
                        const struct exact_evidence *evidence) {
    const struct exact_values *values = &latents->values;
    struct listing listing = {slots, 0, values};
    size_t tilts = exact_has_block(latents, EXACT_Q) ? evidence->outline.tilt_count : 0;
    for (size_t t = 0; t < tilts; t++) {
        add(&listing, &values->tilts[t], 0.3, 0, 2);
    }
    for (size_t d = 0; latents->sees_treatment && d < 2 + tilts; d++) {
        add(&listing, &values->drivers[d], 0.15, 0, d ? 3 : 10);
    }
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        const struct exact_form *form = &latents->forms[b];
        const struct exact_block *block = &evidence->outline.blocks[b];
        list_axis(&listing, &values->axes[b][0], form->shapes[0], latents->sees_treatment);
        list_axis(&listing, &values->axes[b][1], form->shapes[1],
                  latents->sees_treatment && b == EXACT_Q);
        for (size_t j = 0; exact_has_block(latents, b) && j < block->column_count; j++) {
            size_t bins = block->binnings[j].bins;
            if (exact_is_nominal(&block->binnings[j])) {
                list_categories(&listing, &values->columns[b][j], &evidence->columns[b][j], bins,
                                form->shapes[1] == EXACT_ABSENT ? 1 : 2);
            } else {
                list_ordered(&listing, &values->columns[b][j], &evidence->columns[b][j], form, j,
                             bins);
            }
        }
    }
    return listing.count;
}

void exact_latents_clear(struct exact_latents *latents, const struct exact_evidence *evidence) {
    memset(latents, 0, sizeof *latents);
    for (size_t b = 0; b < EXACT_BLOCKS; b++) {
        latents->forms[b].shapes[0] = latents->forms[b].shapes[1] = EXACT_ABSENT;
    }
    latents->values.drivers[0] = log(evidence->treated_share / (1 - evidence->treated_share));
    latents->deviance = INFINITY;
}

static void start_axis(struct exact_axis_values *axis, enum exact_shape shape) {
    *axis = (struct exact_axis_values){.pull = axis->pull};
    for (size_t k = 1; shape <= EXACT_MOST_CLASSES && k + 1 < shape; k++) {
        axis->places[k] = 2 * (double)k / (double)(shape - 1) - 1;
    }
}

static void set_loading(struct exact_column_values *values, const struct exact_column *column,
                        size_t bins, size_t axis, double loading) {
    values->loadings[axis] = loading;
    for (size_t bin = 1; bin < dl_min(bins, EXACT_MOST_CATEGORY_BINS); bin++) {
        values->logits[bin][1 + axis] = loading * (column->scores[bin] - column->scores[0]);
    }
}

void exact_start_block(struct exact_latents *latents, const struct exact_evidence *evidence,
                       size_t b, struct exact_form form, double angle) {
    const struct exact_block *block = &evidence->outline.blocks[b];
    latents->forms[b] = form;
    for (size_t axis = 0; axis < 2; axis++) {
        latents->values.axes[b][axis].pull = 0;
        start_axis(&latents->values.axes[b][axis], form.shapes[axis]);
    }
    for (size_t j = 0; j < block->column_count; j++) {
        const struct exact_column *column = &evidence->columns[b][j];
        struct exact_column_values *values = &latents->values.columns[b][j];
        size_t bins = block->binnings[j].bins;
        double first = column->loadings[0];
        double second = form.shapes[1] == EXACT_ABSENT ? 0 : column->loadings[1];
        *values = (struct exact_column_values){
            .sharpness = -0.5 * log(fmax(1 - first * first - second * second, 0.15))};
        set_loading(values, column, bins, 0, cos(angle) * first + sin(angle) * second);
        set_loading(values, column, bins, 1, sin(angle) * first - cos(angle) * second);
        for (size_t bin = 1; bin < dl_min(bins, EXACT_MOST_CATEGORY_BINS); bin++) {
            values->logits[bin][0] = log(column->shares[bin] / column->shares[0]);
        }
    }
}

void exact_reshape_axis(struct exact_latents *latents, const struct exact_evidence *evidence,
                        size_t b, size_t axis, enum exact_shape shape) {
    const struct exact_block *block = &evidence->outline.blocks[b];
    bool is_new = latents->forms[b].shapes[axis] == EXACT_ABSENT;
    latents->forms[b].shapes[axis] = shape;
    start_axis(&latents->values.axes[b][axis], shape);
    for (size_t j = 0; is_new && j < block->column_count; j++) {
        const struct exact_column *column = &evidence->columns[b][j];
        set_loading(&latents->values.columns[b][j], column, block->binnings[j].bins, axis,
                    0.7 * column->loadings[axis]);
    }
}

static void swap_doubles(double *pair) {
    double first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

void exact_swap_axes(struct exact_latents *latents, size_t b) {
    enum exact_shape *shapes = latents->forms[b].shapes;
    enum exact_shape shape = shapes[0];
    shapes[0] = shapes[1];
    shapes[1] = shape;
    struct exact_axis_values *axes = latents->values.axes[b];
    struct exact_axis_values axis = axes[0];
    axes[0] = axes[1];
    axes[1] = axis;
    axes[0].pull = axes[1].pull = 0;
    for (size_t j = 0; j < EXACT_MOST_COLUMNS; j++) {
        struct exact_column_values *values = &latents->values.columns[b][j];
        swap_doubles(values->loadings);
        for (size_t bin = 0; bin < EXACT_MOST_CATEGORY_BINS; bin++) {
            swap_doubles(&values->logits[bin][1]);
        }
    }
}

void exact_copy_block(struct exact_latents *to, const struct exact_latents *from, size_t b) {
    to->forms[b] = from->forms[b];
    memcpy(to->values.axes[b], from->values.axes[b], sizeof to->values.axes[b]);
    memcpy(to->values.columns[b], from->values.columns[b], sizeof to->values.columns[b]);
}
