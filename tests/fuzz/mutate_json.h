/* Mutations that leave JSON well formed, so that they reach the code behind its parser. */
#ifndef TESTS_FUZZ_MUTATE_JSON_H
#define TESTS_FUZZ_MUTATE_JSON_H

#include "core/math/random.h"
#include "tests/fuzz/fuzz.h"

/* `text` with one member, at any depth, changed, dropped or repeated. The caller frees it. NULL if
 * `text` is not JSON. */
char *mutated_json(struct dl_text text, struct dl_random *random);

/* A number at or near the edge of what some type or check allows. May be infinite, or NaN. */
double awkward_number(struct dl_random *random);

/* Puts `text` in data[capacity] and gives its size. If it does not fit, mutates the bytes. */
size_t replace_input(uint8_t *data, size_t size, size_t capacity, struct dl_text text);

#endif
