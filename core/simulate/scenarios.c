#include "core/simulate/scenarios.h"

#include "core/base/number.h"

#include <math.h>
#include <string.h>

enum { DIGITS = 7 };

static double coin(struct dl_random *random, double chance) {
    return dl_random_uniform(random) < chance;
}

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

struct hidden {
    double z;
    double l;
    double f;
};

static struct hidden two_classes(struct dl_random *random) {
    struct hidden hidden;
    hidden.z = coin(random, 0.5);
    hidden.l = coin(random, 0.5);
    hidden.f = coin(random, 0.5);
    return hidden;
}

/* How four proxies and three M-bias variables reflect the hidden causes. */
struct loadings {
    double z[4];
    double l[3];
    double f[3];
    double m_noise;
};

static const struct loadings CLASS_LOADINGS = {
    {1.2, 1.0, -0.8, 0.9}, {1.5, 1.0, 1.3}, {1.2, 1.4, 0.9}, 0.6};
static const struct loadings GAUSSIAN_LOADINGS = {
    {0.9, 0.7, -0.6, 0.8}, {0.9, 0.5, 0.8}, {0.5, 0.9, 0.7}, 0.7};

static void observe(struct dl_simulated_row *row, struct hidden hidden,
                    const struct loadings *loadings, struct dl_random *random) {
    for (size_t i = 0; i < DL_COUNT(loadings->z); i++) {
        row->q[i] = loadings->z[i] * hidden.z + dl_random_normal(random);
    }
    for (size_t i = 0; i < DL_COUNT(loadings->l); i++) {
        row->m[i] = loadings->l[i] * hidden.l + loadings->f[i] * hidden.f +
                    loadings->m_noise * dl_random_normal(random);
    }
}

static double effect_of_m(const struct dl_simulated_row *row) {
    return 0.4 * row->m[0] + 0.3 * row->m[1] - 0.2 * row->m[2];
}

static void add_outcome(struct dl_simulated_row *row, double untreated, double effect,
                        struct dl_random *random) {
    row->true_cate = effect;
    row->y = untreated + effect * row->w + dl_random_normal(random);
}

/* Section IV-B of the paper, which leaves three coefficients open: here 0.5, 1 and 1.
 * Knob: whether the outcome is the nonlinear one. */
static void draw_paper(struct dl_simulated_row *row, const double *knobs,
                       struct dl_random *random) {
    struct hidden hidden = two_classes(random);
    for (size_t i = 0; i < 3; i++) {
        row->q[i] = hidden.z * (1 + dl_random_normal(random));
    }
    double m = 0.5 * hidden.l + hidden.f;
    row->m[0] = m;
    row->w = coin(random, logistic(-1 - 0.25 * (hidden.l + hidden.z)));
    double base = knobs[0] != 0 ? (hidden.l + 1) * m + 2 * hidden.f : (3 + 2 * hidden.f) * m;
    add_outcome(row, 2 + base + 3 * hidden.z, 3, random);
}

/* Knobs: the pull of Z on the treatment, that of L, and how much the effect varies. */
static void draw_classes(struct dl_simulated_row *row, const double *knobs,
                         struct dl_random *random) {
    struct hidden hidden = two_classes(random);
    observe(row, hidden, &CLASS_LOADINGS, random);
    row->w = coin(random, logistic(knobs[0] * (hidden.z - 0.5) + knobs[1] * (hidden.l - 0.5)));
    double bend = knobs[2] * (sin(row->m[0]) + 0.5 * hidden.f * row->m[1]);
    add_outcome(row, 2 + 3 * hidden.z + 4 * hidden.f + effect_of_m(row) + bend,
                3 + knobs[2] * 1.5 * tanh(row->m[0] - 1.35), random);
}

/* Knobs: the effect of F on the outcome, and whether the outcome is yes/no. */
static void draw_gaussian(struct dl_simulated_row *row, const double *knobs,
                          struct dl_random *random) {
    struct hidden hidden;
    hidden.z = dl_random_normal(random);
    hidden.l = dl_random_normal(random);
    hidden.f = dl_random_normal(random);
    observe(row, hidden, &GAUSSIAN_LOADINGS, random);
    double *c = row->c;
    c[0] = dl_random_normal(random);
    c[1] = coin(random, 0.4);
    row->w = coin(random, logistic(1.2 * hidden.z + hidden.l + 0.4 * c[0] - 0.5 * c[1]));
    double base = 2.5 * hidden.z + knobs[0] * hidden.f + effect_of_m(row) + 0.8 * c[0] + c[1];
    if (knobs[1] == 0) {
        add_outcome(row, 2 + base, 3, random);
        return;
    }
    double untreated = logistic(0.6 * base - 0.8);
    row->true_cate = logistic(0.6 * base + 0.2) - untreated;
    row->y = coin(random, untreated + row->w * row->true_cate);
}

