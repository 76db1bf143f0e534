/* Stages that bytes flow through on their way to being UTF-8 text. Each belongs to one thread,
 * passes on what it can as it is fed, and after a failure may only be destroyed. */
#ifndef DL_TABLE_FLOW_H
#define DL_TABLE_FLOW_H

#include "core/base/error.h"
#include "core/base/text.h"

struct dl_outlet {
    enum dl_status (*write)(struct dl_text piece, void *payload, struct dl_error *error);
    void *payload;
};

/* Each kind of stage starts with one of these. */
struct dl_flow {
    enum dl_status (*feed)(struct dl_flow *flow, struct dl_text piece, struct dl_error *error);
    enum dl_status (*finish)(struct dl_flow *flow, struct dl_error *error);
    void (*destroy)(struct dl_flow *flow);
    struct dl_outlet outlet;
};

enum dl_status dl_flow_gunzip(struct dl_flow **flow, struct dl_outlet outlet,
                              struct dl_error *error);

enum dl_status dl_flow_recode(struct dl_flow **flow, const char *charset, struct dl_outlet outlet,
                              struct dl_error *error);

/* Gathers a JSON table, and passes it on as CSV. */
enum dl_status dl_flow_json(struct dl_flow **flow, struct dl_outlet outlet, struct dl_error *error);

/* How to run `dlrce convert`. Borrowed. */
struct dl_converter {
    const char *program;
    const char *spool_directory; /* the file waits there, without a name */
};

/* Gathers a file of stat_files.h, and passes on what the converter makes of it. */
enum dl_status dl_flow_convert(struct dl_flow **flow, struct dl_converter converter,
                               const char *format, const char *charset, struct dl_outlet outlet,
                               struct dl_error *error);

#endif
