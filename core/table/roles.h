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

/* How a treatment or an outcome becomes ones and zeros. At most one of the two is given. */
struct dl_coding {
    struct dl_label value; /* of a column with two */
    struct dl_label above; /* a threshold: a number */
};

struct dl_roles {
    const char *treatment;
    const char *outcome;
    struct dl_coding treated;
    struct dl_coding event; /* of the outcome */
    const char **covariates[DL_ROLE_COUNT];
    size_t covariate_count[DL_ROLE_COUNT];
    const char *id_column; /* these three may be NULL */
    const char *weights;
    const char *cluster;
    bool is_placebo; /* the treatment is to be shuffled */
    double subset;   /* the share of the rows or clusters to keep, or 0 for all */
};

#endif
