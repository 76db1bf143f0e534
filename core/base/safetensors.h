/* The safetensors file format, with a checksum. Any thread may call.
 *
 *   8 bytes   N, little-endian
 *   N bytes   JSON: {"NAME": {"dtype", "shape", "data_offsets"}, ..., "__metadata__": {...}}
 *   the rest  the tensors' values, little-endian, with no gaps
 *
 * Metadata holds strings alone. Ours are "format" and "format_version", which say what the file
 * is; "description", the caller's text; and "checksum", BLAKE2b-256 in hex over the description
 * and then, in order of name, each tensor's "NAME DTYPE ROWS COLUMNS\n" and values. */
#ifndef DL_BASE_SAFETENSORS_H
#define DL_BASE_SAFETENSORS_H

#include "core/base/buffer.h"
#include "core/base/tensors.h"
#include "core/base/text.h"

struct dl_file_kind {
    const char *format;
    unsigned version;
};

/* Appends the file to `file`. Equal content gives equal bytes. */
enum dl_status dl_safetensors_write(struct dl_buffer *file, struct dl_file_kind kind,
                                    const char *description, const struct dl_tensors *tensors,
                                    struct dl_error *error);

/* Reads an untrusted file of that kind, and of that version or an earlier one. The caller frees
 * `*description` and releases `tensors`, which must start empty. Both stay empty on failure. */
enum dl_status dl_safetensors_read(struct dl_tensors *tensors, char **description,
                                   struct dl_file_kind kind, struct dl_text file,
                                   struct dl_error *error);

/* The error for a checkpoint that cannot be trusted. `cause` completes "..., because". */
static inline enum dl_status dl_fail_damaged(struct dl_error *error, const char *cause) {
    return DL_FAIL(error, DL_INVALID, "damaged_checkpoint",
                   "This is not an intact dlrce checkpoint, because %s. Download it again, and "
                   "send it with curl --data-binary.",
                   cause);
}

#endif