/* Knobs: the pull of Z on the treatment, and that of L. */
static void draw_spend(struct dl_simulated_row *row, const double *knobs,
                       struct dl_random *random) {
    struct hidden hidden = two_classes(random);
    observe(row, hidden, &CLASS_LOADINGS, random);
    row->w = coin(random, logistic(knobs[0] * (hidden.z - 0.5) + knobs[1] * (hidden.l - 0.5)));
    double basket = 20 + 20 * hidden.z + 30 * hidden.f;
    double buys = coin(random, 0.1 + 0.15 * hidden.z + 0.25 * hidden.f + 0.15 * row->w);
    row->y = buys * basket * exp(0.6 * dl_random_normal(random) - 0.18);
    row->true_cate = 0.15 * basket;
}

static void draw_measured(struct dl_simulated_row *row, const double *knobs,
                          struct dl_random *random) {
    (void)knobs;
    double *c = row->c;
    for (size_t i = 0; i < 8; i++) {
        c[i] = dl_random_normal(random);
    }
    row->w = coin(random, logistic(0.8 * c[0] - 0.6 * c[1] + 0.4 * (c[2] * c[2] - 1)));
    add_outcome(row, 2 * c[0] + c[1] * c[4] + c[2] * c[2], 3 + c[0] + sin(2 * c[3]), random);
}

static void draw_wrong_roles(struct dl_simulated_row *row, const double *knobs,
                             struct dl_random *random) {
    (void)knobs;
    double common = 0.7 * dl_random_normal(random);
    for (size_t i = 0; i < 7; i++) {
        *(i < 4 ? &row->q[i] : &row->m[i - 4]) = common + dl_random_normal(random);
    }
    const double *q = row->q;
    row->w = coin(random, logistic(q[0] - 0.5 * q[1] + 0.5 * row->m[0]));
    add_outcome(row, 3 * q[0] - 1.5 * q[1] + q[2] + row->m[0], 3, random);
}

const struct dl_scenario dl_scenarios[] = {
    {"paper-linear", "the paper's generator, linear outcome", 3, 1, 0, draw_paper, {0}},
    {"paper-nonlinear", "the paper's generator, nonlinear outcome", 3, 1, 0, draw_paper, {1}},
    {"m-bias", "M-bias alone; yes/no hidden causes", 4, 3, 0, draw_classes, {0, 3, 0}},
    {"proxy-bias", "a hidden confounder alone", 4, 3, 0, draw_classes, {2.5, 0, 0}},
    {"both", "a hidden confounder and M-bias", 4, 3, 0, draw_classes, {1, 3, 0}},
    {"both-varied", "both, and an effect that varies with m1", 4, 3, 0, draw_classes, {-2, 3, 1}},
    {"gaussian", "Gaussian hidden causes and measured confounders", 4, 3, 2, draw_gaussian, {0, 0}},
    {"gaussian-binary", "gaussian, with a yes/no outcome", 4, 3, 2, draw_gaussian, {0, 1}},
    {"gaussian-m-bias", "M-bias that the data can barely reveal", 4, 3, 2, draw_gaussian, {-3, 0}},
    {"spend", "revenue: mostly zero, with a long tail", 4, 3, 0, draw_spend, {-1.5, 3}},
    {"spend-trial", "spend, with treatment at random", 4, 3, 0, draw_spend, {0, 0}},
    {"measured", "nothing hidden; plain adjustment is right", 0, 0, 8, draw_measured, {0}},
    {"wrong-roles", "plain confounders named as q and m", 4, 3, 0, draw_wrong_roles, {0}},
    {0},
};

const struct dl_scenario *dl_scenario_find(const char *name) {
    const struct dl_scenario *scenario = dl_scenarios;
    while (scenario->name && strcmp(scenario->name, name) != 0) {
        scenario++;
    }
    return scenario->name ? scenario : NULL;
}

static void write_names(struct dl_buffer *csv, char letter, size_t count) {
    for (size_t i = 1; i <= count; i++) {
        dl_buffer_format(csv, "%c%zu,", letter, i);
    }
}

static void write_values(struct dl_buffer *csv, const double *values, size_t count, char after) {
    for (size_t i = 0; i < count; i++) {
        dl_number_append(csv, values[i], DIGITS);
        dl_buffer_append(csv, &after, 1);
    }
}

void dl_scenario_write(struct dl_buffer *csv, const struct dl_scenario *scenario, uint64_t seed,
                       size_t first, size_t end) {
    if (first == 0) {
        write_names(csv, 'q', scenario->proxies);
        write_names(csv, 'm', scenario->m_bias);
        write_names(csv, 'c', scenario->confounders);
        dl_buffer_append_string(csv, "w,y,true_cate\n");
    }
    /* A branch of its own, so that a job with the same seed shares no randomness with its data. */
    struct dl_random table = dl_random_fork(dl_random_seed(seed), UINT64_MAX);
    for (size_t number = first; number < end; number++) {
        struct dl_random random = dl_random_fork(table, number);
        struct dl_simulated_row row;
        scenario->draw(&row, scenario->knobs, &random);
        write_values(csv, row.q, scenario->proxies, ',');
        write_values(csv, row.m, scenario->m_bias, ',');
        write_values(csv, row.c, scenario->confounders, ',');
        write_values(csv, (double[]){row.w, row.y}, 2, ',');
        write_values(csv, &row.true_cate, 1, '\n');
    }
}
