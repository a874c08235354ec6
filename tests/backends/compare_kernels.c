/* Runs a small random network on every kernel of this build, and prints a hash of each one's
 * results. It needs no Python, so it can run under an emulator. */
#include <stdio.h>

#include "core.c"

static uint32_t seed;

static float *random_floats(int n) {
    float *x = malloc(n * sizeof(float));
    for (int i = 0; i < n; i++) x[i] = (int)((seed = seed * 1664525 + 1013904223) >> 20) / 4096.0f - 0.5f;
    return x;
}

static Linear random_linear(int kernel, int outputs, int inputs) {
    Linear W = {malloc(nmt_panels_bytes(outputs, inputs, 0)), outputs, inputs, 0};
    char *rows = malloc(nmt_rows_bytes(outputs, inputs));
    Floats matrix = {random_floats(outputs * inputs), 0};
    nmt_quantize(kernel, &matrix, random_floats(outputs), outputs, inputs, rows);
    nmt_pack(&W, rows);
    return W;
}

static uint32_t run(int kernel) {
    enum { V = 145, H = 37, B = 7 };
    Layer layers[2];
    seed = 1;
    for (int i = 0; i < 2; i++) {
        layers[i] = (Layer){.W = random_linear(kernel, 3 * H, H)};
        layers[i].U = random_linear(kernel, 2 * H, H);
        layers[i].U_h = random_linear(kernel, H, H);
        layers[i].norm.gain = layers[i].norm.bias = random_floats(H);
    }
    Model m = {kernel, V, H, H, H, H, H, 1, 1, 1, 4, 1.0f, .forwards = layers, .layers = layers + 1};
    m.source_table = m.target_table = (Floats){random_floats(V * H), 0};
    Linear *square[] = {&m.V, &m.query, &m.key, &m.value, &m.G_r};
    for (int i = 0; i < 5; i++) *square[i] = random_linear(kernel, H, H);
    m.O = random_linear(kernel, 2 * H, 3 * H);
    char *rows = malloc(nmt_rows_bytes(V, H)), *signs = calloc(1, nmt_signs_bytes(V, H));
    nmt_quantize(kernel, &m.source_table, random_floats(V), V, H, rows);
    m.mean_scale = nmt_signs(kernel, rows, V, H, signs);
    m.G_l = rows, m.signs = signs;
    m.output_norm.gain = m.output_norm.bias = random_floats(H);
    for (int i = 0; i < H; i++) ((float *)m.output_norm.gain)[i] *= 6; /* so that lists are short */

    int32_t tokens[28], lengths[B] = {7, 6, 5, 4, 3, 2, 1}, rules[B] = {0};
    for (int i = 0; i < 28; i++) tokens[i] = i * 7 % V;
    Batch *batch = nmt_start(&m, B, tokens, lengths, NULL);
    uint32_t hash = 0;
    for (int t = 0; t < 4; t++) {
        float log_probs[B * 3], masks[V] = {0};
        int32_t best[B * 3];
        Step step = {tokens + t, rules, masks, rules, 1, 2, log_probs, best};
        nmt_step(batch, &step);
        for (int i = 0; i < B * 3; i++) hash = hash * 31 + (uint32_t)four_bytes(log_probs + i) + best[i];
    }
    return hash;
}

int main(void) {
    for (int kernel = 0; kernel <= VNNI; kernel++)
        if (nmt_kernels() >> kernel & 1) printf("%d %08x\n", kernel, run(kernel));
}
