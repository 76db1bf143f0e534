#include "core/base/safetensors.h"

#include "core/base/json.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "values are stored as they lie in memory");

enum {
    MAX_HEADER_BYTES = 8 << 20,
    MAX_TENSORS = 4096,
    CHECKSUM_SIZE = 2 * crypto_generichash_BYTES + 1,
};

static const char *const dtype_names[DL_DTYPE_COUNT] = {
    [DL_U8] = "U8", [DL_I32] = "I32", [DL_F32] = "F32", [DL_F64] = "F64"};

static void checksum_of(char hex[CHECKSUM_SIZE], const char *description,
                        const struct dl_tensors *tensors) {
    crypto_generichash_state state;
    unsigned char hash[crypto_generichash_BYTES];
    crypto_generichash_init(&state, NULL, 0, sizeof hash);
    crypto_generichash_update(&state, (const unsigned char *)description, strlen(description));
    for (size_t i = 0; i < tensors->count; i++) {
        const struct dl_tensor *tensor = &tensors->items[i];
        char label[DL_TENSOR_NAME_SIZE + 64];
        snprintf(label, sizeof label, "%s %s %zu %zu\n", tensor->name, dtype_names[tensor->dtype],
                 tensor->rows, tensor->columns);
        crypto_generichash_update(&state, (const unsigned char *)label, strlen(label));
        crypto_generichash_update(&state, tensor->data, dl_tensor_size(tensor));
    }
    crypto_generichash_final(&state, hash, sizeof hash);
    sodium_bin2hex(hex, CHECKSUM_SIZE, hash, sizeof hash);
}

/* Describes the tensors in `header` and lists them in `order`, widest type first, so that a reader
 * that maps the file finds each one aligned. */
static void lay_out(json_t **header, const struct dl_tensor **order,
                    const struct dl_tensors *tensors) {
    size_t offset = 0;
    for (int dtype = DL_DTYPE_COUNT - 1; dtype >= 0; dtype--) {
        for (size_t i = 0; i < tensors->count; i++) {
            const struct dl_tensor *tensor = &tensors->items[i];
            if ((int)tensor->dtype != dtype) {
                continue;
            }
            size_t end = offset + dl_tensor_size(tensor);
            dl_json_set(header, tensor->name,
                        json_pack("{ss s[II] s[II]}", "dtype", dtype_names[dtype], "shape",
                                  (json_int_t)tensor->rows, (json_int_t)tensor->columns,
                                  "data_offsets", (json_int_t)offset, (json_int_t)end));
            *order++ = tensor;
            offset = end;
        }
    }
}

enum dl_status dl_safetensors_write(struct dl_buffer *file, struct dl_file_kind kind,
                                    const char *description, const struct dl_tensors *tensors,
                                    struct dl_error *error) {
    if (tensors->count > MAX_TENSORS) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_large", "A model may have %d tensors at most.",
                       MAX_TENSORS);
    }
    char checksum[CHECKSUM_SIZE];
    checksum_of(checksum, description, tensors);
    json_t *header = json_pack("{s{ss so ss ss}}", "__metadata__", "format", kind.format,
                               "format_version", json_sprintf("%u", kind.version), "checksum",
                               checksum, "description", description);
    const struct dl_tensor *order[MAX_TENSORS];
    lay_out(&header, order, tensors);
    char *text = dl_json_text(header);
    json_decref(header);
    if (!text) {
        return dl_fail_memory(error);
    }
    size_t text_size = strlen(text);
    uint64_t header_size = 8 * dl_groups(text_size, 8);
    dl_buffer_append(file, &header_size, sizeof header_size);
    dl_buffer_append(file, text, text_size);
    dl_buffer_append(file, "        ", header_size - text_size);
    free(text);
    if (header_size > MAX_HEADER_BYTES) {
        return DL_FAIL(error, DL_TOO_LARGE, "too_large",
                       "The model's column and category names take more than %d bytes.",
                       MAX_HEADER_BYTES);
    }
    for (size_t i = 0; i < tensors->count; i++) {
        dl_buffer_append(file, order[i]->data, dl_tensor_size(order[i]));
    }
    return dl_buffer_check(file, "The checkpoint", error);
}

static bool read_pair(json_int_t *first, json_int_t *second, const json_t *pair) {
    *first = json_integer_value(json_array_get(pair, 0));
    *second = json_integer_value(json_array_get(pair, 1));
    return json_array_size(pair) == 2 && json_is_integer(json_array_get(pair, 0)) &&
           json_is_integer(json_array_get(pair, 1));
}

