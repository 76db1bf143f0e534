/* The schema as a checkpoint stores it. */
#include "core/base/json.h"
#include "core/base/safetensors.h"
#include "core/table/limits.h"
#include "core/table/schema.h"

static const char *const kind_names[DL_FIELD_KIND_COUNT] = {
    [DL_FIELD_NUMBER] = "number", [DL_FIELD_BINARY] = "binary", [DL_FIELD_CATEGORY] = "category"};

static json_t *field_to_json(const struct dl_field *field) {
    json_t *levels = json_array();
    json_t *means = json_array();
    for (size_t i = 0; i < field->levels.count; i++) {
        dl_json_append(&levels, json_string(field->levels.labels[i]));
    }
    for (size_t i = 0; i < field->width; i++) {
        dl_json_append(&means, json_real(field->means[i]));
    }
    return json_pack("{ss ss ss ss sb sf sf sf sf so so}", "name", field->name, "role",
                     dl_role_names[field->role], "type", dl_type_names[field->type], "kind",
                     kind_names[field->kind], "has_missing", field->has_missing, "center",
                     field->center, "scale", field->scale, "low", field->low, "high", field->high,
                     "levels", levels, "means", means);
}

json_t *dl_schema_to_json(const struct dl_schema *schema) {
    json_t *covariates = json_array();
    for (size_t i = 0; i < schema->field_count; i++) {
        dl_json_append(&covariates, field_to_json(&schema->fields[i]));
    }
    json_t *outcome = field_to_json(&schema->outcome);
    json_object_del(outcome, "role");
    return json_pack("{so so}", "covariates", covariates, "outcome", outcome);
}

static bool levels_from_json(struct dl_field *field, struct dl_arena *arena, json_t *levels,
                             json_t *means) {
    for (size_t i = 0; i < json_array_size(levels); i++) {
        const char *label = json_string_value(json_array_get(levels, i));
        int level = 0;
        if (!label || dl_levels_add(&level, &field->levels, dl_text_of(label)) != DL_OK ||
            (size_t)level != i) {
            arena->failed |= field->levels.arena.failed;
            return false;
        }
    }
    field->width = field->kind == DL_FIELD_CATEGORY ? field->levels.count : 1;
    field->means = dl_arena_array(arena, field->width, sizeof *field->means);
    bool sound = field->means && field->width > 0 && json_array_size(means) == field->width;
    for (size_t i = 0; sound && i < field->width; i++) {
        double mean = dl_json_number_or_nan(json_array_get(means, i));
        sound = mean >= 0 && mean <= 1;
        field->means[i] = sound ? (float)mean : 0;
    }
    return sound;
}

static bool field_from_json(struct dl_field *field, struct dl_arena *arena, json_t *json) {
    const char *name = NULL;
    const char *role_name = dl_role_names[0];
    const char *type_name = NULL;
    const char *kind_name = NULL;
    bool has_missing = false;
    json_t *levels = NULL;
    json_t *means = NULL;
    if (!dl_json_read(json, "s?ssbffffoo", "name", &name, "role", &role_name, "type", &type_name,
                      "kind", &kind_name, "has_missing", &has_missing, "center", &field->center,
                      "scale", &field->scale, "low", &field->low, "high", &field->high, "levels",
                      &levels, "means", &means)) {
        return false;
    }
    int role = dl_text_index(role_name, dl_role_names, DL_ROLE_COUNT);
    int type = dl_text_index(type_name, dl_type_names, DL_TYPE_CATEGORY + 1);
    int kind = dl_text_index(kind_name, kind_names, DL_FIELD_KIND_COUNT);
    if (role < 0 || type < 0 || kind < 0 || strlen(name) > DL_MAX_NAME_BYTES ||
        (kind == DL_FIELD_CATEGORY) != (type == DL_TYPE_CATEGORY) || field->scale <= 0) {
        return false;
    }
    field->name = dl_arena_text(arena, dl_text_of(name));
    field->role = (enum dl_role)role;
    field->type = (enum dl_type)type;
    field->kind = (enum dl_field_kind)kind;
    field->has_missing = has_missing;
    return levels_from_json(field, arena, levels, means);
}

enum dl_status dl_schema_from_json(struct dl_schema *schema, json_t *json, struct dl_error *error) {
    json_t *covariates = json_object_get(json, "covariates");
    size_t count = json_array_size(covariates);
    bool sound =
        json_is_array(covariates) && count <= DL_MAX_COLUMNS &&
        field_from_json(&schema->outcome, &schema->arena, json_object_get(json, "outcome"));
    schema->fields = dl_arena_array(&schema->arena, sound ? count : 0, sizeof *schema->fields);
    for (size_t i = 0; sound && schema->fields && i < count; i++) {
        struct dl_field *field = &schema->fields[schema->field_count++];
        sound = field_from_json(field, &schema->arena, json_array_get(covariates, i)) &&
                (i == 0 || field[-1].role <= field->role);
    }
    if (!schema->fields || schema->arena.failed) {
        return dl_fail_memory(error);
    }
    dl_schema_lay_out(schema);
    return sound && schema->feature_count <= DL_MAX_FEATURES
               ? DL_OK
               : dl_fail_damaged(error, "its column schema is malformed");
}
