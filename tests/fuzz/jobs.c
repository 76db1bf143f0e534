/* Sends the input as the body of POST /v1/jobs, which parses it and checks it against the data. */
#include "tests/fuzz/mutate_json.h"
#include "tests/fuzz/service.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    service_try(dl_text_of("POST /v1/jobs"), dl_text_of("Content-Type: application/json\n"),
                (struct dl_text){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    struct dl_random random = dl_random_seed(seed);
    char *mutated = dl_random_below(&random, 8) > 0
                        ? mutated_json((struct dl_text){(const char *)data, size}, &random)
                        : NULL;
    size = replace_input(data, size, capacity, dl_text_of(mutated ? mutated : ""));
    free(mutated);
    return size;
}
