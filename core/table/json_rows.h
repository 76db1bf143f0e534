/* Tables as JSON clients send them. Any thread may call. */
#ifndef DL_TABLE_JSON_ROWS_H
#define DL_TABLE_JSON_ROWS_H

#include "core/base/buffer.h"
#include "core/base/json.h"

/* Whether text with no declared type starts as a JSON table does. */
bool dl_looks_like_json(struct dl_text head);

/* `*rows` becomes a new array of objects, from {"rows": [...]}, a bare array of objects, or
 * either of MLflow's forms: {"dataframe_records": [...]}, and {"dataframe_split": {"columns":
 * [...], "data": [[...]]}}. `*key` is the member that held them, or NULL. */
enum dl_status dl_json_rows_of(json_t **rows, const char **key, json_t *json,
                               struct dl_error *error);

/* Appends such rows as CSV, with a column for every key that any of them has. */
enum dl_status dl_json_rows_to_csv(struct dl_buffer *csv, json_t *rows, struct dl_error *error);

#endif
