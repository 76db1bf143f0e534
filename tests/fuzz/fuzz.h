/* libFuzzer's entry points, and what the targets share. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "core/base/buffer.h"
#include "core/base/json.h"

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* A broken promise ends the run as a crash does, so that libFuzzer keeps the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_abort(const char *file, int line, const char *promise);

/* Requires an error that blames the input, and that can be sent as JSON. */
void fuzz_require_refusal(const struct dl_error *error);

/* Splits off the text before the first `mark`, and drops the mark. Without one, that is all. */
struct dl_text fuzz_take_until(struct dl_text *text, const char *mark);

#endif
