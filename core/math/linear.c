#include "core/math/linear.h"

#include <cblas.h>
#include <lapacke.h>

/* LAPACK reads by columns, so our lower triangle is its upper one. */
static const char TRIANGLE = 'U';

double dl_dot(const double *a, const double *b, size_t count) {
    return cblas_ddot((int)count, a, 1, b, 1);
}

void dl_gram_add(double *gram, const double *vectors, size_t size, size_t count, size_t stride) {
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)size, (int)count, 1, vectors,
                (int)stride, 1, gram, (int)size);
}

bool dl_cholesky(double *matrix, size_t size) {
    return size == 0 ||
           LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, TRIANGLE, (int)size, matrix, (int)size) == 0;
}

void dl_cholesky_solve(double *vector, const double *factor, size_t size) {
    if (size > 0) {
        LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, TRIANGLE, (int)size, 1, factor, (int)size, vector,
                            (int)size);
    }
}

void dl_cholesky_invert(double *factor, size_t size) {
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, TRIANGLE, (int)size, factor, (int)size);
}

void dl_cholesky_whiten(double *vectors, const double *factor, size_t size, size_t count,
                        size_t stride) {
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)size,
                (int)count, 1, factor, (int)size, vectors, (int)stride);
}

bool dl_eigen(double *values, double *matrix, size_t size) {
    enum { MOST_WORK = 1024 };
    double work[MOST_WORK];
    return LAPACKE_dsyev_work(LAPACK_COL_MAJOR, 'V', TRIANGLE, (int)size, matrix, (int)size, values,
                              work, MOST_WORK) == 0;
}
