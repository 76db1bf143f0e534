/* From a request that names a dataset to a job in the queue. Any thread may call. */
#ifndef SERVER_API_SUBMISSION_H
#define SERVER_API_SUBMISSION_H

#include "server/api/api.h"

/* Turns "no such dataset" into a 422 at /dataset_id, since a 404 would say that the route is
 * absent. */
enum dl_status api_blame_dataset_id(struct dl_error *error);

/* Borrowed from the body of a request, which must have one. */
enum dl_status api_dataset_id_of(const char **dataset_id, const json_t *body,
                                 struct dl_error *error);

/* Checks a job against its dataset, queues it unless it `only_validates`, and replies. The draft
 * needs only its name, its dataset and what it is a refit of. */
enum dl_status api_submit_job(struct http_request *request, struct job_draft draft,
                              json_t *settings, bool only_validates, struct dl_error *error);

#endif
