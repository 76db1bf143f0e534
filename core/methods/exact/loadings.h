/* How each column follows its latents, and how well the rows reveal those. Any thread may call. */
#ifndef DL_METHODS_EXACT_LOADINGS_H
#define DL_METHODS_EXACT_LOADINGS_H

#include "core/methods/exact/checks.h"

/* Stores DL_LOADINGS_TENSOR. */
enum dl_status exact_export_loadings(struct dl_tensors *tensors, const struct exact_case *fitted,
                                     struct dl_error *error);

#endif
