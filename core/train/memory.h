/* How much memory a job will take, worked out before any row is read. Any thread may call. */
#ifndef DL_TRAIN_MEMORY_H
#define DL_TRAIN_MEMORY_H

#include "core/model/settings.h"

/* Bytes at the peak. Both err high. */
struct dl_needs {
    size_t to_prepare;
    size_t in_all;
};

/* For settings whose "rest" is resolved. A column that the profile lacks counts for nothing. */
struct dl_needs dl_job_needs(const struct dl_settings *settings, const struct dl_profile *profile,
                             size_t threads);

#endif
