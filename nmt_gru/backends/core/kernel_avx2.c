/* The product for AVX2. Its instruction adds two products in 16 bits, so `quantize` keeps each
 * pair of weights small enough for that. */
#include "core.h"
#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2")))
#define HAS_AVX2
#define KERNEL avx2_kernel

TARGET INLINE void half_tile(const Panel *panel, int half, const uint8_t *x, int depth, int rows,
                             int32_t *sums) {
    const __m256i ones = _mm256_set1_epi16(1);
    const __m256i *w = (const __m256i *)panel->weights + 2 * half;
    __m256i total[TILE_ROWS][2];
    UNROLLED for (int r = 0; r < rows; r++) total[r][0] = total[r][1] = _mm256_setzero_si256();
    for (int k = 0; k < depth; k += 4, w += 4) {
        __m256i weights[2] = {_mm256_loadu_si256(w), _mm256_loadu_si256(w + 1)};
        __builtin_prefetch((const char *)w + AHEAD);
        UNROLLED for (int r = 0; r < rows; r++) {
            __m256i inputs = _mm256_set1_epi32(four_bytes(x + r * depth + k));
            UNROLLED for (int v = 0; v < 2; v++) {
                __m256i pairs = _mm256_maddubs_epi16(inputs, weights[v]);
                total[r][v] = _mm256_add_epi32(total[r][v], _mm256_madd_epi16(pairs, ones));
                __asm__("" : "+x"(total[r][v])); /* or GCC copies each total at every step */
            }
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < 2; v++) {
        int o = 16 * half + 8 * v;
        __m256i offset = _mm256_slli_epi32(_mm256_loadu_si256((const __m256i *)&panel->sum[o]), 7);
        _mm256_storeu_si256((__m256i *)&sums[r * PANEL + o], _mm256_sub_epi32(total[r][v], offset));
    }
}

TARGET static void tile(const Panel *panel, const uint8_t *x, int depth, int rows, int32_t *sums) {
#define BODY(n) half_tile(panel, half, x, depth, n, sums)
    for (int half = 0; half < 2; half++) WITH_CONSTANT_ROWS(rows, BODY)
}

#include "network.h"
#endif
