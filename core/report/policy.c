/* Whom to treat, at a cost for each treatment: the rules, and what such rules are worth.
 *
 * A tree is grown on predicted effects, which are far less noisy than the scores. The rules come
 * from the model's own effects. For their value, each fold gets a tree from its forecasts, and the
 * scores judge that. */
#include "core/learn/folds.h"
#include "core/math/statistics.h"
#include "core/math/vector.h"
#include "core/report/held_out.h"
#include "core/report/policy_tree.h"

#include <math.h>

enum { USUAL_DEPTH = 2, MOST_EXAMPLES = 20000, MOST_RULE_BYTES = 4 << 20 };
enum { EVERY_FOLD = DL_MAX_FOLDS };

struct policy {
    const struct dl_inquiry *inquiry;
    struct dl_table table;
    struct dl_binned *columns;
    struct dl_example *examples; /* scratch */
    double sign;
    double cost; /* in encoded units */
    double mean_forecast;
    double shrinkage; /* of the forecasts about their mean */
};

/* A method may shrink its effects after the folds are done. The folds' trees must be as timid. */
static void match_spreads(struct policy *policy) {
    const struct dl_scores *scores = policy->inquiry->scores;
    struct dl_moments effects = {0};
    struct dl_moments forecasts = {0};
    for (const struct dl_score *score = scores->rows; score < scores->rows + scores->count;
         score++) {
        dl_moments_add(&effects, score->effect);
        dl_moments_add(&forecasts, score->forecast);
    }
    policy->mean_forecast =
        policy->inquiry->model->result.ate.value / policy->inquiry->model->schema.outcome.scale;
    policy->shrinkage =
        effects.squares < forecasts.squares ? sqrt(effects.squares / forecasts.squares) : 1;
}

static enum dl_status prepare(struct policy *policy, struct dl_sheet *sheet, struct dl_arena *arena,
                              struct dl_error *error) {
    const struct dl_inquiry *inquiry = policy->inquiry;
    struct dl_names names;
    policy->examples = dl_arena_array(arena, MOST_EXAMPLES, sizeof *policy->examples);
    if (!policy->examples) {
        return dl_fail_memory(error);
    }
    if (dl_names_requested(&names, arena, inquiry, error) ||
        dl_columns_load(&policy->table, &sheet->warnings, &names, inquiry, error)) {
        return error->status;
    }
    policy->sign = inquiry->request.lower_is_better ? -1 : 1;
    policy->cost = inquiry->request.cost / inquiry->model->schema.outcome.scale;
    if (fabs(policy->cost) > 1e6) {
        return DL_FAIL(error, DL_INVALID, "invalid_parameter",
                       "cost is in the outcome's units, and this is a million times its spread.");
    }
    match_spreads(policy);
    policy->columns = dl_arena_array(arena, names.count, sizeof *policy->columns);
    enum dl_status status = arena->failed ? dl_fail_memory(error) : DL_OK;
    for (size_t j = 0; j < names.count && status == DL_OK; j++) {
        status = dl_binned_create(&policy->columns[j], arena, &policy->table.columns[j],
                                  inquiry->scores, error);
    }
    return status;
}

static enum dl_status grow(struct dl_policy_tree *tree, const struct policy *policy,
                           struct dl_arena *arena, size_t fold, struct dl_error *error) {
    const struct dl_scores *scores = policy->inquiry->scores;
    size_t members = 0;
    for (size_t i = 0; i < scores->count; i++) {
        members += fold == EVERY_FOLD || scores->rows[i].fold == fold;
    }
    size_t stride = dl_groups(members, MOST_EXAMPLES);
    size_t count = 0;
    for (uint32_t i = 0, seen = 0; members > 0 && i < scores->count; i++) {
        const struct dl_score *score = &scores->rows[i];
        if ((fold == EVERY_FOLD || score->fold == fold) && seen++ % stride == 0) {
            double effect = fold == EVERY_FOLD
                                ? score->effect
                                : policy->mean_forecast +
                                      policy->shrinkage * (score->forecast - policy->mean_forecast);
            policy->examples[count++] = (struct dl_example){
                i, score->weight, (float)(score->weight * (policy->sign * effect - policy->cost))};
        }
    }
    size_t depth = policy->inquiry->request.depth;
    return dl_policy_grow(tree, arena, policy->columns, policy->table.column_count,
                          policy->examples, count, depth ? depth : USUAL_DEPTH, error);
}

