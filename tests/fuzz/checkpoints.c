/* Opens a checkpoint, and does with it all that a server does with an imported model.
 *
 * An input is a checkpoint. Most mutations take it apart and write it again with a true checksum,
 * as someone who forged one would. */
#include "core/base/safetensors.h"
#include "core/report/effects.h"
#include "core/report/estimands.h"
#include "tests/fuzz/mutate_json.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { ROWS = 6, MOST_SIDE = 1 << 12 };

/* Rows that are usual, extreme, missing and unknown. */
static void fill_column(struct dl_column *column, const struct dl_field *field) {
    double last_level = (double)field->levels.count - 1;
    const double numbers[ROWS] = {field->center, field->low, field->high, NAN, 1e300, -1e300};
    const double levels[ROWS] = {0, last_level, DL_UNKNOWN_LEVEL, NAN, 0, last_level};
    memcpy(column->values, column->type == DL_TYPE_CATEGORY ? levels : numbers, sizeof numbers);
}

static void predict(const struct dl_model *model) {
    struct dl_error error;
    struct dl_table table = {0};
    struct dl_effect effects[ROWS];
    REQUIRE(dl_schema_create_table(&table, &model->schema, NULL, ROWS, &error) == DL_OK);
    for (size_t i = 0; i < model->schema.field_count; i++) {
        fill_column(&table.columns[i], &model->schema.fields[i]);
    }
    if (dl_effects_of_table(effects, model, &table, (struct dl_span){0, ROWS}, &error) != DL_OK) {
        fuzz_require_refusal(&error);
    }
    dl_table_release(&table);
}

static void require_json(json_t *json) {
    REQUIRE(json);
    json_decref(json);
}

static void check_sheet(const struct dl_sheet *sheet, const char *const *columns) {
    const struct dl_entry *entries = (const struct dl_entry *)sheet->entries.bytes;
    size_t column = 0;
    for (size_t i = 0; i < sheet->entries.size / sizeof *entries; i++) {
        REQUIRE(!entries[i].text || dl_text_is_utf8(dl_text_of(entries[i].text)));
        column = columns[column + 1] ? column + 1 : 0;
    }
    REQUIRE(column == 0);
}

