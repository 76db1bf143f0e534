/* Stata, SPSS and SAS files, through ReadStat.
 *
 * ReadStat has had memory faults, so a server never calls it itself. It runs `dlrce convert`, under
 * caps on memory and time, and reads what that writes: one line of JSON, and then CSV. The JSON is
 * {"COLUMN": {"LABEL": CODE, ...}, ...}, for the columns whose codes were replaced by their labels.
 */
#ifndef DL_TABLE_STAT_FILES_H
#define DL_TABLE_STAT_FILES_H

#include "core/base/error.h"
#include "core/base/text.h"

#include <stdio.h>

/* "dta", "sav", "sas7bdat" or "xpt", from a file's first bytes; or NULL. */
const char *dl_stat_format_of(struct dl_text head);

/* For the converter's process alone. `charset` may be NULL. */
enum dl_status dl_stat_convert(FILE *output, const char *path, const char *format,
                               const char *charset, struct dl_error *error);

#endif