/* Lists the shorter of the levels that are in and those that are out. */
static void describe_levels(struct dl_buffer *text, const struct dl_binned *binned, uint32_t bins) {
    const struct dl_levels *levels = &binned->column->levels;
    size_t inside = 0;
    for (size_t level = 0; level < levels->count; level++) {
        inside += bins >> binned->bin_of_level[level] & 1;
    }
    bool lists_inside = 2 * inside <= levels->count + 1;
    size_t listed = lists_inside ? inside : levels->count - inside;
    dl_buffer_format(text, "%s is %s%s", binned->column->name, lists_inside ? "" : "not ",
                     listed > 1 ? "one of " : "");
    for (size_t level = 0, done = 0; level < levels->count; level++) {
        if ((bins >> binned->bin_of_level[level] & 1) == lists_inside) {
            dl_buffer_format(text, "%s\"%s\"", done++ ? ", " : "", levels->labels[level]);
        }
    }
}

static void describe_range(struct dl_buffer *text, const struct dl_binned *binned, uint32_t bins) {
    const struct dl_column *column = binned->column;
    size_t first = (size_t)__builtin_ctz(bins);
    size_t last = DL_MISSING_BIN - (size_t)__builtin_clz(bins);
    if (column->type == DL_TYPE_YES_NO) {
        dl_buffer_format(text, "%s is %s", column->name, first ? "yes" : "no");
        return;
    }
    if (first > 0) {
        dl_buffer_format(text, "%s > %s%s", column->name,
                         dl_value_text_of(column->type, NULL, binned->cuts[first - 1]).text,
                         last + 1 < binned->count ? " and " : "");
    }
    if (last + 1 < binned->count) {
        dl_buffer_format(text, "%s <= %s", column->name,
                         dl_value_text_of(column->type, NULL, binned->cuts[last]).text);
    }
}

static void describe_bins(struct dl_buffer *text, const struct dl_binned *binned, uint32_t bins) {
    const char *name = binned->column->name;
    uint32_t all = (1U << binned->count) - 1;
    bool takes_missing = binned->has_missing && bins >> DL_MISSING_BIN;
    bins &= all;
    if (bins == 0 || bins == all) {
        dl_buffer_format(text, "%s is %smissing", name, bins ? "not " : "");
        return;
    }
    dl_buffer_append_string(text, takes_missing ? "(" : "");
    (binned->bin_of_level ? describe_levels : describe_range)(text, binned, bins);
    if (takes_missing) {
        dl_buffer_format(text, " or %s is missing)", name);
    }
}

/* One condition for each column on the way to the leaf. */
static void describe_leaf(struct dl_buffer *text, const struct policy *policy,
                          const struct dl_policy_tree *tree, size_t leaf) {
    for (size_t j = 0; j < policy->table.column_count; j++) {
        uint32_t bins = UINT32_MAX;
        for (size_t at = leaf; at > 0; at = (at - 1) / 2) {
            const struct dl_policy_node *parent = &tree->nodes[(at - 1) / 2];
            if (parent->column == j) {
                bins &= at % 2 ? parent->left : ~parent->left;
            }
        }
        if (bins != UINT32_MAX) {
            dl_buffer_append_string(text, text->size ? " and " : "");
            describe_bins(text, &policy->columns[j], bins);
        }
    }
    dl_buffer_append_string(text, text->size ? "" : "everyone");
    dl_buffer_append(text, "", 1);
}

