/* Query parameters, checked. Each function leaves its output alone if the parameter is absent. */
#ifndef SERVER_API_QUERY_H
#define SERVER_API_QUERY_H

#include "core/report/report.h"
#include "server/http/request.h"

/* Of any sign. */
enum dl_status query_real(double *value, const struct http_request *request, const char *name,
                          struct dl_error *error);
/* Of 0 or more. */
enum dl_status query_number(double *value, const struct http_request *request, const char *name,
                            struct dl_error *error);
enum dl_status query_count(size_t *value, const struct http_request *request, const char *name,
                           size_t min, size_t max, struct dl_error *error);
enum dl_status query_flag(bool *value, const struct http_request *request, const char *name,
                          struct dl_error *error);
/* `*second` becomes whether the parameter is the second of the two words. */
enum dl_status query_either(bool *second, const struct http_request *request, const char *name,
                            const char *first_word, const char *second_word,
                            struct dl_error *error);

/* Fills all of `report`, which borrows from the request. */
enum dl_status query_report(struct dl_request *report, const struct http_request *request,
                            struct dl_error *error);

/* From `format`, or else from the Accept header. Always sets `*csv`. */
enum dl_status query_wants_csv(bool *csv, const struct http_request *request,
                               struct dl_error *error);

/* A name that can stand for a model's id in an address. Takes NULL. */
enum dl_status check_model_name(const char *name, struct dl_error *error);

#endif
