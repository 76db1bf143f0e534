#include "core/methods/exact/misfit.h"

#include <stdio.h>

static void blame(struct exact_misfit *misfit, const char *name, double excess) {
    size_t at = 0;
    while (at < misfit->count && misfit->names[at] != name) {
        at++;
    }
    if (at == misfit->count && misfit->count < EXACT_MOST_BLAMED) {
        misfit->count++;
    }
    at = dl_min(at, EXACT_MOST_BLAMED - 1);
    if (excess <= misfit->excesses[at]) {
        return;
    }
    for (; at > 0 && misfit->excesses[at - 1] < excess; at--) {
        misfit->names[at] = misfit->names[at - 1];
        misfit->excesses[at] = misfit->excesses[at - 1];
    }
    misfit->names[at] = name;
    misfit->excesses[at] = excess;
}

void exact_misfit_note(struct exact_misfit *misfit, double excess, const char *name,
                       const char *finding, const char *other) {
    if (!(excess > 1)) {
        return;
    }
    if (excess > misfit->excesses[0]) {
        snprintf(misfit->worst, sizeof misfit->worst, "\"%.*s\" %s%s%.*s%s",
                 dl_text_excerpt(dl_text_of(name)), name, finding, other ? " \"" : "",
                 other ? dl_text_excerpt(dl_text_of(other)) : 0, other ? other : "",
                 other ? "\"" : "");
    }
    blame(misfit, name, excess);
    if (other) {
        blame(misfit, other, excess);
    }
}

void exact_misfit_merge(struct exact_misfit *misfit, const struct exact_misfit *more) {
    if (more->excesses[0] > misfit->excesses[0]) {
        memcpy(misfit->worst, more->worst, sizeof misfit->worst);
    }
    for (size_t i = 0; i < more->count; i++) {
        blame(misfit, more->names[i], more->excesses[i]);
    }
}

void exact_misfit_describe(char *text, size_t size, const struct exact_misfit *misfit) {
    size_t used = (size_t)snprintf(text, size, "The data contradict the roles given to");
    for (size_t i = 0; i < misfit->count && used < size; i++) {
        const char *name = misfit->names[i];
        used += (size_t)snprintf(text + used, size - used, "%s \"%.*s\"", i ? "," : "",
                                 dl_text_excerpt(dl_text_of(name)), name);
    }
    if (used < size) {
        snprintf(text + used, size - used, ". Above all, %s.", misfit->worst);
    }
}