static enum dl_status write_rules(struct dl_sheet *sheet, const struct policy *policy,
                                  struct dl_arena *arena, struct dl_error *error) {
    const struct dl_scores *scores = policy->inquiry->scores;
    struct dl_policy_tree tree;
    if (grow(&tree, policy, arena, EVERY_FOLD, error) != DL_OK) {
        return error->status;
    }
    struct {
        double rows;
        double weight;
        double effects;
    } leaves[DL_COUNT(tree.nodes)] = {{0}};
    for (size_t i = 0; i < scores->count; i++) {
        size_t at = dl_policy_leaf(&tree, policy->columns, i);
        leaves[at].rows++;
        leaves[at].weight += scores->rows[i].weight;
        leaves[at].effects += (double)scores->rows[i].weight * scores->rows[i].effect;
    }
    struct dl_buffer text = {.limit = MOST_RULE_BYTES};
    for (size_t at = 0; at < DL_COUNT(leaves); at++) {
        if (leaves[at].rows > 0) {
            text.size = 0;
            describe_leaf(&text, policy, &tree, at);
            dl_sheet_text(sheet, text.status == DL_OK ? text.bytes : NULL);
            dl_sheet_text(sheet, tree.nodes[at].treats ? "treat" : "do_not_treat");
            dl_sheet_number(sheet, leaves[at].rows);
            dl_sheet_number(sheet, leaves[at].weight / scores->terms.total_weight);
            dl_sheet_number(sheet, policy->inquiry->model->schema.outcome.scale *
                                       leaves[at].effects / leaves[at].weight);
        }
    }
    enum dl_status status = dl_buffer_check(&text, "A rule", error);
    dl_buffer_release(&text);
    return status;
}

static void write_value(struct dl_sheet *sheet, const struct policy *policy,
                        const struct dl_trial *trial, const char *name, const char *rival,
                        double share) {
    struct dl_estimate value = dl_trial_judge(trial, policy->sign * policy->cost);
    dl_sheet_text(sheet, name);
    dl_sheet_text(sheet, rival);
    dl_sheet_number(sheet, share);
    dl_sheet_effect(sheet, policy->inquiry, dl_estimate_scaled(value, policy->sign));
}

static enum dl_status write_values(struct dl_sheet *sheet, const struct policy *policy,
                                   struct dl_arena *arena, struct dl_error *error) {
    const struct dl_scores *scores = policy->inquiry->scores;
    struct dl_policy_tree trees[DL_MAX_FOLDS];
    struct dl_trial trial;
    enum dl_status status = dl_trial_create(&trial, arena, policy->inquiry, error);
    for (size_t fold = 0; fold < DL_MAX_FOLDS && status == DL_OK; fold++) {
        status = grow(&trees[fold], policy, arena, fold, error);
    }
    if (status != DL_OK) {
        return status;
    }
    double treated = 0;
    for (size_t i = 0; i < scores->count; i++) {
        const struct dl_policy_tree *tree = &trees[scores->rows[i].fold];
        trial.levers[i] = tree->nodes[dl_policy_leaf(tree, policy->columns, i)].treats;
        treated += trial.levers[i] * scores->rows[i].weight;
    }
    double share = treated / scores->terms.total_weight;
    write_value(sheet, policy, &trial, "tree", "treat_none", share);
    for (size_t i = 0; i < scores->count; i++) {
        trial.levers[i]--;
    }
    write_value(sheet, policy, &trial, "tree", "treat_all", share);
    dl_fill(trial.levers, 1, scores->count);
    write_value(sheet, policy, &trial, "treat_all", "treat_none", 1);
    return DL_OK;
}

typedef enum dl_status policy_writer(struct dl_sheet *sheet, const struct policy *policy,
                                     struct dl_arena *arena, struct dl_error *error);

static enum dl_status fill_by(policy_writer *write, struct dl_sheet *sheet, struct dl_arena *arena,
                              const struct dl_inquiry *inquiry, struct dl_error *error) {
    struct policy policy = {.inquiry = inquiry};
    bool failed = prepare(&policy, sheet, arena, error) || write(sheet, &policy, arena, error);
    dl_table_release(&policy.table);
    return failed ? error->status : DL_OK;
}

static enum dl_status fill_rules(struct dl_sheet *sheet, struct dl_arena *arena,
                                 const struct dl_inquiry *inquiry, struct dl_error *error) {
    return fill_by(write_rules, sheet, arena, inquiry, error);
}

static enum dl_status fill_values(struct dl_sheet *sheet, struct dl_arena *arena,
                                  const struct dl_inquiry *inquiry, struct dl_error *error) {
    return fill_by(write_values, sheet, arena, inquiry, error);
}

const struct dl_report dl_report_policy = {
    (const char *const[]){"rule", "action", "rows", "share", "predicted", NULL}, true, fill_rules};
const struct dl_report dl_report_policy_value = {
    (const char *const[]){"policy", "against", "share_treated", DL_ESTIMATE_COLUMNS, NULL}, true,
    fill_values};
