/* The whole server, inside the fuzzer's process and on loopback. It serves the folder "data", which
 * holds one dataset, comparison, job and model, and it has no workers. */
#ifndef TESTS_FUZZ_SERVICE_H
#define TESTS_FUZZ_SERVICE_H

#include "tests/fuzz/fuzz.h"

/* `line` is a method and an address, and each of `headers` ends in a line feed. In the address and
 * the body, @dataset, @comparison, @job and @model stand for their ids.
 *
 * Requires a sound reply that blames nothing on the server, and deletes whatever was created. */
void service_try(struct dl_text line, struct dl_text headers, struct dl_text body);

#endif
