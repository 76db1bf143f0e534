#include "server/jobs/runner.h"

#include "core/train/train.h"
#include "server/base/log.h"
#include "server/jobs/prepare.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* An epoch can take a millisecond, so events are written in batches. */
static const double SECONDS_BETWEEN_REPORTS = 0.1;
enum { EVENTS_PER_REPORT = 256, MICROSECONDS_BETWEEN_TRIES = 500000 };
/* A job shows 1 only once its model is stored. */
static const double FIT_SHARE = 0.99;

struct runner {
    const struct workshop *workshop;
    const struct claim *claim;
    atomic_bool *stop;
    double started_at; /* as if all its attempts had run end to end */
    bool is_overdue;
    double reported_at;
    double fraction;
    struct dl_progress events[EVENTS_PER_REPORT];
    size_t event_count;
};

/* Training is worth more than a line of progress or a snapshot, so it outlives a failed write. */
static void heed(const struct runner *runner, enum dl_status status, const struct dl_error *error) {
    if (status != DL_OK && queue_is_lost(error)) {
        atomic_store(runner->stop, true);
    } else if (status != DL_OK && !db_is_away(error)) {
        log_fault("job_write_failed", error);
    }
}

static void watch_the_time(struct runner *runner) {
    if (dl_clock() - runner->started_at > runner->workshop->max_job_seconds) {
        runner->is_overdue = true;
        atomic_store(runner->stop, true);
    }
}

/* Whether a step failed for want of the database, and that is now back, with the claim intact. */
static bool may_retry(struct runner *runner, enum dl_status *status, struct dl_error *error) {
    while (*status != DL_OK && db_is_away(error) && !atomic_load(runner->stop)) {
        usleep(MICROSECONDS_BETWEEN_TRIES);
        watch_the_time(runner);
        *status = queue_check(runner->workshop->db, runner->claim, error);
        if (*status == DL_OK) {
            return true;
        }
    }
    return false;
}

static void flush_events(struct runner *runner) {
    const struct workshop *workshop = runner->workshop;
    struct dl_error error;
    heed(runner,
         queue_report(workshop->db, runner->claim, runner->fraction,
                      dl_clock() - runner->started_at, runner->events, runner->event_count, &error),
         &error);
    runner->event_count = 0;
    runner->reported_at = dl_clock();
}

static void on_progress(const struct dl_progress *progress, void *payload) {
    struct runner *runner = payload;
    runner->fraction = round(1e4 * FIT_SHARE * progress->fraction) / 1e4;
    watch_the_time(runner);
    if (progress->stage) {
        runner->events[runner->event_count] = *progress;
        runner->events[runner->event_count++].fraction = runner->fraction;
    }
    if (runner->event_count == EVENTS_PER_REPORT ||
        dl_clock() - runner->reported_at >= SECONDS_BETWEEN_REPORTS) {
        flush_events(runner);
    }
}

static void on_snapshot(struct dl_text snapshot, void *payload) {
    struct runner *runner = payload;
    struct dl_error error;
    flush_events(runner); /* or a restart would leave a gap in them */
    heed(runner, queue_save_snapshot(runner->workshop->db, runner->claim, snapshot, &error),
         &error);
}

static void on_first_stage(struct dl_text snapshot, void *payload) {
    const struct runner *runner = payload;
    struct dl_error error;
    heed(runner, queue_hand_over(runner->workshop->db, runner->claim, snapshot, &error), &error);
}

static enum dl_status store_draft(const struct runner *runner, struct model_draft draft,
                                  struct dl_error *error) {
    struct db *db = runner->workshop->db;
    struct dl_table ids = {0};
    enum dl_status status =
        job_load_ids(&ids, db, draft.dataset_id, draft.model->settings.roles.id_column, error);
    if (status == DL_OK) {
        draft.ids = ids.columns;
        status = queue_succeed(db, runner->claim, &draft, error);
    }
    dl_table_release(&ids);
    return status;
}

static enum dl_status store_model(struct runner *runner, json_t *job, const struct dl_study *study,
                                  const struct dl_host *host, struct dl_text checkpoint,
                                  struct dl_scores *scores, struct dl_error *error) {
    struct dl_model *model = NULL;
    struct dl_encoded_effect *effects = dl_allocate(study->rows, sizeof *effects);
    enum dl_status status =
        effects ? dl_model_open(&model, checkpoint, error) : dl_fail_memory(error);
    if (status == DL_OK) {
        status = dl_effects_of_study(effects, scores, model, study, host, error);
    }
    if (status == DL_OK) {
        struct model_draft draft = {.name = db_string_of(job, "name"),
                                    .dataset_id = db_string_of(job, "dataset_id"),
                                    .model = model,
                                    .checkpoint = checkpoint,
                                    .effects = effects,
                                    .effect_count = study->rows,
                                    .scores = scores};
        do {
            status = store_draft(runner, draft, error);
        } while (may_retry(runner, &status, error));
    }
    dl_model_destroy(model);
    free(effects);
    return status;
}

