#include "core/model/bands.h"

#include "core/base/safetensors.h"
#include "core/math/simd.h"
#include "core/math/vector.h"

enum dl_status dl_bands_export(struct dl_tensors *tensors, const struct dl_bands *bands,
                               struct dl_error *error) {
    size_t count = bands->reference.count;
    bool failed =
        DL_PUT_STRUCTS(tensors, "bands.terms", bands->terms, 1, error) ||
        dl_tensors_put(tensors, "bands.features", DL_I32, bands->features, 1, bands->width,
                       error) ||
        dl_glm_export(tensors, "bands.reference", &bands->reference, error) ||
        dl_tensors_put(tensors, "bands.covariance", DL_F64, bands->covariance, count, count, error);
    return failed ? error->status : DL_OK;
}

enum dl_status dl_bands_open(struct dl_bands *bands, struct dl_arena *arena,
                             const struct dl_schema *schema, const struct dl_tensors *tensors,
                             struct dl_error *error) {
    *bands = (struct dl_bands){.width = dl_tensors_columns(tensors, "bands.features")};
    if (dl_tensors_rows(tensors, "bands.terms") == 0) {
        return DL_OK;
    }
    if (dl_glm_import(&bands->reference, arena, tensors, "bands.reference", bands->width, error)) {
        return error->status;
    }
    size_t count = bands->reference.count;
    bands->terms = DL_GET_STRUCTS(tensors, "bands.terms", struct dl_band_terms, 1);
    bands->features = dl_tensors_get(tensors, "bands.features", DL_I32, 1, bands->width);
    bands->covariance = dl_tensors_get(tensors, "bands.covariance", DL_F64, count, count);
    bool sound = bands->terms && bands->features && bands->covariance &&
                 count <= DL_MOST_BAND_TERMS && bands->width < count;
    /* After the intercept, each input has a term of its own. */
    for (size_t j = 0; sound && j < bands->width; j++) {
        sound = (size_t)bands->features[j] < schema->feature_count &&
                bands->reference.terms[1 + j].input == (int32_t)j &&
                !bands->reference.terms[1 + j].is_curve &&
                bands->reference.terms[1 + j].partner == DL_NO_INPUT;
    }
    return sound ? DL_OK : dl_fail_damaged(error, "its per-row intervals do not fit its columns");
}

DL_VECTORISED void dl_bands_evaluate(double *means, double *variances, double *slopes,
                                     const struct dl_bands *bands, const struct dl_frame *frame,
                                     struct dl_span rows) {
    size_t count = bands->reference.count;
    size_t n = rows.count;
    dl_glm_evaluate(means, slopes, &bands->reference, frame, DL_AS_OBSERVED, rows.first, n);
    memset(variances, 0, n * sizeof *variances);
    for (size_t t = 0; t < count; t++) {
        const double *own = slopes + t * DL_GLM_BLOCK;
        for (size_t other = 0; other <= t; other++) {
            double factor = (other < t ? 2 : 1) * bands->covariance[t * count + other];
#pragma omp simd
            for (size_t i = 0; i < n; i++) {
                variances[i] += factor * own[i] * slopes[other * DL_GLM_BLOCK + i];
            }
        }
    }
}

enum dl_status dl_bands_predict(float *bounds, const struct dl_bands *bands,
                                const struct dl_schema *schema, const float *features,
                                const float *outcomes, const float *errors, size_t rows,
                                struct dl_error *error) {
    const struct dl_band_terms *terms = bands->terms;
    if (!terms) {
        dl_fill(bounds, NAN, 2 * rows);
        return DL_OK;
    }
    struct dl_arena arena = {0};
    struct dl_frame frame = dl_frame_of_rows(&arena, features, rows, schema->feature_count,
                                             bands->features, bands->width, NULL);
    double *slopes = dl_arena_array(&arena, bands->reference.count * DL_GLM_BLOCK, sizeof *slopes);
    bool failed = arena.failed;
    double most = schema->outcome.kind == DL_FIELD_BINARY ? 1 : 1e30;
    for (size_t first = 0; !failed && first < rows; first += DL_GLM_BLOCK) {
        double means[DL_GLM_BLOCK];
        double variances[DL_GLM_BLOCK];
        struct dl_span block = {first, dl_min(DL_GLM_BLOCK, rows - first)};
        dl_bands_evaluate(means, variances, slopes, bands, &frame, block);
        for (size_t i = 0, at = 2 * first; i < block.count; i++, at += 2) {
            double effect = (double)outcomes[at + 1] - outcomes[at];
            double reach = terms->critical * sqrt(fmax(variances[i], 0) + terms->least_variance);
            double other = terms->holds_reference != 0 ? means[i] : effect;
            double own = errors ? terms->critical * errors[first + i] : 0;
            double low = fmin(other - reach, effect - fmax(reach, own)) - terms->doubt[0];
            double high = fmax(other + reach, effect + fmax(reach, own)) + terms->doubt[1];
            bounds[at] = (float)fmin(fmax(low, -most), most);
            bounds[at + 1] = (float)fmin(fmax(high, -most), most);
        }
    }
    dl_arena_release(&arena);
    return failed ? dl_fail_memory(error) : DL_OK;
}
