/* What Python calls: choosing a kernel, packing weights, and the life of a batch. */
#include "core.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#define ENCODED_TOKENS 512 /* at once, so that their gates stay in the cache */

enum { PLAIN, NEON, AVX2, VNNI };
extern const Kernel plain_kernel, neon_kernel, avx2_kernel, vnni_kernel;
static const Kernel *const kernels[] = {
    [PLAIN] = &plain_kernel,
#ifdef __x86_64__
    [AVX2] = &avx2_kernel,
    [VNNI] = &vnni_kernel,
#elif defined(__aarch64__)
    [NEON] = &neon_kernel,
#endif
};

/* A bit for each kernel that this processor can run. */
EXPORT int nmt_kernels(void) {
    int found = 1 << PLAIN;
#ifdef __x86_64__
    unsigned a, b, c, d, saved = 0; /* which registers the system saves for us */
    if (__get_cpuid(1, &a, &b, &c, &d) && (c & bit_OSXSAVE))
        __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
        unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512VL;
        if ((saved & 0x06) == 0x06 && (b & bit_AVX2)) found |= 1 << AVX2;
        if ((saved & 0xe6) == 0xe6 && (b & avx512) == avx512 && (c & bit_AVX512VNNI)) found |= 1 << VNNI;
    }
#ifdef EMULATE_VNNI
    found |= 1 << VNNI;
#endif
#elif defined(__aarch64__) && defined(__APPLE__)
    found |= 1 << NEON;
#elif defined(__aarch64__) && defined(__linux__)
    if (getauxval(AT_HWCAP) & (1 << 20)) found |= 1 << NEON; /* HWCAP_ASIMDDP */
#endif
    return found;
}

EXPORT size_t nmt_rows_bytes(int outputs, int inputs) { return outputs * row_bytes(inputs); }

EXPORT size_t nmt_panels_bytes(int outputs, int inputs, int is_exact) {
    return round_up(outputs, PANEL) / PANEL * panel_bytes(inputs, is_exact);
}

/* Returns 1 if every weight was finite, 0 if not, and -1 without memory. */
EXPORT int nmt_quantize(int kernel, const Floats *matrix, const float *bias, int outputs, int inputs,
                        char *rows) {
    float *scratch = malloc((inputs + 4) * sizeof(float));
    if (!scratch) return -1;
    int finite = kernels[kernel]->quantize(*matrix, bias, outputs, inputs, rows, scratch);
    free(scratch);
    return finite;
}

EXPORT size_t nmt_signs_bytes(int outputs, int inputs) {
    return round_up(outputs, PANEL) / PANEL * signs_bytes(inputs);
}

/* Returns their mean scale, or -1 without memory. */
EXPORT float nmt_signs(int kernel, const char *rows, int outputs, int inputs, char *signs) {
    uint8_t *scratch = malloc(sign_bytes(inputs));
    if (!scratch) return -1;
    float mean_scale = kernels[kernel]->take_signs(rows, outputs, inputs, signs, scratch);
    free(scratch);
    return mean_scale;
}

/* Fill W's panels with Rows. */
EXPORT void nmt_pack(const Linear *W, const char *rows) {
    size_t size = panel_bytes(W->inputs, 0), depth = round_up(W->inputs, 4);
    if (W->outputs % PANEL) memset(W->panels + W->outputs / PANEL * size, 0, size);
    for (int o = 0; o < W->outputs; o++) {
        const Row *row = (const Row *)(rows + o * row_bytes(W->inputs));
        Panel *panel = (Panel *)(W->panels + o / PANEL * size);
        int lane = o % PANEL;
        panel->scale[lane] = row->scale, panel->bias[lane] = row->bias, panel->sum[lane] = row->sum;
        for (size_t k = 0; k < depth; k += 4)
            memcpy(panel->weights + k * PANEL + 4 * lane, row->weights + k, 4);
    }
}

/* The same for floats. The panels must hold zeros. */
EXPORT void nmt_pack_exact(const Linear *W, const float *matrix, const float *bias) {
    for (int o = 0; o < W->outputs; o++) {
        Panel *panel = (Panel *)(W->panels + o / PANEL * panel_bytes(W->inputs, 1));
        panel->bias[o % PANEL] = bias ? bias[o] : 0;
        for (size_t k = 0; k < (size_t)W->inputs; k++)
            ((float *)panel->weights)[k * PANEL + o % PANEL] = matrix[(size_t)o * W->inputs + k];
    }
}

/* y = W x + b by itself, for tests and benchmarks. Returns 0 without memory. */
EXPORT int nmt_multiply(int kernel, const Linear *W, const float *x, int rows, float *y) {
    Arena arena = {malloc((size_t)rows * (W->inputs + 8) + 128), 0};
    if (arena.start) kernels[kernel]->multiply(W, x, rows, y, &arena);
    free(arena.start);
    return arena.start != NULL;
}

