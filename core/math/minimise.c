#include "core/math/minimise.h"

#include <lbfgs.h>
#include <math.h>
#include <string.h>

/* Likelihoods of latent models have long curved valleys, which take a long memory to learn. */
enum { MEMORY = 40, WINDOW = 6, MOST_LINE_STEPS = 12 };

struct search {
    const struct dl_descent *descent;
    struct dl_error *error;
    enum dl_status status;
    double *best_point;
    double best_loss;
    double recent[WINDOW];
};

static double evaluate(void *payload, const double *point, double *gradient, const int count,
                       const double step) {
    (void)step;
    struct search *search = payload;
    double loss = INFINITY;
    if (search->status == DL_OK) {
        search->status = search->descent->objective(&loss, gradient, point,
                                                    search->descent->payload, search->error);
    }
    if (search->status != DL_OK || !isfinite(loss)) {
        /* A high, flat plateau sends the line search back. */
        memset(gradient, 0, (size_t)count * sizeof *gradient);
        return 2 * fabs(search->best_loss) + 1;
    }
    if (loss < search->best_loss) {
        search->best_loss = loss;
        memcpy(search->best_point, point, (size_t)count * sizeof *point);
    }
    return loss;
}

static int should_end(void *payload, const double *point, const double *gradient, const double loss,
                      const double point_norm, const double gradient_norm, const double step,
                      int count, int iteration, int line_steps) {
    (void)point, (void)gradient, (void)point_norm, (void)gradient_norm, (void)step, (void)count;
    (void)line_steps;
    struct search *search = payload;
    double *earlier = &search->recent[iteration % WINDOW];
    bool settled = iteration > WINDOW && *earlier - loss < search->descent->tolerance;
    *earlier = loss;
    return settled || search->status != DL_OK;
}

enum dl_status dl_minimise(double *loss, double *point, const struct dl_descent *descent,
                           struct dl_error *error) {
    int count = (int)descent->count;
    double *moving = lbfgs_malloc(count);
    if (!moving) {
        return dl_fail_memory(error);
    }
    memcpy(moving, point, descent->count * sizeof *point);
    lbfgs_parameter_t settings;
    lbfgs_parameter_init(&settings);
    settings.m = MEMORY;
    settings.epsilon = 1e-9;
    settings.max_iterations = (int)descent->most_steps;
    settings.max_linesearch = MOST_LINE_STEPS;
    struct search search = {descent, error, DL_OK, point, INFINITY, {0}};
    int result = lbfgs(count, moving, NULL, evaluate, should_end, &search, &settings);
    lbfgs_free(moving);
    *loss = search.best_loss;
    return result == LBFGSERR_OUTOFMEMORY ? dl_fail_memory(error) : search.status;
}