/* The reports that need no rows. */
static void report(const struct dl_model *model) {
    static const struct dl_report *const reports[] = {
        &dl_report_importance,  &dl_report_diagnostics, &dl_report_overlap,
        &dl_report_balance,     &dl_report_learners,    &dl_report_loadings,
        &dl_report_sensitivity, &dl_report_benchmarks};
    struct dl_error error;
    for (size_t i = 0; i < DL_COUNT(reports); i++) {
        struct dl_sheet sheet = {0};
        struct dl_inquiry inquiry = {.request.level = DL_LEVEL, .model = model};
        REQUIRE(!reports[i]->needs_rows);
        if (dl_report_run(&sheet, reports[i], &inquiry, &error) == DL_OK) {
            check_sheet(&sheet, reports[i]->columns);
        } else {
            fuzz_require_refusal(&error);
        }
        dl_sheet_release(&sheet);
    }
    for (enum dl_estimand estimand = 0; estimand < DL_ESTIMAND_COUNT; estimand++) {
        json_t *json = NULL;
        if (dl_estimand_to_json(&json, model, estimand, 0.9, &error) == DL_OK) {
            require_json(json);
        } else {
            fuzz_require_refusal(&error);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct dl_error error;
    struct dl_model *model = NULL;
    if (dl_model_open(&model, (struct dl_text){(const char *)data, size}, &error) ||
        dl_reports_check(model, &error)) {
        fuzz_require_refusal(&error);
    } else {
        require_json(dl_settings_to_json(&model->settings));
        require_json(dl_result_to_json(&model->result, DL_LEVEL));
        predict(model);
        report(model);
    }
    dl_model_destroy(model);
    return 0;
}

static void set_value(struct dl_tensor *tensor, size_t index, double value) {
    if (tensor->dtype == DL_F64) {
        ((double *)tensor->data)[index] = value;
    } else if (tensor->dtype == DL_F32) {
        ((float *)tensor->data)[index] = (float)value;
    } else if (tensor->dtype == DL_I32) {
        ((int32_t *)tensor->data)[index] = (int32_t)fmax(fmin(value, INT32_MAX), INT32_MIN);
    } else {
        ((uint8_t *)tensor->data)[index] = (uint8_t)fmin(fabs(value), UINT8_MAX);
    }
}

static size_t mutated_side(size_t side, struct dl_random *random) {
    const size_t choices[] = {side, side, side, side + 1, side - 1, 2 * side, side / 2, 0, 1};
    return choices[dl_random_below(random, DL_COUNT(choices))] % MOST_SIDE;
}

/* Its bytes repeat to fill the new shape. */
static void reshape(struct dl_tensor *tensor, struct dl_random *random) {
    struct dl_tensor old = *tensor;
    size_t old_size = dl_tensor_size(&old);
    tensor->rows = mutated_side(old.rows, random);
    tensor->columns = mutated_side(old.columns, random);
    if (dl_random_below(random, 8) == 0) {
        tensor->dtype = (enum dl_dtype)dl_random_below(random, DL_DTYPE_COUNT);
    }
    size_t size = dl_tensor_size(tensor);
    tensor->data = calloc(1, size + 1);
    for (size_t at = 0; old_size > 0 && at < size; at += old_size) {
        memcpy((char *)tensor->data + at, old.data, dl_min(old_size, size - at));
    }
    free(old.data);
}

static void mutate_tensor(struct dl_tensors *tensors, struct dl_random *random) {
    struct dl_tensor *tensor = &tensors->items[dl_random_below(random, (uint32_t)tensors->count)];
    size_t count = tensor->rows * tensor->columns;
    size_t choice = dl_random_below(random, 10);
    if (choice == 0) {
        free(tensor->data);
        tensors->count--;
        memmove(tensor, tensor + 1,
                (size_t)(tensors->items + tensors->count - tensor) * sizeof *tensor);
    } else if (choice < 4 || count == 0) {
        reshape(tensor, random);
    } else if (choice == 4) {
        double value = awkward_number(random);
        for (size_t i = 0; i < count; i++) {
            set_value(tensor, i, value);
        }
    } else if (choice == 5) {
        LLVMFuzzerMutate(tensor->data, dl_tensor_size(tensor), dl_tensor_size(tensor));
    } else {
        set_value(tensor, dl_random_below(random, (uint32_t)count), awkward_number(random));
    }
}

static void forge_content(struct dl_buffer *forged, struct dl_text file, struct dl_random *random) {
    struct dl_error error;
    struct dl_tensors tensors = {0};
    char *description = NULL;
    if (dl_safetensors_read(&tensors, &description, (struct dl_file_kind){"dlrce", UINT_MAX}, file,
                            &error) != DL_OK) {
        return;
    }
    char *mutated = NULL;
    if (tensors.count > 0 && dl_random_below(random, 2) == 0) {
        mutate_tensor(&tensors, random);
    } else {
        mutated = mutated_json(dl_text_of(description), random);
    }
    dl_safetensors_write(forged, (struct dl_file_kind){"dlrce", 1}, mutated ? mutated : description,
                         &tensors, &error);
    free(mutated);
    free(description);
    dl_tensors_release(&tensors);
}

/* The header's shapes and offsets are read before the checksum can be. */
static void forge_header(struct dl_buffer *forged, struct dl_text file, struct dl_random *random) {
    uint64_t size = 0;
    memcpy(&size, file.bytes, dl_min(sizeof size, file.size));
    if (file.size < sizeof size || size > file.size - sizeof size) {
        return;
    }
    size_t values_at = sizeof size + size;
    char *header = mutated_json((struct dl_text){file.bytes + sizeof size, size}, random);
    if (header) {
        size = strlen(header);
        dl_buffer_append(forged, &size, sizeof size);
        dl_buffer_append_string(forged, header);
        dl_buffer_append(forged, file.bytes + values_at, file.size - values_at);
    }
    free(header);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    struct dl_random random = dl_random_seed(seed);
    struct dl_text file = {(const char *)data, size};
    struct dl_buffer forged = {.limit = DL_MAX_CHECKPOINT_BYTES};
    size_t choice = dl_random_below(&random, 16);
    if (choice > 1) {
        forge_content(&forged, file, &random);
    } else if (choice == 1) {
        forge_header(&forged, file, &random);
    }
    size = replace_input(data, size, capacity, dl_buffer_text(&forged));
    dl_buffer_release(&forged);
    return size;
}
