#include "core/report/importance.h"

#include "core/math/statistics.h"
#include "core/report/kept.h"
#include "core/report/parts.h"

#include <math.h>

static const struct dl_unique_part *parts_of(const struct dl_model *model) {
    return DL_GET_STRUCTS(&model->tensors, DL_IMPORTANCE_TENSOR, struct dl_unique_part,
                          model->schema.field_count);
}

static double variance_of(const struct dl_unique_part *part) {
    return fmax(part->explained - part->by_chance, 0);
}

size_t *dl_fields_by_importance(struct dl_arena *arena, const struct dl_model *model,
                                struct dl_error *error) {
    size_t count = model->schema.field_count;
    const struct dl_unique_part *parts = parts_of(model);
    struct dl_keyed *keyed = dl_arena_array(arena, count, sizeof *keyed);
    size_t *order = dl_arena_array(arena, count, sizeof *order);
    if (!parts || arena->failed) {
        (void)(parts ? dl_fail_memory(error) : dl_fail_unkept(error));
        return NULL;
    }
    for (size_t f = 0; f < count; f++) {
        keyed[f] = (struct dl_keyed){parts[f].terms > 0 ? -variance_of(&parts[f]) : 1, f};
    }
    dl_sort_keyed(keyed, count);
    for (size_t f = 0; f < count; f++) {
        order[f] = keyed[f].place;
    }
    return order;
}

/* Wilson and Hilferty's approximation. */
static double chi_squared_quantile(double z, double degrees) {
    double spread = 2 / (9 * degrees);
    return degrees * pow(fmax(1 - spread + z * sqrt(spread), 0), 3);
}

/* The estimate is the length of a vector of coefficients. Noise in all its directions adds to that,
 * and its terms may have been chosen for their size, which counts as one direction more. Only noise
 * along the vector can shorten it. */
static void write_interval(struct dl_sheet *sheet, const struct dl_unique_part *part, double level,
                           double scale) {
    double z = dl_normal_quantile((1 + level) / 2);
    double noise = sqrt(part->by_chance / part->terms);
    double length = sqrt(fmax(part->explained, 0));
    double low = length - noise * sqrt(chi_squared_quantile(z, part->terms + 1));
    dl_sheet_number(sheet, scale * sqrt(variance_of(part)));
    dl_sheet_number(sheet, scale * fmax(low, 0));
    dl_sheet_number(sheet, scale * (length + z * noise));
}

static enum dl_status fill(struct dl_sheet *sheet, struct dl_arena *arena,
                           const struct dl_inquiry *inquiry, struct dl_error *error) {
    const struct dl_schema *schema = &inquiry->model->schema;
    const struct dl_unique_part *parts = parts_of(inquiry->model);
    const size_t *order = dl_fields_by_importance(arena, inquiry->model, error);
    if (!order) {
        return error->status;
    }
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct dl_unique_part *part = &parts[order[i]];
        dl_sheet_text(sheet, schema->fields[order[i]].name);
        dl_sheet_text(sheet, dl_role_names[schema->fields[order[i]].role]);
        if (part->terms > 0) {
            write_interval(sheet, part, inquiry->request.level, schema->outcome.scale);
        } else {
            dl_sheet_nulls(sheet, 3);
        }
        dl_sheet_text(sheet, part->terms > 0 ? NULL : "screened_out");
    }
    return DL_OK;
}

const struct dl_report dl_report_importance = {
    (const char *const[]){"column", "role", "estimate", "ci_low", "ci_high", "note", NULL}, false,
    fill};
