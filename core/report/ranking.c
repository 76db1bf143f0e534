/* Whether the variation in the effects is real: how well the forecasts rank and match the scores.
 */
#include "core/math/statistics.h"
#include "core/report/held_out.h"

#include <math.h>

enum { USUAL_QUANTILES = 5, USUAL_POINTS = 20, FEWEST_IN_BIN = 5 };

/* The stretch of the ranking, by weight and from 0 to 1, that a row shares with those it ties. */
struct rank {
    float from;
    float to;
};

struct ranking {
    struct dl_trial trial;
    struct rank *ranks; /* [count] */
    bool is_flat;       /* every row ties */
};

/* Ranks by `sign` times the forecast, the highest first. */
static enum dl_status rank_rows(struct ranking *ranking, struct dl_arena *arena,
                                const struct dl_inquiry *inquiry, double sign,
                                struct dl_error *error) {
    const struct dl_scores *scores = inquiry->scores;
    struct dl_keyed *order = dl_arena_array(arena, scores->count, sizeof *order);
    ranking->ranks = dl_arena_array(arena, scores->count, sizeof *ranking->ranks);
    if (dl_trial_create(&ranking->trial, arena, inquiry, error) != DL_OK) {
        return error->status;
    }
    for (size_t i = 0; i < scores->count; i++) {
        order[i] = (struct dl_keyed){-sign * scores->rows[i].forecast, i};
    }
    dl_sort_keyed(order, scores->count);
    ranking->is_flat = order[0].key == order[scores->count - 1].key;
    double before = 0;
    for (size_t first = 0, end = 0; first < scores->count; first = end) {
        double after = before;
        for (; end < scores->count && order[end].key == order[first].key; end++) {
            after += scores->rows[order[end].place].weight / scores->terms.total_weight;
        }
        for (size_t i = first; i < end; i++) {
            ranking->ranks[order[i].place] = (struct rank){(float)before, (float)after};
        }
        before = after;
    }
    return DL_OK;
}

/* How much of the row is within the first `share` of the ranking. */
static float part_within(struct rank rank, double share) {
    if (share >= rank.to || share <= rank.from) {
        return share >= rank.to ? 1.0F : 0.0F;
    }
    return (float)((share - rank.from) / (rank.to - rank.from));
}

static const char *note_of(const struct ranking *ranking) {
    return ranking->is_flat ? "no_variation_predicted" : NULL;
}

/* Each bin must be able to hold a few rows of the smaller arm. */
static enum dl_status choose_bins(size_t *bins, size_t usual, const struct dl_inquiry *inquiry,
                                  struct dl_error *error) {
    const struct dl_result *result = &inquiry->model->result;
    size_t most = dl_max(
        dl_min(result->rows_treated, result->rows_used - result->rows_treated) / FEWEST_IN_BIN, 1);
    *bins = inquiry->request.bins ? inquiry->request.bins : dl_min(usual, most);
    return *bins <= most ? DL_OK
                         : DL_FAIL(error, DL_INVALID, "too_few_rows",
                                   "These rows can fill at most %zu bins.", most);
}

static enum dl_status fill_calibration(struct dl_sheet *sheet, struct dl_arena *arena,
                                       const struct dl_inquiry *inquiry, struct dl_error *error) {
    const struct dl_scores *scores = inquiry->scores;
    struct dl_trial trial;
    if (dl_trial_create(&trial, arena, inquiry, error) != DL_OK) {
        return error->status;
    }
    /* A regression on the forecasts, in which each row counts by the precision of its score. */
    double total = 0;
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < scores->count; i++) {
        const struct dl_score *score = &scores->rows[i];
        double excess = (double)score->forecast - scores->rows[0].forecast;
        trial.levers[i] = score->propensity * (1 - score->propensity);
        total += (double)score->weight * trial.levers[i];
        sum += score->weight * trial.levers[i] * excess;
        squares += score->weight * trial.levers[i] * excess * excess;
    }
    double spread = squares - sum * sum / total;
    if (!(spread > 0)) {
        dl_sheet_nulls(sheet, 4);
        dl_sheet_number(sheet, 1);
        dl_sheet_number(sheet, 0);
        dl_sheet_text(sheet, "no_variation_predicted");
        return DL_OK;
    }
    for (size_t i = 0; i < scores->count; i++) {
        double excess = (double)scores->rows[i].forecast - scores->rows[0].forecast - sum / total;
        trial.levers[i] *= (float)(excess * scores->terms.total_weight / spread);
    }
    struct dl_estimate slope = dl_trial_judge(&trial, trial.mean);
    dl_sheet_estimate(sheet, inquiry, slope);
    dl_sheet_number(sheet, dl_estimate_p_value(slope));
    dl_sheet_number(sheet, inquiry->model->schema.outcome.scale * sqrt(spread / total));
    dl_sheet_nulls(sheet, 1);
    return DL_OK;
}

