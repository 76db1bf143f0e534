#include "core/table/binary.h"

#include <math.h>
#include <stdio.h>

struct dl_distinct dl_column_distinct(const struct dl_column *column, size_t rows) {
    struct dl_distinct distinct = {{NAN, NAN}, 0};
    for (size_t row = 0; row < rows && distinct.count < 3; row++) {
        double value = column->values[row];
        /* One branch, because which of the two a row holds cannot be foreseen. */
        if (isnan(value) + (value == distinct.values[0]) + (value == distinct.values[1]) == 0) {
            if (distinct.count < 2) {
                distinct.values[distinct.count] = value;
            }
            distinct.count++;
        }
    }
    if (distinct.values[0] > distinct.values[1]) {
        return (struct dl_distinct){{distinct.values[1], distinct.values[0]}, distinct.count};
    }
    return distinct;
}

/* With `text` filled for every kind, so that any label can go in a message. */
static struct dl_label label_of(const struct dl_column *column, double value) {
    struct dl_label label = {.kind = DL_LABEL_TEXT, .number = value};
    if (dl_type_is_ordered(column->type)) {
        label.kind = DL_LABEL_NUMBER;
        snprintf(label.text, sizeof label.text, "%.15g", value);
    } else if (column->type == DL_TYPE_YES_NO) {
        dl_text_copy(label.text, sizeof label.text, dl_text_of(value == 1 ? "yes" : "no"));
    } else {
        dl_text_copy(label.text, sizeof label.text,
                     dl_text_of(column->levels.labels[(size_t)value]));
    }
    return label;
}

static double value_of_word(const struct dl_column *column, struct dl_text word) {
    if (dl_type_is_ordered(column->type)) {
        return dl_cell_numbers(word).value[column->decimal == DL_DECIMAL_COMMA];
    }
    return column->type == DL_TYPE_YES_NO ? dl_cell_yes_no(word)
                                          : dl_levels_find(&column->levels, word);
}

/* The value of the label that a statistics package gave this code, or NaN. */
static double value_of_code(const struct dl_column *column, const struct dl_column_profile *profile,
                            double code) {
    for (size_t i = 0; i < profile->code_count; i++) {
        if (profile->codes[i].number == code) {
            return value_of_word(column, dl_text_trim(dl_text_of(profile->codes[i].name)));
        }
    }
    return NAN;
}

/* The value in `column` that `label` names, or else one that the column cannot hold. */
static double value_of(const struct dl_column *column, const struct dl_column_profile *profile,
                       const struct dl_label *label) {
    if (label->kind == DL_LABEL_TEXT) {
        return value_of_word(column, dl_text_trim(dl_text_of(label->text)));
    }
    if (label->kind == DL_LABEL_NUMBER && profile->code_count > 0) {
        return value_of_code(column, profile, label->number);
    }
    char number[32];
    snprintf(number, sizeof number, "%.15g", label->number);
    return column->type == DL_TYPE_CATEGORY ? value_of_word(column, dl_text_of(number))
                                            : label->number;
}

/* The value that plainly means "yes", or NaN. */
static double plain_choice(const struct dl_column *column, const struct dl_column_profile *profile,
                           const double values[2]) {
    static const char *const treated[] = {"treated", "treatment", "exposed", "intervention", NULL};
    static const char *const control[] = {"control", "untreated", "unexposed", "placebo", NULL};
    if (column->type != DL_TYPE_CATEGORY) {
        return values[0] == 0 && values[1] == 1 ? 1 : NAN;
    }
    char *const *labels = column->levels.labels;
    for (int i = 0; i < 2; i++) {
        if (dl_text_is_one_of(dl_text_of(labels[(size_t)values[i]]), treated) &&
            dl_text_is_one_of(dl_text_of(labels[(size_t)values[!i]]), control)) {
            return values[i];
        }
    }
    return isnan(value_of_code(column, profile, 0)) ? NAN : value_of_code(column, profile, 1);
}

enum dl_status dl_column_to_binary(struct dl_column *column, size_t rows,
                                   const struct dl_column_profile *profile, struct dl_label *label,
                                   const char *key, struct dl_error *error) {
    struct dl_distinct distinct = dl_column_distinct(column, rows);
    bool absent = label->kind == DL_LABEL_ABSENT;
    double chosen =
        absent ? plain_choice(column, profile, distinct.values) : value_of(column, profile, label);
    if (chosen != distinct.values[0] && chosen != distinct.values[1]) {
        struct dl_label first = label_of(column, distinct.values[0]);
        struct dl_label second = label_of(column, distinct.values[1]);
        dl_error_set(error, DL_INVALID, absent ? "ambiguous_coding" : "unknown_value",
                     "Column \"%s\" holds \"%s\" and \"%s\". Set %s to the one that means yes; "
                     "the sign of the effect depends on it.",
                     column->name, first.text, second.text, key);
        return dl_error_at_key(error, key);
    }
    /* A code is echoed as its label, so that the user sees what it meant. */
    if (absent || profile->code_count > 0) {
        *label = label_of(column, chosen);
    }
    for (size_t row = 0; row < rows; row++) {
        double is_chosen = column->values[row] == chosen;
        column->values[row] = isnan(column->values[row]) ? NAN : is_chosen;
    }
    return DL_OK;
}

enum dl_status dl_column_cut(struct dl_column *column, size_t rows, double threshold,
                             const char *key, struct dl_error *error) {
    if (column->type != DL_TYPE_NUMBER) {
        dl_error_set(error, DL_INVALID, "invalid_field",
                     "%s needs a column of numbers, and \"%s\" is of type %s.", key, column->name,
                     dl_type_names[column->type]);
        return dl_error_at_key(error, key);
    }
    for (size_t row = 0; row < rows; row++) {
        if (!isnan(column->values[row])) {
            column->values[row] = column->values[row] > threshold;
        }
    }
    if (dl_column_distinct(column, rows).count < 2) {
        dl_error_set(
            error, DL_INVALID, "invalid_field",
            "Every value of \"%s\" is on one side of %.15g. Choose %s within the column's range.",
            column->name, threshold, key);
        return dl_error_at_key(error, key);
    }
    return DL_OK;
}
