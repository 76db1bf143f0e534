/* Runs one claimed job to its end, on the calling thread and on idle cores. */
#ifndef SERVER_JOBS_RUNNER_H
#define SERVER_JOBS_RUNNER_H

#include "server/jobs/offers.h"
#include "server/store/queue.h"

/* What every worker shares. */
struct workshop {
    struct db *db;
    struct dl_cores *cores;
    struct offers *offers;
    double checkpoint_seconds;
    size_t memory_budget;   /* bytes, for all running jobs together */
    double max_job_seconds; /* how long one job may run */
};

/* `job` is from queue_claim. Setting `stop` puts it back in the queue, after a last snapshot. The
 * runner sets that itself when it finds its claim lost. */
void runner_run(const struct workshop *workshop, const struct claim *claim, json_t *job,
                atomic_bool *stop);

#endif
