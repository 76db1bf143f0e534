/* /v1/models/{id}/subgroups and the other tables of core/report. */
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/store/datasets.h"

#include <stdio.h>

/* Starts zeroed. */
struct materials {
    struct cached_model *cached;
    struct dl_scores scores;
    struct dl_profile profile;
    struct blob_reader reader;
};

static enum dl_status load_rows(struct materials *materials, struct db *db,
                                struct dl_error *error) {
    const struct dl_model *model = materials->cached->model;
    const struct dl_score_terms *terms = dl_report_terms(model, error);
    struct id dataset;
    if (!terms || model_get_scores(&materials->scores, &dataset, db, materials->cached->id.text,
                                   model->result.rows_used, error)) {
        return error->status;
    }
    materials->scores.terms = *terms;
    return dataset_open(&materials->profile, &materials->reader, db, dataset.text, error);
}

/* CSV has no room for warnings, but must not hide that there are some. An imported model's codes
 * are a client's text, so only plain words get into the header. */
static void name_warnings(struct http_request *request, const struct dl_warnings *warnings) {
    char codes[120] = "";
    for (const struct dl_warning *warning = warnings->first; warning; warning = warning->next) {
        size_t size = strlen(codes);
        bool is_plain = !warning->code[strspn(warning->code, "abcdefghijklmnopqrstuvwxyz_")];
        if (is_plain && !strstr(codes, warning->code) &&
            size + strlen(warning->code) + 2 < sizeof codes) {
            snprintf(codes + size, sizeof codes - size, "%s%s", size ? ", " : "", warning->code);
        }
    }
    if (*codes) {
        http_set_header(request, "Dlrce-Warnings", "%s", codes);
    }
}

static enum dl_status reply(struct http_request *request, const struct dl_report *report,
                            const struct dl_sheet *sheet, const char *model_id, bool csv,
                            struct dl_error *error) {
    struct row_writer writer = rows_begin(http_output(request), csv, report->columns);
    const struct dl_entry *entries = (const struct dl_entry *)sheet->entries.bytes;
    for (size_t i = 0; i < sheet->entries.size / sizeof *entries; i++) {
        if (entries[i].text) {
            rows_text(&writer, entries[i].text);
        } else {
            rows_number(&writer, entries[i].number);
        }
    }
    rows_end_of_model(&writer, model_id, &sheet->warnings);
    name_warnings(request, &sheet->warnings);
    return http_reply(request, 200, rows_content_type(&writer), error);
}

static enum dl_status serve(struct http_request *request, const struct dl_report *report,
                            struct dl_error *error) {
    const struct api *api = api_of(request);
    struct materials materials = {0};
    struct dl_sheet sheet = {0};
    struct dl_inquiry inquiry = {.scores = &materials.scores,
                                 .profile = &materials.profile,
                                 .source = blob_source(&materials.reader)};
    bool csv = false;
    bool failed =
        query_wants_csv(&csv, request, error) || query_report(&inquiry.request, request, error) ||
        model_cache_get(&materials.cached, api->models, api->db, http_path_id(request), error) ||
        (report->needs_rows && load_rows(&materials, api->db, error));
    if (!failed) {
        inquiry.model = materials.cached->model;
        failed = dl_report_run(&sheet, report, &inquiry, error) ||
                 reply(request, report, &sheet, materials.cached->id.text, csv, error);
    }
    /* The dataset's text ends early if it is deleted meanwhile. */
    if (failed && error->status == DL_FAILED && materials.scores.count > 0) {
        struct dl_error gone;
        json_t *question = NULL;
        if (model_get_question(&question, api->db, materials.cached->id.text, &gone) != DL_OK) {
            *error = gone;
        }
        json_decref(question);
    }
    dl_sheet_release(&sheet);
    dl_buffer_release(&materials.reader.chunk);
    dl_profile_release(&materials.profile);
    dl_scores_release(&materials.scores);
    model_cache_release(materials.cached);
    return failed ? error->status : DL_OK;
}

#define HANDLER(name)                                                                              \
    enum dl_status reports_##name(struct http_request *request, struct dl_error *error) {          \
        return serve(request, &dl_report_##name, error);                                           \
    }

HANDLER(subgroups)
HANDLER(projection)
HANDLER(importance)
HANDLER(calibration)
HANDLER(quantiles)
HANDLER(rate)
HANDLER(qini)
HANDLER(policy)
HANDLER(policy_value)
HANDLER(diagnostics)
HANDLER(overlap)
HANDLER(balance)
HANDLER(learners)
HANDLER(loadings)
HANDLER(sensitivity)
HANDLER(benchmarks)
