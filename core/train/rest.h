/* What "confounders": "rest" means for one table. Any thread may call. */
#ifndef DL_TRAIN_REST_H
#define DL_TRAIN_REST_H

#include "core/model/settings.h"

/* Lists as confounders the columns that have no other part and are not excluded, and warns of those
 * that cannot serve. Does nothing unless settings->takes_rest. */
enum dl_status dl_resolve_rest(struct dl_settings *settings, struct dl_warnings *warnings,
                               const struct dl_profile *profile, struct dl_error *error);

#endif
