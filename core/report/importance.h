/* Which covariates drive the effect. Any thread may call. */
#ifndef DL_REPORT_IMPORTANCE_H
#define DL_REPORT_IMPORTANCE_H

#include "core/report/report.h"

/* The places of the model's fields, the most important first. Lives in `arena`; NULL on failure. */
size_t *dl_fields_by_importance(struct dl_arena *arena, const struct dl_model *model,
                                struct dl_error *error);

#endif
