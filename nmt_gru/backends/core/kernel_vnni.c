/* The product for AVX-512 VNNI, whose instruction does 64 multiplications and their sums. */
#include "core.h"
#ifdef __x86_64__

#ifdef EMULATE_VNNI /* so that any x86 processor can test it */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define TARGET
#else
#include <immintrin.h>
#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))
#define HAS_AVX2
#endif
#define KERNEL vnni_kernel

TARGET INLINE void whole_tile(const Panel *panel, const uint8_t *x, int depth, int rows,
                              int32_t *sums) {
    __m512i total[TILE_ROWS][2];
    UNROLLED for (int r = 0; r < rows; r++) total[r][0] = total[r][1] = _mm512_setzero_si512();
    for (int k = 0; k < depth; k += 4) {
        const int8_t *w = panel->weights + k * PANEL;
        __m512i weights[2] = {_mm512_loadu_si512(w), _mm512_loadu_si512(w + 64)};
        UNROLLED for (int r = 0; r < rows; r++) {
            __m512i inputs = _mm512_set1_epi32(four_bytes(x + r * depth + k));
            UNROLLED for (int v = 0; v < 2; v++)
                total[r][v] = _mm512_dpbusd_epi32(total[r][v], inputs, weights[v]);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < 2; v++) {
        __m512i offset = _mm512_slli_epi32(_mm512_loadu_si512(&panel->sum[16 * v]), 7);
        _mm512_storeu_si512(&sums[r * PANEL + 16 * v], _mm512_sub_epi32(total[r][v], offset));
    }
}

TARGET static void tile(const Panel *panel, const uint8_t *x, int depth, int rows, int32_t *sums) {
#define BODY(n) whole_tile(panel, x, depth, n, sums)
    WITH_CONSTANT_ROWS(rows, BODY)
}

#include "network.h"
#endif
