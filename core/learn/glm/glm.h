/* A generalised linear model over terms such as splines and products.
 *
 * Where a frame has hidden inputs, a row's mean is the average of the model over them. Each is
 * stood in for by the two points that have its first three moments, which is exact for a latent of
 * two classes, and for any cubic. Threads may share a model that nobody is changing. */
#ifndef DL_LEARN_GLM_GLM_H
#define DL_LEARN_GLM_GLM_H

#include "core/base/tensors.h"
#include "core/learn/frame.h"

enum { DL_NO_INPUT = -1, DL_MAX_TERMS = 2048, DL_GLM_BLOCK = 128 };

/* Terms of a tuned class share a ridge penalty that the fit learns. */
enum dl_shrinkage { DL_BARELY_SHRUNK, DL_TUNED_MAIN, DL_TUNED_BY_ARM, DL_SHRINKAGE_COUNT };

/* curve(input) * partner * arm, where any of the three may be absent. */
struct dl_term {
    int32_t input;
    int32_t partner;
    bool by_arm;
    bool is_curve; /* a natural cubic spline with these three knots; otherwise the input itself */
    float low;
    float knot;
    float high;
    enum dl_shrinkage shrinkage;
    double coefficient;
};

struct dl_glm {
    bool is_logistic;
    /* Otherwise the mean is (exp(bend * sum) - 1) / bend. That is the sum itself for a bend of 0,
     * and a log link for an outcome whose zero lies at -1 / bend. */
    double bend;
    struct dl_term *terms;
    size_t count;
    size_t capacity;
};

/* A copy of `glm`, in `arena`, with room for `spare` more terms. Check arena->failed. */
struct dl_glm dl_glm_copy(struct dl_arena *arena, const struct dl_glm *glm, size_t spare);

/* Adds the term if it is new and there is room. Returns its place, or glm->capacity. */
size_t dl_glm_add(struct dl_glm *glm, struct dl_term term);

static inline struct dl_term dl_term_of(int32_t input, bool by_arm) {
    return (struct dl_term){.input = input, .partner = DL_NO_INPUT, .by_arm = by_arm};
}

/* For `n` rows from `first` on, at most DL_GLM_BLOCK: means[n], and unless it is NULL,
 * slopes[count][DL_GLM_BLOCK], their derivatives in each coefficient. */
void dl_glm_evaluate(double *means, double *slopes, const struct dl_glm *glm,
                     const struct dl_frame *frame, enum dl_arm arm, size_t first, size_t n);

/* Fills means[frame->rows]. */
void dl_glm_predict(float *means, const struct dl_glm *glm, const struct dl_frame *frame,
                    enum dl_arm arm);

/* Fills residuals[rows] with the sample's targets less their means. */
void dl_glm_residuals(float *residuals, const struct dl_glm *glm, const struct dl_sample *sample);

enum dl_status dl_glm_export(struct dl_tensors *tensors, const char *name, const struct dl_glm *glm,
                             struct dl_error *error);

/* The reverse, into `arena`, for an untrusted tensor and a frame of `width` inputs. */
enum dl_status dl_glm_import(struct dl_glm *glm, struct dl_arena *arena,
                             const struct dl_tensors *tensors, const char *name, size_t width,
                             struct dl_error *error);

#endif