static enum dl_status fill_quantiles(struct dl_sheet *sheet, struct dl_arena *arena,
                                     const struct dl_inquiry *inquiry, struct dl_error *error) {
    const struct dl_scores *scores = inquiry->scores;
    struct ranking ranking;
    size_t bins = 0;
    if (choose_bins(&bins, USUAL_QUANTILES, inquiry, error) ||
        rank_rows(&ranking, arena, inquiry, -1, error)) {
        return error->status;
    }
    for (size_t bin = 0; bin < bins; bin++) {
        double from = (double)bin / (double)bins;
        double to = (double)(bin + 1) / (double)bins;
        double forecast = 0;
        double effect = 0;
        for (size_t i = 0; i < scores->count; i++) {
            float lever = (float)bins *
                          (part_within(ranking.ranks[i], to) - part_within(ranking.ranks[i], from));
            double share = lever * scores->rows[i].weight / scores->terms.total_weight;
            ranking.trial.levers[i] = lever;
            forecast += share * scores->rows[i].forecast;
            effect += share * ranking.trial.values[i];
        }
        dl_sheet_number(sheet, (double)bin + 1);
        dl_sheet_number(sheet, from);
        dl_sheet_number(sheet, to);
        dl_sheet_number(sheet, inquiry->model->schema.outcome.scale * forecast);
        dl_sheet_effect(sheet, inquiry,
                        dl_estimate_shifted(dl_trial_judge(&ranking.trial, effect), effect));
        dl_sheet_text(sheet, note_of(&ranking));
    }
    return DL_OK;
}

/* The areas under the two curves weigh a row at rank u by -1 - log u, and by 1/2 - u. These are the
 * means of that over a stretch. */
static float toc_lever(struct rank rank) {
    double from = rank.from;
    double to = rank.to;
    if (!(to > from)) {
        return (float)(-1 - log(fmax(to, 1e-30)));
    }
    return (float)(((from > 0 ? from * log(from) : 0) - to * log(to)) / (to - from));
}

static float qini_lever(struct rank rank) {
    return (1 - rank.from - rank.to) / 2;
}

static enum dl_status fill_rate(struct dl_sheet *sheet, struct dl_arena *arena,
                                const struct dl_inquiry *inquiry, struct dl_error *error) {
    static const struct {
        const char *name;
        float (*lever)(struct rank rank);
    } curves[] = {{"autoc", toc_lever}, {"qini", qini_lever}};
    struct ranking ranking;
    double sign = inquiry->request.lower_is_better ? -1 : 1;
    if (rank_rows(&ranking, arena, inquiry, sign, error) != DL_OK) {
        return error->status;
    }
    for (size_t c = 0; c < DL_COUNT(curves); c++) {
        for (size_t i = 0; i < inquiry->scores->count; i++) {
            ranking.trial.levers[i] = ranking.is_flat ? 0 : curves[c].lever(ranking.ranks[i]);
        }
        struct dl_estimate area =
            dl_estimate_scaled(dl_trial_judge(&ranking.trial, ranking.trial.mean), sign);
        dl_sheet_text(sheet, curves[c].name);
        dl_sheet_effect(sheet, inquiry, area);
        dl_sheet_number(sheet, dl_estimate_p_value(area));
        dl_sheet_text(sheet, note_of(&ranking));
    }
    return DL_OK;
}

/* The benefit over all rows of treating the first `share`, less that of treating `instead` of them
 * at random. */
static struct dl_estimate gain_of(const struct ranking *ranking, double share, double instead) {
    const struct dl_trial *trial = &ranking->trial;
    for (size_t i = 0; i < trial->scores->count; i++) {
        trial->levers[i] = part_within(ranking->ranks[i], share) - (float)instead;
    }
    struct dl_estimate gain = dl_trial_judge(trial, trial->mean);
    return dl_estimate_scaled(dl_estimate_shifted(gain, (share - instead) * trial->mean),
                              trial->sign);
}

static void write_point(struct dl_sheet *sheet, const struct dl_inquiry *inquiry,
                        struct dl_estimate point) {
    point = dl_estimate_at_level(dl_estimate_scaled(point, inquiry->model->schema.outcome.scale),
                                 inquiry->request.level);
    dl_sheet_number(sheet, point.value);
    dl_sheet_number(sheet, point.low);
    dl_sheet_number(sheet, point.high);
}

static enum dl_status fill_qini(struct dl_sheet *sheet, struct dl_arena *arena,
                                const struct dl_inquiry *inquiry, struct dl_error *error) {
    struct ranking ranking;
    size_t points = 0;
    double sign = inquiry->request.lower_is_better ? -1 : 1;
    if (choose_bins(&points, USUAL_POINTS, inquiry, error) ||
        rank_rows(&ranking, arena, inquiry, sign, error)) {
        return error->status;
    }
    for (size_t point = 1; point <= points; point++) {
        double share = (double)point / (double)points;
        dl_sheet_number(sheet, share);
        write_point(sheet, inquiry, gain_of(&ranking, share, 0));
        dl_sheet_number(sheet,
                        inquiry->model->schema.outcome.scale * sign * share * ranking.trial.mean);
        write_point(sheet, inquiry, dl_estimate_scaled(gain_of(&ranking, share, share), 1 / share));
        dl_sheet_text(sheet, note_of(&ranking));
    }
    return DL_OK;
}

const struct dl_report dl_report_calibration = {
    (const char *const[]){DL_ESTIMATE_COLUMNS, "p_value", "predicted_spread", "note", NULL}, true,
    fill_calibration};
const struct dl_report dl_report_quantiles = {
    (const char *const[]){"quantile", "share_from", "share_to", "predicted", DL_ESTIMATE_COLUMNS,
                          "note", NULL},
    true, fill_quantiles};
const struct dl_report dl_report_rate = {
    (const char *const[]){"curve", DL_ESTIMATE_COLUMNS, "p_value", "note", NULL}, true, fill_rate};
const struct dl_report dl_report_qini = {
    (const char *const[]){"share", "qini", "qini_ci_low", "qini_ci_high", "random", "toc",
                          "toc_ci_low", "toc_ci_high", "note", NULL},
    true, fill_qini};
