/* The assumptions that several methods state, in the same words. */
#ifndef DL_METHODS_ASSUMPTIONS_H
#define DL_METHODS_ASSUMPTIONS_H

#define DL_COMMON_ASSUMPTIONS                                                                      \
    "No column named is itself changed by the treatment.",                                         \
        "Rows of every kind occur both treated and untreated.",                                    \
        "Rows, or any clusters named, are independent, and no treatment spills over."

#endif
