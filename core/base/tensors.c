#include "core/base/tensors.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t dl_dtype_size(enum dl_dtype dtype) {
    static const size_t sizes[] = {[DL_U8] = 1, [DL_I32] = 4, [DL_F32] = 4, [DL_F64] = 8};
    return sizes[dtype];
}

size_t dl_tensor_size(const struct dl_tensor *tensor) {
    return tensor->rows * tensor->columns * dl_dtype_size(tensor->dtype);
}

/* Where `name` is, or would be inserted. */
static size_t position_of(const struct dl_tensors *tensors, const char *name) {
    size_t at = 0;
    while (at < tensors->count && strcmp(tensors->items[at].name, name) < 0) {
        at++;
    }
    return at;
}

static const struct dl_tensor *find(const struct dl_tensors *tensors, const char *name) {
    size_t at = position_of(tensors, name);
    bool found = at < tensors->count && strcmp(tensors->items[at].name, name) == 0;
    return found ? &tensors->items[at] : NULL;
}

size_t dl_tensors_rows(const struct dl_tensors *tensors, const char *name) {
    const struct dl_tensor *tensor = find(tensors, name);
    return tensor ? tensor->rows : 0;
}

size_t dl_tensors_columns(const struct dl_tensors *tensors, const char *name) {
    const struct dl_tensor *tensor = find(tensors, name);
    return tensor ? tensor->columns : 0;
}

const void *dl_tensors_get(const struct dl_tensors *tensors, const char *name, enum dl_dtype dtype,
                           size_t rows, size_t columns) {
    const struct dl_tensor *tensor = find(tensors, name);
    bool matches =
        tensor && tensor->dtype == dtype && tensor->rows == rows && tensor->columns == columns;
    return matches ? tensor->data : NULL;
}

enum dl_status dl_tensors_put(struct dl_tensors *tensors, const char *name, enum dl_dtype dtype,
                              const void *data, size_t rows, size_t columns,
                              struct dl_error *error) {
    struct dl_tensor tensor = {.dtype = dtype, .rows = rows, .columns = columns};
    dl_text_copy(tensor.name, sizeof tensor.name, dl_text_of(name));
    size_t size = dl_tensor_size(&tensor);

    /* Training replaces the same state after every epoch, so that case allocates nothing. */
    if (dl_tensors_get(tensors, name, dtype, rows, columns)) {
        memcpy(tensors->items[position_of(tensors, name)].data, data, size);
        return DL_OK;
    }
    struct dl_tensor *items = reallocarray(tensors->items, tensors->count + 1, sizeof *items);
    if (!items) {
        return dl_fail_memory(error);
    }
    tensors->items = items;
    tensor.data = malloc(dl_max(size, 1));
    if (!tensor.data) {
        return dl_fail_memory(error);
    }
    memcpy(tensor.data, data, size);
    size_t at = position_of(tensors, name);
    if (find(tensors, name)) {
        free(items[at].data);
    } else {
        memmove(items + at + 1, items + at, (tensors->count++ - at) * sizeof *items);
    }
    items[at] = tensor;
    return DL_OK;
}

bool dl_tensors_are_finite(const struct dl_tensors *tensors) {
    for (size_t t = 0; t < tensors->count; t++) {
        const struct dl_tensor *tensor = &tensors->items[t];
        for (size_t i = 0; i < tensor->rows * tensor->columns; i++) {
            if ((tensor->dtype == DL_F32 && !isfinite(((const float *)tensor->data)[i])) ||
                (tensor->dtype == DL_F64 && !isfinite(((const double *)tensor->data)[i]))) {
                return false;
            }
        }
    }
    return true;
}

void dl_tensors_release(struct dl_tensors *tensors) {
    for (size_t i = 0; i < tensors->count; i++) {
        free(tensors->items[i].data);
    }
    free(tensors->items);
    *tensors = (struct dl_tensors){0};
}

enum dl_status dl_tensors_add(struct dl_tensors *tensors, const char *prefix,
                              const struct dl_tensors *more, struct dl_error *error) {
    enum dl_status status = DL_OK;
    for (size_t i = 0; i < more->count && status == DL_OK; i++) {
        const struct dl_tensor *tensor = &more->items[i];
        char name[2 * DL_TENSOR_NAME_SIZE];
        snprintf(name, sizeof name, "%s%s", prefix, tensor->name);
        status = dl_tensors_put(tensors, name, tensor->dtype, tensor->data, tensor->rows,
                                tensor->columns, error);
    }
    return status;
}

struct dl_tensors dl_tensors_under(struct dl_arena *arena, const struct dl_tensors *tensors,
                                   const char *prefix) {
    struct dl_tensors view = {dl_arena_array(arena, tensors->count, sizeof *view.items), 0};
    size_t size = strlen(prefix);
    for (size_t i = 0; view.items && i < tensors->count; i++) {
        if (strncmp(tensors->items[i].name, prefix, size) == 0) {
            struct dl_tensor *tensor = &view.items[view.count++];
            *tensor = tensors->items[i];
            memmove(tensor->name, tensor->name + size, sizeof tensor->name - size);
        }
    }
    return view;
}