/* Make the scratch memory enough for `rows` beams or tokens, and for `logits` more floats. */
static int reserve(Batch *batch, size_t rows, size_t logits) {
    const Model *m = batch->model;
    /* No row ever has more than a few copies of each kind of vector alive. */
    size_t row = 6 * m->embedding_size + 16 * m->encoder_size + 6 * m->context_size +
                 (12 + m->decoder_layers) * m->decoder_size + 4 * m->maxout_size + 16;
    size_t size = (rows * row + logits + batch->longest) * sizeof(float) + 4096;
    if (size <= batch->scratch_size) return 1;
    free(batch->scratch.start);
    batch->scratch.start = malloc(size);
    batch->scratch_size = batch->scratch.start ? size : 0;
    return batch->scratch.start != NULL;
}

EXPORT void nmt_free(Batch *batch) {
    if (!batch) return;
    free(batch->sentences), free(batch->states), free(batch->scratch.start), free(batch->storage);
    free(batch->places), free(batch);
}

static size_t memory_bytes(const Model *m, size_t length) {
    size_t cho = (size_t)m->decoder_layers * 3 * m->decoder_size + m->O_c.outputs;
    return (m->heads ? 2 * length * m->context_size : cho) * sizeof(float);
}

/* Encode `count` sentences, the longest first. `tokens` holds theirs end to end. Any `vectors`
 * get each one's tanh(V h_N). Returns NULL without memory. */
EXPORT Batch *nmt_start(const Model *m, int count, const int32_t *tokens, const int32_t *lengths,
                        float *vectors) {
    Batch *batch = calloc(1, sizeof *batch);
    if (!batch) return NULL;
    size_t memories = 0;
    for (int b = 0; b < count; b++) memories += memory_bytes(m, lengths[b]);
    batch->model = m, batch->count = batch->rows = count, batch->beams = 1, batch->longest = lengths[0];
    batch->sentences = malloc(count * sizeof(Sentence));
    batch->places = malloc(count * sizeof(int32_t));
    batch->states = malloc((size_t)m->decoder_layers * count * m->decoder_size * sizeof(float));
    batch->storage = malloc(memories + 64);
    int ready = batch->sentences && batch->places && batch->states && batch->storage;
    if (!ready || !reserve(batch, ENCODED_TOKENS + batch->longest, 0)) return nmt_free(batch), NULL;

    char *memory = batch->storage + -(uintptr_t)batch->storage % 64;
    for (int b = 0; b < count; b++) {
        batch->sentences[b] = (Sentence){lengths[b], tokens, (float *)memory};
        batch->places[b] = b;
        memory += memory_bytes(m, lengths[b]), tokens += lengths[b];
    }
    for (int first = 0, next = 0; first < count; first = next) {
        for (int taken = 0; next < count && taken < ENCODED_TOKENS; next++) taken += lengths[next];
        kernels[m->kernel]->encode(batch, first, next - first, vectors);
    }
    return batch;
}

/* Returns 0 without memory. */
EXPORT int nmt_step(Batch *batch, const Step *step) {
    const Model *m = batch->model;
    size_t held = m->G_l ? TILE_ROWS + 1 : batch->rows, width = m->vocabulary + 4 * m->embedding_size + step->k + 256;
    if (!reserve(batch, batch->rows, step->log_probs ? held * width : 0)) return 0;
    kernels[batch->model->kernel]->step(batch, step);
    return 1;
}

/* Keep `count` sentences, in rising order. Each one's `beams` go on from its old `parents`, but a
 * parent of -1 leaves a beam empty. Returns 0 without memory. */
EXPORT int nmt_reorder(Batch *batch, int count, int beams, const int32_t *kept, const int32_t *parents) {
    size_t H = batch->model->decoder_size, L = batch->model->decoder_layers, rows = 0;
    int32_t *places = malloc(((size_t)count * beams + (size_t)batch->count * batch->beams) * sizeof(int32_t));
    if (!places) return 0;
    int32_t *old_rows = places + count * beams; /* by their places */
    for (int r = 0; r < batch->rows; r++) old_rows[batch->places[r]] = r;
    for (int place = 0; place < count * beams; place++)
        if (parents[place] >= 0) places[rows++] = place;
    float *states = malloc(L * rows * H * sizeof(float) + 1);
    if (!states) return free(places), 0;
    for (size_t depth = 0; depth < L; depth++)
        for (size_t r = 0; r < rows; r++) {
            size_t parent = old_rows[kept[places[r] / beams] * batch->beams + parents[places[r]]];
            memcpy(states + (depth * rows + r) * H, batch->states + (depth * batch->rows + parent) * H,
                   H * sizeof(float));
        }
    for (int b = 0; b < count; b++) batch->sentences[b] = batch->sentences[kept[b]];
    free(batch->states), free(batch->places);
    batch->states = states, batch->places = places;
    batch->count = count, batch->beams = beams, batch->rows = rows;
    return 1;
}
