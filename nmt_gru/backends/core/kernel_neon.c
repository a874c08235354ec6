/* The product for ARM's NEON with dot products. They take signed inputs, so the 128 is taken off
 * each input by flipping its top bit. */
#include "core.h"
#ifdef __aarch64__

#ifdef __clang__
#define TARGET __attribute__((target("dotprod")))
#else
#define TARGET __attribute__((target("arch=armv8.2-a+dotprod")))
#endif
#define KERNEL neon_kernel

TARGET INLINE void half_tile(const Panel *panel, int half, const uint8_t *x, int depth, int rows,
                             int32_t *sums) {
    int32x4_t total[TILE_ROWS][4];
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < 4; v++) total[r][v] = vdupq_n_s32(0);
    for (int k = 0; k < depth; k += 4) {
        const int8_t *w = panel->weights + k * PANEL + 64 * half;
        UNROLLED for (int r = 0; r < rows; r++) {
            int8x16_t inputs = vreinterpretq_s8_s32(vdupq_n_s32(four_bytes(x + r * depth + k)));
            inputs = veorq_s8(inputs, vdupq_n_s8(-128));
            UNROLLED for (int v = 0; v < 4; v++)
                total[r][v] = vdotq_s32(total[r][v], vld1q_s8(w + 16 * v), inputs);
        }
    }
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < 4; v++)
            vst1q_s32(&sums[r * PANEL + 16 * half + 4 * v], total[r][v]);
}

TARGET static void tile(const Panel *panel, const uint8_t *x, int depth, int rows, int32_t *sums) {
#define BODY(n) half_tile(panel, half, x, depth, n, sums)
    for (int half = 0; half < 2; half++) WITH_CONSTANT_ROWS(rows, BODY)
}

#include "network.h"
#endif
