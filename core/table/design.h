/* How a study's rows were sampled: their weights and their clusters. For study.c. */
#ifndef DL_TABLE_DESIGN_H
#define DL_TABLE_DESIGN_H

#include "core/table/cast.h"
#include "core/table/study.h"

/* Checks the weights, and makes those of 0 missing. Replaces each cluster's name with its rank
 * among the names, so that nothing depends on the order of the rows. */
enum dl_status dl_design_prepare(struct dl_cast *cast, struct dl_error *error);

/* Once the cast's rows are the study's, and it has its arms: gives it their weights and clusters,
 * or says why they leave too little to go on. */
enum dl_status dl_design_apply(struct dl_study *study, const struct dl_cast *cast,
                               struct dl_error *error);

#endif
