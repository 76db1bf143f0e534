/* Trees split between the quantiles of an input. A value's bin is how many edges lie below it. Any
 * thread may call. */
#ifndef DL_LEARN_BINS_H
#define DL_LEARN_BINS_H

#include "core/base/common.h"

enum { DL_BINS = 64, DL_EDGES = DL_BINS - 1 };

/* Fills edges[DL_EDGES] for values[count], which are in random order, and returns how many are in
 * use. No value is above the rest. */
size_t dl_find_edges(float *edges, const float *values, size_t count);

/* Fills bins[count], by edges[DL_EDGES]. */
void dl_bin(uint8_t *bins, const float *values, size_t count, const float *edges);

#endif
