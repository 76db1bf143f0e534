/* Cheap estimates by other routes, which every result carries. */
#ifndef DL_METHODS_CROSS_CHECKS_H
#define DL_METHODS_CROSS_CHECKS_H

#include "core/methods/method.h"

/* Puts these in front of the fit's own: the raw difference; adjustment for every covariate, and for
 * all but the M-bias ones; and, with two proxies or more, proximal least squares. Warns of poor
 * overlap, if the method has not. */
enum dl_status dl_cross_check(struct dl_fit *fit, const struct dl_study *study, struct dl_run *run,
                              struct dl_error *error);

#endif
