/* Writes numbers as text, several times faster than printf. Any thread may call. */
#ifndef DL_BASE_NUMBER_H
#define DL_BASE_NUMBER_H

#include "core/base/buffer.h"

/* As "%.*g" would, for 1 to 15 `digits`, except that a value within rounding of a tie may go either
 * way. Appends nothing for a value that is not finite. */
void dl_number_append(struct dl_buffer *buffer, double value, int digits);

/* With the fewest digits that read back as the same double, or as the same float if `is_single`. */
void dl_number_append_exact(struct dl_buffer *buffer, double value, bool is_single);

#endif
