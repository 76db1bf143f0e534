#include "core/report/policy_tree.h"

#include "core/math/statistics.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SORTED = 20000 };
/* A split must earn this share of all that is at stake, and leave this share of the weight on each
 * side. */
static const double LEAST_EARNING = 0.005;
static const double LEAST_LEAF = 0.01;

/* The number with the fewest digits from `low` up to, but not including, `high`. */
static double roundest(double low, double high) {
    if (low <= 0 && high > 0) {
        return 0;
    }
    double middle = low + (high - low) / 2;
    for (int digits = 1; digits <= 15; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, middle);
        double rounded = strtod(text, NULL);
        if (rounded >= low && rounded < high) {
            return rounded;
        }
    }
    return low;
}

static void add_cut(struct dl_binned *binned, double cut) {
    if (binned->count == 1 || cut > binned->cuts[binned->count - 2]) {
        binned->cuts[binned->count++ - 1] = cut;
    }
}

/* At each value if there are few. Otherwise near each quantile, where a reader would put it. */
static void cut_values(struct dl_binned *binned, const double *sorted, size_t count) {
    size_t distinct = count > 0;
    for (size_t i = 1; i < count; i++) {
        distinct += sorted[i] > sorted[i - 1];
    }
    for (size_t i = 1; distinct <= DL_MISSING_BIN && i < count; i++) {
        if (sorted[i] > sorted[i - 1]) {
            add_cut(binned, sorted[i - 1]);
        }
    }
    for (size_t k = 1; distinct > DL_MISSING_BIN && k < DL_MISSING_BIN; k++) {
        size_t at = k * count / DL_MISSING_BIN;
        size_t leeway = count / DL_MISSING_BIN / 4;
        double low = sorted[at - leeway];
        add_cut(binned, binned->column->type == DL_TYPE_DATE ? floor(sorted[at])
                                                             : roundest(low, sorted[at + leeway]));
    }
}

static void bin_levels(struct dl_binned *binned, const struct dl_scores *scores) {
    const struct dl_column *column = binned->column;
    double counts[DL_MAX_CATEGORIES] = {0};
    for (size_t i = 0; i < scores->count; i++) {
        double value = column->values[scores->rows[i].row];
        counts[isnan(value) ? 0 : (size_t)value] += !isnan(value);
    }
    size_t top[DL_MISSING_BIN];
    binned->count = dl_max(dl_top_scores(top, DL_MISSING_BIN, counts, column->levels.count, -1), 1);
    memset(binned->bin_of_level, (int)binned->count - 1, column->levels.count);
    for (size_t bin = 0; bin + 1 < binned->count; bin++) {
        binned->bin_of_level[top[bin]] = (uint8_t)bin;
    }
}

enum dl_status dl_binned_create(struct dl_binned *binned, struct dl_arena *arena,
                                const struct dl_column *column, const struct dl_scores *scores,
                                struct dl_error *error) {
    bool is_category = column->type == DL_TYPE_CATEGORY;
    size_t most = dl_min(MOST_SORTED, scores->count);
    *binned = (struct dl_binned){
        .column = column,
        .bins = dl_arena_array(arena, scores->count, 1),
        .count = 1,
        .bin_of_level = is_category ? dl_arena_array(arena, column->levels.count, 1) : NULL};
    double *sorted = dl_arena_array(arena, most, sizeof *sorted);
    if (arena->failed) {
        return dl_fail_memory(error);
    }
    if (is_category) {
        bin_levels(binned, scores);
    } else {
        cut_values(binned, sorted, dl_sorted_values(sorted, most, column, scores));
    }
    for (size_t i = 0; i < scores->count; i++) {
        double value = column->values[scores->rows[i].row];
        if (isnan(value)) {
            binned->has_missing = true;
            binned->bins[i] = DL_MISSING_BIN;
        } else {
            binned->bins[i] = is_category
                                  ? binned->bin_of_level[(size_t)value]
                                  : (uint8_t)dl_cuts_below(binned->cuts, binned->count - 1, value);
        }
    }
    return DL_OK;
}

