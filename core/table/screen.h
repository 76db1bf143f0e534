/* Finds covariates that add nothing, or that make the question unanswerable. Used by study.c. */
#ifndef DL_TABLE_SCREEN_H
#define DL_TABLE_SCREEN_H

#include "core/table/cast.h"

/* Judges column `index` of a cast whose rows all have a treatment and an outcome. A constant or a
 * copy of an earlier column gets a warning and `*useful` false. One that gives away the treatment
 * or the outcome is an error. */
enum dl_status dl_screen_covariate(bool *useful, struct dl_warnings *warnings,
                                   const struct dl_cast *cast, size_t index,
                                   struct dl_error *error);

#endif
