/* Finds covariates that all but give away the treatment or the outcome, alone or together. Such a
 * column usually came after the treatment, and adjusting for it distorts the effect. Any thread may
 * call. */
#ifndef DL_TRAIN_LEAKS_H
#define DL_TRAIN_LEAKS_H

#include "core/table/study.h"

/* Fails where some columns together determine either. Otherwise adds warnings to the study. */
enum dl_status dl_find_leaks(struct dl_study *study, struct dl_error *error);

#endif
