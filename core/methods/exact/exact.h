/* What the default method needs of "dlrce-exact", beyond method.h. */
#ifndef DL_METHODS_EXACT_EXACT_H
#define DL_METHODS_EXACT_EXACT_H

#include "core/methods/exact/misfit.h"
#include "core/methods/method.h"

extern const struct dl_method dl_method_exact;

/* Like the method's `fit`, but leaves it to the caller to act on `misfit`, which starts zeroed.
 * Where there is any, it gives only the estimate, unless `despite_misfit`. */
enum dl_status exact_fit(struct dl_fit *fit, struct exact_misfit *misfit, bool despite_misfit,
                         const struct dl_study *study, struct dl_run *run, struct dl_error *error);

#endif
