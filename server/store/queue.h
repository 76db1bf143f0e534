/* The workers' side of the jobs table. Any thread may call.
 *
 * A worker writes under a claim, which has a lease. Once the job is cancelled, deleted or taken
 * back from it, each such write fails and changes nothing, so a job can never have two results. */
#ifndef SERVER_STORE_QUEUE_H
#define SERVER_STORE_QUEUE_H

#include "core/methods/run.h"
#include "server/store/models.h"

struct claim {
    struct id job;
    struct id token; /* an attempt's number could be given twice, if a crash undid the first */
    int64_t attempt;
};

/* Takes the oldest queued job that waits for no other, as {dataset_id, name, settings, warnings,
 * seconds, comparison_id, memory_bytes}. `*job` is NULL if there is none, or if it must wait for
 * more `room` out of the `budget`. Nothing overtakes a job that waits for room. */
enum dl_status queue_claim(json_t **job, struct claim *claim, struct db *db, size_t room,
                           size_t budget, struct dl_error *error);

/* Whether a call failed because its claim no longer holds. Its status is then DL_STOPPED. */
bool queue_is_lost(const struct dl_error *error);

enum dl_status queue_check(struct db *db, const struct claim *claim, struct dl_error *error);
enum dl_status queue_renew(struct db *db, const struct claim *claim, struct dl_error *error);

/* Sets the job's progress and the time that it has run in all, and adds events[count]. */
enum dl_status queue_report(struct db *db, const struct claim *claim, double fraction,
                            double seconds, const struct dl_progress *events, size_t count,
                            struct dl_error *error);

enum dl_status queue_save_snapshot(struct db *db, const struct claim *claim,
                                   struct dl_text snapshot, struct dl_error *error);

/* Lets the jobs that wait for this one start, from `snapshot`. */
enum dl_status queue_hand_over(struct db *db, const struct claim *claim, struct dl_text snapshot,
                               struct dl_error *error);

/* Appends nothing if the job has none. */
enum dl_status queue_load_snapshot(struct dl_buffer *snapshot, struct db *db,
                                   const struct claim *claim, struct dl_error *error);

/* Stores the model and ends the job, both or neither. */
enum dl_status queue_succeed(struct db *db, const struct claim *claim,
                             const struct model_draft *draft, struct dl_error *error);

enum dl_status queue_fail(struct db *db, const struct claim *claim, const struct dl_error *cause,
                          struct dl_error *error);

/* Puts the job back in the queue, with its snapshot. */
enum dl_status queue_release(struct db *db, const struct claim *claim, struct dl_error *error);

/* Does that for every job whose lease has run out, but fails any that has gone down with its
 * process too often to be chance. */
enum dl_status queue_recover(struct db *db, struct dl_error *error);

#endif