/* `unclaimed` counts down the bytes of `values` that no tensor has taken, so tensors that overlap
 * cannot multiply a small file into a large allocation. */
static enum dl_status read_tensor(struct dl_tensors *tensors, const char *name, json_t *entry,
                                  struct dl_text values, size_t *unclaimed,
                                  struct dl_error *error) {
    const char *dtype_name = NULL;
    json_int_t rows = 0;
    json_int_t columns = 0;
    json_int_t begin = 0;
    json_int_t end = 0;
    if (strlen(name) >= DL_TENSOR_NAME_SIZE || !dl_json_read(entry, "s", "dtype", &dtype_name) ||
        !read_pair(&rows, &columns, json_object_get(entry, "shape")) ||
        !read_pair(&begin, &end, json_object_get(entry, "data_offsets"))) {
        return dl_fail_damaged(error, "a tensor's entry is malformed");
    }
    int dtype = dl_text_index(dtype_name, dtype_names, DL_DTYPE_COUNT);
    if (begin < 0 || end < begin || (size_t)end > values.size) {
        return dl_fail_damaged(error, "it is cut short");
    }
    size_t size = 0;
    if (dtype < 0 || rows < 0 || columns < 0 || __builtin_mul_overflow(rows, columns, &size) ||
        __builtin_mul_overflow(size, dl_dtype_size((enum dl_dtype)dtype), &size) ||
        size != (size_t)(end - begin) || size > *unclaimed) {
        return dl_fail_damaged(error, "a tensor's shape does not match its bytes");
    }
    *unclaimed -= size;
    return dl_tensors_put(tensors, name, (enum dl_dtype)dtype, values.bytes + begin, (size_t)rows,
                          (size_t)columns, error);
}

static enum dl_status read_content(struct dl_tensors *tensors, char **description,
                                   struct dl_file_kind kind, json_t *header, struct dl_text values,
                                   struct dl_error *error) {
    json_t *metadata = json_object_get(header, "__metadata__");
    const char *format = NULL;
    const char *version = NULL;
    if (!dl_json_read(metadata, "ss", "format", &format, "format_version", &version) ||
        strcmp(format, kind.format) != 0) {
        return dl_fail_damaged(error, "another program wrote it");
    }
    if (strtoul(version, NULL, 10) > kind.version) {
        return DL_FAIL(error, DL_INVALID, "checkpoint_too_new",
                       "This checkpoint has format version %.20s, and this dlrce reads up to "
                       "version %u. Upgrade dlrce.",
                       version, kind.version);
    }
    const char *text = NULL;
    const char *stated_checksum = NULL;
    if (json_object_size(header) > MAX_TENSORS + 1 ||
        !dl_json_read(metadata, "ss", "description", &text, "checksum", &stated_checksum)) {
        return dl_fail_damaged(error, "its header is malformed");
    }
    size_t unclaimed = values.size;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach(header, name, entry) {
        if (entry != metadata && read_tensor(tensors, name, entry, values, &unclaimed, error)) {
            return error->status;
        }
    }
    char checksum[CHECKSUM_SIZE];
    checksum_of(checksum, text, tensors);
    if (unclaimed || strcmp(checksum, stated_checksum) != 0) {
        return dl_fail_damaged(error, "its content does not match its checksum");
    }
    *description = strdup(text);
    return *description ? DL_OK : dl_fail_memory(error);
}

enum dl_status dl_safetensors_read(struct dl_tensors *tensors, char **description,
                                   struct dl_file_kind kind, struct dl_text file,
                                   struct dl_error *error) {
    *description = NULL;
    uint64_t header_size = UINT64_MAX;
    if (file.size >= sizeof header_size) {
        memcpy(&header_size, file.bytes, sizeof header_size);
    }
    if (header_size > MAX_HEADER_BYTES) {
        return dl_fail_damaged(error, "it is not a safetensors file");
    }
    size_t values_at = sizeof header_size + header_size;
    if (values_at > file.size) {
        return dl_fail_damaged(error, "it is cut short");
    }
    json_t *header = NULL;
    enum dl_status status = dl_json_parse(
        &header, (struct dl_text){file.bytes + sizeof header_size, header_size}, error);
    if (status != DL_OK) {
        return status == DL_NO_MEMORY ? status : dl_fail_damaged(error, "its header is not JSON");
    }
    struct dl_text values = {file.bytes + values_at, file.size - values_at};
    status = read_content(tensors, description, kind, header, values, error);
    json_decref(header);
    if (status != DL_OK) {
        dl_tensors_release(tensors);
    }
    return status;
}
