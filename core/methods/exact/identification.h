/* Decides what the data can identify, and widens the interval over what they cannot. */
#ifndef DL_METHODS_EXACT_IDENTIFICATION_H
#define DL_METHODS_EXACT_IDENTIFICATION_H

#include "core/methods/exact/checks.h"

struct exact_verdict {
    unsigned adjustments; /* for the estimate */
    unsigned for_checks;  /* the same, but with Z wherever the proxies can show it */
    bool z_is_weak;
    bool f_is_weak;
    /* What the data also allow, as differences from the estimate's own regression. */
    struct dl_estimate other_z;
    struct dl_estimate other_f;
};

enum dl_status exact_identify(struct exact_verdict *verdict, const struct exact_case *fitted,
                              struct dl_error *error);

/* Widens effect->ate as the verdict requires, and warns `weakly_identified` where that matters. */
enum dl_status exact_allow_for_doubt(struct exact_effect *effect, struct dl_warnings *warnings,
                                     const struct exact_verdict *verdict,
                                     const struct exact_case *fitted, struct dl_error *error);

/* The effect from a regression with these adjustments, and no terms chosen from the data. */
enum dl_status exact_plain_effect(struct dl_estimate *ate, const struct exact_case *fitted,
                                  unsigned adjustments, struct dl_error *error);

#endif
