/* How a request's file is to be read. */
#ifndef SERVER_API_READING_H
#define SERVER_API_READING_H

#include "core/table/intake.h"
#include "server/http/request.h"

#define READING_PARAMETERS "separator decimal date_order header_row types missing charset"

/* From the server's limits, the query and the Content-Type. The options borrow from the request and
 * from `charset`. The caller sets options->derived. */
enum dl_status reading_options(struct dl_intake_options *options, char charset[64],
                               const struct http_request *request, struct dl_error *error);

/* Whether the address has any option for reading a table. */
bool reading_is_guided(const struct http_request *request);

#endif