static enum dl_status prepare(struct prepared_job *prepared, const struct runner *runner,
                              json_t *job, struct dl_error *error) {
    const struct workshop *workshop = runner->workshop;
    bool has_rows = offer_take(&prepared->study, workshop->offers, runner->claim->job.text);
    if (job_plan(prepared, workshop->db, db_string_of(job, "dataset_id"),
                 json_object_get(job, "settings"), workshop->memory_budget, workshop->cores,
                 error) ||
        (!has_rows && job_prepare(prepared, error))) {
        return error->status;
    }
    /* The stored settings no longer show what the request left out or gave in vain. */
    struct dl_warnings *warnings = &prepared->study.warnings;
    dl_warnings_release(warnings);
    dl_warnings_from_json(warnings, json_object_get(job, "warnings"));
    return warnings->arena.failed ? dl_fail_memory(error) : DL_OK;
}

static enum dl_status train(struct runner *runner, json_t *job, struct dl_error *error) {
    const struct workshop *workshop = runner->workshop;
    struct prepared_job prepared = {0};
    struct dl_buffer snapshot = {.limit = DL_MAX_SNAPSHOT_BYTES};
    struct dl_buffer checkpoint = {.limit = DL_MAX_CHECKPOINT_BYTES};
    struct dl_scores scores = {0};
    struct dl_host host = {.cores = workshop->cores,
                           .stop = runner->stop,
                           .seconds_between_saves = workshop->checkpoint_seconds,
                           .report = on_progress,
                           .save = on_snapshot,
                           .share = db_string_of(job, "comparison_id") ? on_first_stage : NULL,
                           .payload = runner};
    enum dl_status status = queue_load_snapshot(&snapshot, workshop->db, runner->claim, error);
    status = status ? status : prepare(&prepared, runner, job, error);
    if (status == DL_OK) {
        host.snapshot = dl_buffer_text(&snapshot);
        status = dl_train(&checkpoint, &scores, &prepared.study, &prepared.settings, &host, error);
        flush_events(runner);
    }
    if (status == DL_OK) {
        status = store_model(runner, job, &prepared.study, &host, dl_buffer_text(&checkpoint),
                             &scores, error);
    }
    dl_scores_release(&scores);
    dl_buffer_release(&checkpoint);
    dl_buffer_release(&snapshot);
    prepared_job_release(&prepared);
    return status;
}

/* Fails the job, or with no `cause` puts it back. Keeps trying, as with a full disk, because
 * otherwise it would seem to run for ever. */
static void let_go(const struct runner *runner, const struct dl_error *cause) {
    struct db *db = runner->workshop->db;
    struct dl_error error;
    while ((cause ? queue_fail(db, runner->claim, cause, &error)
                  : queue_release(db, runner->claim, &error)) != DL_OK &&
           !queue_is_lost(&error)) {
        heed(runner, error.status, &error);
        if (atomic_load(runner->stop)) {
            return; /* its lease will run out */
        }
        usleep(MICROSECONDS_BETWEEN_TRIES);
    }
}

void runner_run(const struct workshop *workshop, const struct claim *claim, json_t *job,
                atomic_bool *stop) {
    double started_at = dl_clock();
    struct runner runner = {.workshop = workshop,
                            .claim = claim,
                            .stop = stop,
                            .started_at =
                                started_at - json_number_value(json_object_get(job, "seconds"))};
    struct dl_error error;
    enum dl_status status = train(&runner, job, &error);
    if (status == DL_STOPPED && runner.is_overdue) {
        status = DL_FAIL(&error, DL_TOO_LARGE, "job_timed_out",
                         "The job ran past the limit of %g seconds. Use fewer rows, columns or "
                         "epochs, or raise --max-job-seconds.",
                         workshop->max_job_seconds);
    }
    bool failed = status != DL_OK && status != DL_STOPPED;
    if (status != DL_OK) {
        let_go(&runner, failed ? &error : NULL);
    }
    log_event(failed ? "warning" : "info", "job",
              json_pack("{ss sI ss sf}", "id", claim->job.text, "attempt",
                        (json_int_t)claim->attempt, "outcome",
                        status == DL_OK ? "succeeded" : error.code, "seconds",
                        dl_clock() - started_at));
}