struct sum {
    double gain;
    double weight;
};

/* Sums by bin of one column. */
struct tally {
    struct sum bins[DL_POLICY_BINS];
};

struct grower {
    const struct dl_binned *columns;
    size_t column_count;
    double toll; /* for each split */
    double least_weight;
    struct tally *pairs; /* [DL_POLICY_BINS][column_count], and then two more rows for the sides */
};

static void add_sum(struct sum *sum, struct sum more, double sign) {
    sum->gain += sign * more.gain;
    sum->weight += sign * more.weight;
}

static struct sum total_of(const struct tally *tally) {
    struct sum total = {0, 0};
    for (size_t bin = 0; bin < DL_POLICY_BINS; bin++) {
        add_sum(&total, tally->bins[bin], 1);
    }
    return total;
}

/* Fills order[DL_POLICY_BINS] so that each split worth trying sends a prefix left. Missing numbers
 * may go with the low ones or the high ones, so a column with some has two ways. */
static bool order_bins(size_t *order, const struct dl_binned *column, const struct tally *tally,
                       size_t way) {
    if (way >= (column->has_missing && !column->bin_of_level ? 2U : 1U)) {
        return false;
    }
    double means[DL_POLICY_BINS];
    for (size_t bin = 0; bin < DL_POLICY_BINS; bin++) {
        order[(bin + way) % DL_POLICY_BINS] = bin;
        means[bin] =
            tally->bins[bin].weight > 1e-9 ? tally->bins[bin].gain / tally->bins[bin].weight : 0;
    }
    if (column->bin_of_level) {
        dl_top_scores(order, DL_POLICY_BINS, means, DL_POLICY_BINS, -INFINITY);
    }
    return true;
}

/* The most that rows with these tallies[column_count] can gain by one split, or by none. */
static double best_stump(const struct grower *grower, const struct tally *tallies) {
    struct sum total = total_of(tallies);
    double best = fmax(total.gain, 0);
    size_t order[DL_POLICY_BINS];
    for (size_t j = 0; j < grower->column_count; j++) {
        for (size_t way = 0; order_bins(order, &grower->columns[j], &tallies[j], way); way++) {
            struct sum left = {0, 0};
            for (size_t k = 0; k < DL_POLICY_BINS; k++) {
                add_sum(&left, tallies[j].bins[order[k]], 1);
                double right = total.gain - left.gain;
                double gain = (left.gain > right ? left.gain : right) - grower->toll;
                if (gain > best && left.weight >= grower->least_weight &&
                    total.weight - left.weight >= grower->least_weight) {
                    best = gain;
                }
            }
        }
    }
    return best;
}

static void tally_pairs(const struct grower *grower, size_t first_column,
                        const struct dl_example *examples, size_t count) {
    size_t width = grower->column_count;
    memset(grower->pairs, 0, DL_POLICY_BINS * width * sizeof *grower->pairs);
    const uint8_t *firsts = grower->columns[first_column].bins;
    for (size_t j = 0; j < width; j++) {
        const uint8_t *seconds = grower->columns[j].bins;
        for (const struct dl_example *example = examples; example < examples + count; example++) {
            add_sum(
                &grower->pairs[firsts[example->place] * width + j].bins[seconds[example->place]],
                (struct sum){example->gain, example->weight}, 1);
        }
    }
}

static void add_tallies(struct tally *sums, const struct tally *more, size_t count, double sign) {
    for (size_t j = 0; j < count; j++) {
        for (size_t bin = 0; bin < DL_POLICY_BINS; bin++) {
            add_sum(&sums[j].bins[bin], more[j].bins[bin], sign);
        }
    }
}

