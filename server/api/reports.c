/* /v1/models/{id}/subgroups and the other tables of core/report. */
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/rows.h"
#include "server/store/datasets.h"

#include <stdio.h>

/* Starts zeroed. */
struct materials {
    struct loan loan;
    struct cached_model *cached;
    struct dl_scores scores;
    struct dl_profile profile;
    struct blob_reader reader;
};

static enum dl_status load_rows(struct materials *materials, const struct api *api,
                                const struct dl_report *report, const struct dl_inquiry *inquiry,
                                struct dl_error *error) {
    const struct dl_score_terms *terms = dl_report_terms(inquiry->model, error);
    const char *id = materials->cached->id.text;
    json_t *question = NULL;
    bool failed =
        !terms || model_get_question(&question, api->db, id, error) ||
        dataset_open(&materials->profile, &materials->reader, api->db,
                     db_string_of(question, "dataset_id"), error) ||
        allowance_lend(&materials->loan, api->allowance, dl_report_memory(report, inquiry),
                       error) ||
        model_get_scores(&materials->scores, api->db, id, inquiry->model->result.rows_used, error);
    json_decref(question);
    if (failed) {
        return error->status;
    }
    materials->scores.terms = *terms;
    return DL_OK;
}

/* A dataset's text ends early if it is deleted meanwhile, which is no fault of the server's. */
static void blame_deletion(struct db *db, const char *model_id, struct dl_error *error) {
    struct dl_error gone;
    json_t *question = NULL;
    if (model_get_question(&question, db, model_id, &gone) != DL_OK) {
        *error = gone;
    }
    json_decref(question);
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

enum dl_status reports_get(struct http_request *request, struct dl_error *error) {
    const struct dl_report *report = http_subject(request);
    const struct api *api = api_of(request);
    struct materials materials = {0};
    struct dl_sheet sheet = {0};
    struct dl_inquiry inquiry = {.scores = &materials.scores,
                                 .profile = &materials.profile,
                                 .source = blob_source(&materials.reader)};
    bool csv = false;
    bool failed =
        query_wants_csv(&csv, request, error) || query_report(&inquiry.request, request, error) ||
        model_cache_get(&materials.cached, api->models, api->db, http_path_id(request), error);
    if (!failed) {
        inquiry.model = materials.cached->model;
        failed = (report->needs_rows && load_rows(&materials, api, report, &inquiry, error)) ||
                 dl_report_run(&sheet, report, &inquiry, error) ||
                 reply(request, report, &sheet, materials.cached->id.text, csv, error);
    }
    if (failed && materials.scores.count > 0) {
        blame_deletion(api->db, materials.cached->id.text, error);
    }
    dl_sheet_release(&sheet);
    dl_buffer_release(&materials.reader.chunk);
    dl_profile_release(&materials.profile);
    dl_scores_release(&materials.scores);
    model_cache_release(materials.cached);
    allowance_repay(&materials.loan);
    return failed ? error->status : DL_OK;
}
