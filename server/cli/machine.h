/* How much of the machine this process may use, which in a container is less than it can see. Any
 * thread may call. */
#ifndef SERVER_CLI_MACHINE_H
#define SERVER_CLI_MACHINE_H

#include "core/base/common.h"

/* The cores that it may run on, or its control group's CPU quota rounded up if that is less. */
size_t machine_cores(void);

/* Physical memory in bytes, or its control group's limit if that is less. */
size_t machine_memory(void);

/* Raises the limit on open descriptors as far as it may, and returns it. */
size_t machine_descriptors(void);

#endif