/* Puts a split on column `j` in `node`, if it gains more than `*best`. */
static void try_column(struct dl_policy_node *node, double *best, const struct grower *grower,
                       size_t j, bool looks_ahead) {
    size_t width = grower->column_count;
    struct tally *left = grower->pairs + DL_POLICY_BINS * width;
    struct tally *right = left + width;
    struct tally own;
    for (size_t bin = 0; bin < DL_POLICY_BINS; bin++) {
        own.bins[bin] = grower->pairs[bin * width + j].bins[bin];
    }
    size_t order[DL_POLICY_BINS];
    for (size_t way = 0; order_bins(order, &grower->columns[j], &own, way); way++) {
        memset(left, 0, 2 * width * sizeof *left);
        for (size_t bin = 0; bin < DL_POLICY_BINS; bin++) {
            add_tallies(right, grower->pairs + bin * width, width, 1);
        }
        uint32_t bins = 0;
        for (size_t k = 0; k < DL_POLICY_BINS; k++) {
            bins |= 1U << order[k];
            add_tallies(left, grower->pairs + order[k] * width, width, 1);
            add_tallies(right, grower->pairs + order[k] * width, width, -1);
            struct sum sides[2] = {total_of(left), total_of(right)};
            if (own.bins[order[k]].weight == 0 ||
                fmin(sides[0].weight, sides[1].weight) < grower->least_weight) {
                continue;
            }
            double gain = looks_ahead ? best_stump(grower, left) + best_stump(grower, right)
                                      : fmax(sides[0].gain, 0) + fmax(sides[1].gain, 0);
            if (gain - grower->toll > *best) {
                *best = gain - grower->toll;
                *node = (struct dl_policy_node){.is_split = true, .column = j, .left = bins};
            }
        }
    }
}

static bool goes_left(const struct dl_policy_node *node, const struct dl_binned *columns,
                      size_t place) {
    return node->left >> columns[node->column].bins[place] & 1;
}

/* Returns how many of the examples go left, and puts those first. */
static size_t grow_node(struct dl_policy_node *node, const struct grower *grower,
                        struct dl_example *examples, size_t count, size_t depth) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += examples[i].gain;
    }
    *node = (struct dl_policy_node){.treats = total > 0};
    double best = fmax(total, 0);
    for (size_t j = 0; depth > 0 && j < grower->column_count; j++) {
        tally_pairs(grower, j, examples, count);
        try_column(node, &best, grower, j, depth > 1);
    }
    size_t left = 0;
    for (size_t i = 0; node->is_split && i < count; i++) {
        if (goes_left(node, grower->columns, examples[i].place)) {
            struct dl_example kept = examples[left];
            examples[left++] = examples[i];
            examples[i] = kept;
        }
    }
    return left;
}

enum dl_status dl_policy_grow(struct dl_policy_tree *tree, struct dl_arena *arena,
                              const struct dl_binned *columns, size_t column_count,
                              struct dl_example *examples, size_t count, size_t depth,
                              struct dl_error *error) {
    struct grower grower = {
        .columns = columns,
        .column_count = column_count,
        .pairs = dl_arena_array(arena, (DL_POLICY_BINS + 2) * column_count, sizeof(struct tally))};
    if (!grower.pairs) {
        return dl_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        /* The second part covers gains that are nothing but rounding. */
        grower.toll += LEAST_EARNING * fabsf(examples[i].gain) + 1e-5 * examples[i].weight;
        grower.least_weight += LEAST_LEAF * examples[i].weight;
    }
    *tree = (struct dl_policy_tree){0};
    struct dl_span spans[DL_COUNT(tree->nodes)] = {{0, count}};
    for (size_t at = 0, level = 0; level <= depth; at++, level += at + 1 == 2U << level) {
        struct dl_span span = spans[at];
        if (span.count == 0) {
            continue;
        }
        size_t left =
            grow_node(&tree->nodes[at], &grower, examples + span.first, span.count, depth - level);
        if (tree->nodes[at].is_split) {
            spans[2 * at + 1] = (struct dl_span){span.first, left};
            spans[2 * at + 2] = (struct dl_span){span.first + left, span.count - left};
        }
    }
    return DL_OK;
}

size_t dl_policy_leaf(const struct dl_policy_tree *tree, const struct dl_binned *columns,
                      size_t place) {
    size_t at = 0;
    while (tree->nodes[at].is_split) {
        at = 2 * at + (goes_left(&tree->nodes[at], columns, place) ? 1 : 2);
    }
    return at;
}
