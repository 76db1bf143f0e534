/* Decides what the data can identify, and widens the interval over what they cannot. */
#ifndef DL_METHODS_EXACT_IDENTIFICATION_H
#define DL_METHODS_EXACT_IDENTIFICATION_H

#include "core/methods/exact/checks.h"

/* How far the effects that the data allow reach beyond each end of the sampling interval. */
struct exact_doubt {
    double below;
    double above;
};

struct exact_verdict {
    unsigned adjustments; /* for the estimate */
    unsigned for_checks;  /* the same, but with Z wherever the proxies can show it */
    bool z_is_weak;
    struct exact_doubt of_z;
    struct exact_doubt of_f;
};

enum dl_status exact_identify(struct exact_verdict *verdict, const struct exact_case *fitted,
                              struct dl_error *error);

/* Widens the interval as the verdict requires, and warns `weakly_identified` where that matters. */
struct dl_estimate exact_allow_for_doubt(struct dl_estimate ate, struct dl_warnings *warnings,
                                         const struct exact_verdict *verdict);

/* The effect from a regression with these adjustments, and no terms chosen from the data. */
enum dl_status exact_plain_effect(struct exact_effect *effect, const struct exact_case *fitted,
                                  unsigned adjustments, struct dl_error *error);

#endif
