#include "core/math/blas.h"

#include "core/math/multiply_avx2.h"

#include <cblas.h>
#include <string.h>

enum dl_status dl_blas_start(struct dl_error *error) {
    /* The serial build shares its scratch buffers without a lock, and so gives wrong answers. */
    if (openblas_get_parallel() != OPENBLAS_THREAD) {
        return DL_FAIL(error, DL_FAILED, "unsafe_blas",
                       "dlrce needs the pthread build of OpenBLAS. On Debian, install "
                       "libopenblas0-pthread.");
    }
    openblas_set_num_threads(1);
    return DL_OK;
}

const char *dl_blas_kernel(void) {
    return openblas_get_corename();
}

/* SkylakeX, Cooperlake and SapphireRapids are the kernels with a path for small matrices. Asking by
 * the first letters keeps this cheap enough for every product. */
static bool suits_small_matrices(const char *kernel) {
    return strncmp(kernel, "Sk", 2) == 0 || strncmp(kernel, "Coo", 3) == 0 ||
           strncmp(kernel, "Sap", 3) == 0;
}

void dl_multiply(float *product, struct dl_matrix left, struct dl_matrix right, size_t rows,
                 size_t inner, size_t columns) {
    if (!suits_small_matrices(dl_blas_kernel()) &&
        dl_multiply_avx2(product, left, right, rows, inner, columns)) {
        return;
    }
    cblas_sgemm(CblasRowMajor, left.transposed ? CblasTrans : CblasNoTrans,
                right.transposed ? CblasTrans : CblasNoTrans, (int)rows, (int)columns, (int)inner,
                1.0F, left.values, (int)left.stride, right.values, (int)right.stride, 0.0F, product,
                (int)columns);
}
