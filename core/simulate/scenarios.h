/* Simulated tables whose true effects are known. Any thread may call.
 *
 *   Z -> Q      L, F -> M      Z, L, C -> W      W, Z, M, F, C -> Y      (Z, L and F are hidden)
 *
 * The columns are q1.. (proxies), m1.. (M-bias variables), c1.. (measured confounders), w, y, and
 * true_cate, the row's expected effect given all that is hidden. That last one is never an input.
 */
#ifndef DL_SIMULATE_SCENARIOS_H
#define DL_SIMULATE_SCENARIOS_H

#include "core/base/buffer.h"
#include "core/math/random.h"

enum { DL_MAX_SIMULATED_PER_ROLE = 12 };

struct dl_simulated_row {
    double q[DL_MAX_SIMULATED_PER_ROLE];
    double m[DL_MAX_SIMULATED_PER_ROLE];
    double c[DL_MAX_SIMULATED_PER_ROLE];
    double w;
    double y;
    double true_cate;
};

struct dl_scenario {
    const char *name;
    const char *summary;
    size_t proxies;
    size_t m_bias;
    size_t confounders;
    void (*draw)(struct dl_simulated_row *row, const double *knobs, struct dl_random *random);
    double knobs[3]; /* what each means is up to `draw` */
};

/* Ends in one whose name is NULL. */
extern const struct dl_scenario dl_scenarios[];

/* NULL if there is none of that name. */
const struct dl_scenario *dl_scenario_find(const char *name);

/* Appends rows `first` up to `end` as CSV, after the header if `first` is 0. A row depends only on
 * the seed and its number. */
void dl_scenario_write(struct dl_buffer *csv, const struct dl_scenario *scenario, uint64_t seed,
                       size_t first, size_t end);

#endif
