#include "core/train/rest.h"

static bool has_a_part(const struct dl_settings *settings, const char *name) {
    const struct dl_roles *roles = &settings->roles;
    const char *const singles[] = {roles->treatment, roles->outcome, roles->id_column,
                                   roles->weights, roles->cluster};
    for (size_t i = 0; i < DL_COUNT(singles); i++) {
        if (singles[i] && strcmp(singles[i], name) == 0) {
            return true;
        }
    }
    return dl_text_index(name, settings->excluded, settings->excluded_count) >= 0 ||
           dl_text_index(name, roles->covariates[DL_ROLE_PROXY],
                         roles->covariate_count[DL_ROLE_PROXY]) >= 0 ||
           dl_text_index(name, roles->covariates[DL_ROLE_M_BIAS],
                         roles->covariate_count[DL_ROLE_M_BIAS]) >= 0;
}

enum dl_status dl_resolve_rest(struct dl_settings *settings, struct dl_warnings *warnings,
                               const struct dl_profile *profile, struct dl_error *error) {
    if (!settings->takes_rest) {
        return DL_OK;
    }
    /* A slip here would let in the very column that the user meant to keep out. */
    for (size_t i = 0; i < settings->excluded_count; i++) {
        if (!dl_profile_find(profile, settings->excluded[i])) {
            dl_profile_fail_unknown(profile, settings->excluded[i], error);
            dl_error_at_index(error, i);
            return dl_error_at_key(error, "exclude");
        }
    }
    const char **names = dl_arena_array(&settings->arena, profile->column_count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < profile->column_count; i++) {
        const struct dl_column_profile *column = &profile->columns[i];
        if (has_a_part(settings, column->name)) {
            continue;
        }
        if (column->is_identifier || column->type == DL_TYPE_TEXT) {
            dl_warn(warnings, "column_skipped",
                    "Column \"%s\" looks like %s, so \"rest\" leaves it out.", column->name,
                    column->is_identifier ? "an identifier" : "free text");
        } else {
            names[count++] = dl_arena_text(&settings->arena, dl_text_of(column->name));
        }
    }
    settings->roles.covariates[DL_ROLE_CONFOUNDER] = names;
    settings->roles.covariate_count[DL_ROLE_CONFOUNDER] = count;
    settings->takes_rest = false;
    return settings->arena.failed ? dl_fail_memory(error) : DL_OK;
}
