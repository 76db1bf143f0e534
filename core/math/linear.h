/* Symmetric linear algebra in double precision, through OpenBLAS and LAPACK. Any thread may call.
 * A symmetric matrix is [size][size], and only its lower triangle is read or written. */
#ifndef DL_MATH_LINEAR_H
#define DL_MATH_LINEAR_H

#include "core/base/common.h"

double dl_dot(const double *a, const double *b, size_t count);

/* gram += vectors * vectors', for vectors[size][stride] of which `count` values each are used. */
void dl_gram_add(double *gram, const double *vectors, size_t size, size_t count, size_t stride);

/* Replaces a matrix with its Cholesky factor. False if it is not positive definite. */
bool dl_cholesky(double *matrix, size_t size);

/* vector = matrix^-1 vector, given the matrix's factor. */
void dl_cholesky_solve(double *vector, const double *factor, size_t size);

/* Replaces a factor with the inverse of its matrix. */
void dl_cholesky_invert(double *factor, size_t size);

/* Replaces each column of vectors[size][stride] with factor^-1 times it. */
void dl_cholesky_whiten(double *vectors, const double *factor, size_t size, size_t count,
                        size_t stride);

/* values[size] rise, and row i of the matrix becomes the vector of value i. For sizes up to 300.
 * False on failure. */
bool dl_eigen(double *values, double *matrix, size_t size);

#endif
