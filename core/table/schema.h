/* The one encoder from typed columns to model inputs, the same in training and in prediction.
 *
 *   a number      is standardised, and held within its training range plus one deviation
 *   two values    become 0 and 1
 *   categories    become one 0/1 feature each
 *
 * A missing value or an unknown category takes the features' training means. A column that had
 * missing values in training also gets a last feature, which is 1 where the value is missing.
 * Threads may share a finished schema. */
#ifndef DL_TABLE_SCHEMA_H
#define DL_TABLE_SCHEMA_H

#include "core/table/roles.h"
#include "core/table/table.h"

#include <jansson.h>

enum dl_field_kind { DL_FIELD_NUMBER, DL_FIELD_BINARY, DL_FIELD_CATEGORY, DL_FIELD_KIND_COUNT };

/* One column, and how it is encoded. */
struct dl_field {
    const char *name;
    enum dl_role role;
    enum dl_type type;
    enum dl_field_kind kind;
    bool has_missing;
    double center; /* the feature is (value - center) / scale */
    double scale;
    double low; /* in the column's units */
    double high;
    struct dl_levels levels;
    size_t width;  /* features, not counting the one for missing */
    float *means;  /* [width] */
    size_t offset; /* of its first feature; set by dl_schema_lay_out */
};

/* Starts zeroed. */
struct dl_schema {
    struct dl_arena arena;
    struct dl_field *fields; /* the covariates, ordered by role and then by name */
    size_t field_count;
    struct dl_field outcome;
    size_t feature_count;
    struct dl_span fields_of[DL_ROLE_COUNT];
    struct dl_span features_of[DL_ROLE_COUNT];
};

/* Why a row's prediction rests on less than the others'. */
enum dl_row_flag {
    DL_FLAG_UNKNOWN_CATEGORY = 1,
    DL_FLAG_OUT_OF_RANGE = 2,
    DL_FLAG_UNEXPECTED_MISSING = 4, /* in a column that had none in training */
};

/* Learns how to encode `column`, which has at least one value. Recodes a category column in place
 * to the levels that occur in it. Allocates from the schema that `field` belongs to. */
enum dl_status dl_field_fit(struct dl_field *field, struct dl_schema *schema,
                            struct dl_column *column, size_t rows, struct dl_error *error);

/* The field that a feature comes from. */
const struct dl_field *dl_schema_field_of(const struct dl_schema *schema, size_t feature);

/* Numbers the features, once the fields are all there. */
void dl_schema_lay_out(struct dl_schema *schema);

/* Creates a table with a column for each field, and after those an optional one for `id_column`
 * unless that is NULL. It is ready for load.h, and borrows from both. */
enum dl_status dl_schema_create_table(struct dl_table *table, const struct dl_schema *schema,
                                      const char *id_column, size_t rows, struct dl_error *error);

/* Encodes `rows` of columns[field_count] into features[rows.count][feature_count]. Adds enum
 * dl_row_flag bits to flags[rows.count], unless that is NULL. */
void dl_schema_encode(float *features, uint8_t *flags, const struct dl_schema *schema,
                      const struct dl_column *columns, struct dl_span rows);

/* The stored form. NULL without memory. */
json_t *dl_schema_to_json(const struct dl_schema *schema);
/* Fills a zeroed schema from untrusted JSON. The caller releases it even on failure. */
enum dl_status dl_schema_from_json(struct dl_schema *schema, json_t *json, struct dl_error *error);

void dl_schema_release(struct dl_schema *schema);

#endif
