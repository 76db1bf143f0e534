#include "tests/fuzz/mutate_json.h"

#include <float.h>
#include <math.h>

enum { MOST_MEMBERS = 4096, MOST_STRING_BYTES = 600 };

struct member {
    json_t *container;
    const char *key; /* NULL in an array */
    size_t index;
    json_t *value;
};

/* Breadth first, after the document itself. */
static size_t list_members(struct member members[MOST_MEMBERS], json_t *document) {
    size_t count = 1;
    members[0] = (struct member){.value = document};
    for (size_t at = 0; at < count; at++) {
        json_t *container = members[at].value;
        for (size_t i = 0; i < json_array_size(container) && count < MOST_MEMBERS; i++) {
            members[count++] = (struct member){container, NULL, i, json_array_get(container, i)};
        }
        for (void *entry = json_object_iter(container); entry && count < MOST_MEMBERS;
             entry = json_object_iter_next(container, entry)) {
            members[count++] = (struct member){container, json_object_iter_key(entry), 0,
                                               json_object_iter_value(entry)};
        }
    }
    return count;
}

double awkward_number(struct dl_random *random) {
    static const double edges[] = {0.5,    1e-30,  1e-300, DBL_MIN, 255,     65536,    1e9, 0x1p31,
                                   0x1p32, 0x1p53, 0x1p62, FLT_MAX, DBL_MAX, INFINITY, NAN};
    double size = dl_random_below(random, 3) == 0 ? edges[dl_random_below(random, DL_COUNT(edges))]
                                                  : dl_random_below(random, 32);
    return dl_random_below(random, 4) == 0 ? -size : size;
}

/* NULL if the result is not UTF-8. */
static json_t *mutated_string(const char *string) {
    uint8_t bytes[MOST_STRING_BYTES];
    size_t size = strnlen(string, sizeof bytes);
    memcpy(bytes, string, size);
    return json_stringn((const char *)bytes, LLVMFuzzerMutate(bytes, size, sizeof bytes));
}

static json_t *any_value(struct dl_random *random) {
    static const char *const constants[] = {"null", "true", "false", "[]", "{}", "\"\""};
    size_t choice = dl_random_below(random, 2 * DL_COUNT(constants));
    if (choice < DL_COUNT(constants)) {
        return json_loads(constants[choice], JSON_DECODE_ANY, NULL);
    }
    double number = awkward_number(random);
    return fabs(number) < 0x1p63 && number == floor(number) ? json_integer((json_int_t)number)
                                                            : dl_json_number(number);
}

static json_t *similar_value(const json_t *value, struct dl_random *random) {
    if (json_is_string(value)) {
        return mutated_string(json_string_value(value));
    }
    if (json_is_integer(value) && fabs(json_number_value(value)) < 0x1p53) {
        return json_integer(json_integer_value(value) + (dl_random_below(random, 2) ? 1 : -1));
    }
    return json_is_boolean(value) ? json_boolean(json_is_false(value))
                                  : dl_json_number(awkward_number(random));
}

/* Takes over `value`. NULL drops the member. */
static void replace(struct member member, json_t *value) {
    if (member.key && value) {
        json_object_set_new(member.container, member.key, value);
    } else if (member.key) {
        json_object_del(member.container, member.key);
    } else if (value) {
        json_array_set_new(member.container, member.index, value);
    } else {
        json_array_remove(member.container, member.index);
    }
}

static void repeat(struct member member) {
    json_t *key = member.key ? mutated_string(member.key) : NULL;
    if (key) {
        json_object_set_new(member.container, json_string_value(key), json_deep_copy(member.value));
    } else {
        json_array_append_new(member.container, json_deep_copy(member.value));
    }
    json_decref(key);
}

static void mutate_member(json_t *document, struct dl_random *random) {
    static struct member members[MOST_MEMBERS];
    size_t count = list_members(members, document) - 1;
    if (count == 0) {
        return;
    }
    struct member member = members[1 + dl_random_below(random, (uint32_t)count)];
    switch (dl_random_below(random, 7)) {
    case 0:
        replace(member, NULL);
        break;
    case 1:
        repeat(member);
        break;
    case 2:
        replace(member, any_value(random));
        break;
    case 3:
    case 4:
        replace(member,
                json_deep_copy(members[1 + dl_random_below(random, (uint32_t)count)].value));
        break;
    default:
        replace(member, similar_value(member.value, random));
    }
}

char *mutated_json(struct dl_text text, struct dl_random *random) {
    json_t *json = json_loadb(text.bytes, text.size, 0, NULL);
    mutate_member(json, random);
    char *mutated = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    return mutated;
}

size_t replace_input(uint8_t *data, size_t size, size_t capacity, struct dl_text text) {
    if (text.size == 0 || text.size > capacity) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    memcpy(data, text.bytes, text.size);
    return text.size;
}
