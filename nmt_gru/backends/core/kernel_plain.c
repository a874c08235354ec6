/* The product in plain C, for any processor. It says what every other kernel must compute. */
#include "core.h"

#define TARGET
#define KERNEL plain_kernel

/* sums[r][o] = the sum over k of (x[r][k] - 128) * weight[o][k]. `depth` is a multiple of 4. */
static void tile(const Panel *panel, const uint8_t *x, int depth, int rows, int32_t *sums) {
    for (int r = 0; r < rows; r++, x += depth, sums += PANEL) {
        int32_t parts[4 * PANEL] = {0};
        for (int k = 0; k < depth; k += 4) {
            int16_t inputs[16];
            for (int i = 0; i < 16; i++) inputs[i] = (int16_t)(x[k + i % 4] - 128);
            for (int at = 0; at < 4 * PANEL; at += 16)
                for (int i = 0; i < 16; i++)
                    parts[at + i] += (int16_t)(inputs[i] * panel->weights[k * PANEL + at + i]);
        }
        for (int o = 0; o < PANEL; o++)
            sums[o] = parts[4 * o] + parts[4 * o + 1] + parts[4 * o + 2] + parts[4 * o + 3];
    }
}

#include "network.h"
