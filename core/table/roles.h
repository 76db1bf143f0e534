/* Which column plays which part in a question. All text is borrowed. */
#ifndef DL_TABLE_ROLES_H
#define DL_TABLE_ROLES_H

#include "core/base/common.h"

enum dl_role { DL_ROLE_PROXY, DL_ROLE_M_BIAS, DL_ROLE_CONFOUNDER, DL_ROLE_COUNT };

/* As a job spells them. */
static const char *const dl_role_names[DL_ROLE_COUNT] = {"proxies", "m_bias", "confounders"};

enum { DL_LABEL_SIZE = 260 };

/* One value of a two-valued column, as a user would name it. */
struct dl_label {
    enum { DL_LABEL_ABSENT, DL_LABEL_NUMBER, DL_LABEL_BOOLEAN, DL_LABEL_TEXT } kind;
    double number; /* also 1 or 0 for a boolean */
    char text[DL_LABEL_SIZE];
};

struct dl_roles {
    const char *treatment;
    const char *outcome;
    struct dl_label treated_value;
    struct dl_label outcome_value; /* the value of a two-valued outcome that counts as 1 */
    const char **covariates[DL_ROLE_COUNT];
    size_t covariate_count[DL_ROLE_COUNT];
};

#endif
