/* A step's shortlist: the few dozen tokens whose logits are worth computing.
 *
 * A logit x . g is first estimated from the signs of g alone, as scale * (x . sign(g)), which is
 * right on average, as in RaBitQ. Four signs index a table of the 16 sums that their four
 * inputs can make, and one instruction looks up 32 tokens, as in "fast scan". */

#define DEPTH 4.0f /* a token is listed if its logit may be this near the best */

typedef uint8_t Bytes __attribute__((vector_size(PANEL), aligned(1)));
typedef uint16_t Shorts __attribute__((vector_size(PANEL), aligned(1)));

/* total += table[index], for each of PANEL indices from 0 to 15. */
TARGET INLINE void look_up(Bytes *total, const uint8_t *table, const Bytes *index) {
#if defined(HAS_AVX2)
    __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    *total += (Bytes)_mm256_shuffle_epi8(twice, (__m256i)*index);
    __asm__("" : "+x"(*total)); /* or GCC reorders the sums, and runs out of registers */
#elif defined(__aarch64__)
    for (int half = 0; half < 2; half++)
        ((uint8x16_t *)total)[half] += vqtbl1q_u8(vld1q_u8(table), ((const uint8x16_t *)index)[half]);
#else
    for (int i = 0; i < PANEL; i++) (*total)[i] += table[(*index)[i]];
#endif
}

/* Bit j of a token's byte b is the sign of its weight j * bytes + b. `signs` must hold zeros.
 * Returns the mean of the scales. */
TARGET static float take_signs(const char *rows, int outputs, int inputs, char *signs, uint8_t *bits) {
    int bytes = sign_bytes(inputs);
    float total = 0;
    for (int o = 0; o < outputs; o++) {
        const Row *row = (const Row *)(rows + o * row_bytes(inputs));
        Signs *block = (Signs *)(signs + o / PANEL * signs_bytes(inputs));
        int32_t squares = 0, sizes = 0, lane = o % PANEL;
        for (int k = 0; k < inputs; k++)
            squares += row->weights[k] * row->weights[k], sizes += abs(row->weights[k]);
        block->scale[lane] = sizes ? row->scale * squares / sizes : 0;
        block->bias[lane] = row->bias, total += block->scale[lane];
        memset(bits, 0, bytes);
        for (int j = 0; j * bytes < inputs; j++) {
            const int8_t *restrict w = row->weights + j * bytes;
            uint8_t bit = 1 << j, *restrict to = bits;
            int n = inputs - j * bytes < bytes ? inputs - j * bytes : bytes;
            for (int b = 0; b < n; b++) to[b] |= w[b] >= 0 ? bit : 0;
        }
        /* Interleaved, so that the even bytes are the first 16 tokens and the odd ones the rest. */
        for (int b = 0; b < bytes; b++) block->bits[b * PANEL + lane % 16 * 2 + lane / 16] = bits[b];
    }
    return total / outputs;
}

/* Of an estimate, in units of its token's scale. */
TARGET INLINE float standard_error(const float *x, int n) { return 0.6f * sqrtf(dot(x, x, n)); }

/* With S the sum of a token's table entries, x . sign(g) is about `step` * S + `offset`. */
typedef struct {
    float step, offset;
} Rounding;

/* Fill one row of the tables [bytes][TILE_ROWS][2][16]. The entries are below 32, so eight of them fit a byte. */
TARGET static Rounding make_tables(const float *row, int n, uint8_t *tables, Arena arena) {
    static const uint8_t all[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    int bytes = sign_bytes(n), sizes = 0;
    float *x = memcpy(memset(take(&arena, 32 * bytes), 0, 32 * bytes), row, n * sizeof(float));
    float top = 1e-30f;
    for (int t = 0; t < 2 * bytes; t++) {
        const float *four = x + t % 2 * 4 * bytes + t / 2;
        top = larger(top, fabsf(four[0]) + fabsf(four[bytes]) + fabsf(four[2 * bytes]) + fabsf(four[3 * bytes]));
    }
    float step = top / (bytes <= 1024 ? 29 : 29696.0f / bytes); /* S must fit 16 bits */
    int8_t *whole = take(&arena, 8 * bytes);
    for (int k = 0; k < 8 * bytes; k++) whole[k] = (int8_t)bits_of(x[k] / step + ROUNDER), sizes += abs(whole[k]);
    for (int t = 0; t < 2 * bytes; t++) {
        uint8_t table[16] = {0};
        UNROLLED for (int j = 0; j < 4; j++) {
            int8_t q = whole[(t % 2 * 4 + j) * bytes + t / 2];
            uint8_t if_set = q > 0 ? q : 0, if_clear = q < 0 ? -q : 0;
            _Pragma("GCC unroll 1") for (int i = 0; i < 16; i++) table[i] += all[i] & 1 << j ? if_set : if_clear;
        }
        memcpy(tables + t / 2 * TILE_ROWS * 32 + t % 2 * 16, table, 16);
    }
    return (Rounding){2 * step, standard_error(row, n) - step * sizes}; /* on the safe side */
}

/* Each row's S for the tokens of a block. */
TARGET INLINE void sum_tables(const Signs *block, const uint8_t *tables, size_t bytes, int rows,
                              Shorts sums[][2]) {
    UNROLLED for (int r = 0; r < rows; r++) sums[r][0] = sums[r][1] = (Shorts){0};
    for (size_t start = 0; start < bytes; start += 4) {
        Bytes totals[TILE_ROWS] = {0};
        UNROLLED for (size_t b = start; b < start + 4; b++) {
            Bytes bits = *(const Bytes *)(block->bits + b * PANEL), low = bits & 15, high = bits >> 4;
            __builtin_prefetch(block->bits + b * PANEL + AHEAD);
            UNROLLED for (int r = 0; r < rows; r++) {
                look_up(&totals[r], tables + (b * TILE_ROWS + r) * 32, &low);
                look_up(&totals[r], tables + (b * TILE_ROWS + r) * 32 + 16, &high);
            }
        }
        UNROLLED for (int r = 0; r < rows; r++)
            sums[r][0] += (Shorts)totals[r] & 255, sums[r][1] += (Shorts)totals[r] >> 8;
    }
}

/* Estimates [rows][stride] of the logits of x [rows][E], for at most TILE_ROWS rows. */
TARGET static void estimate_logits(const Model *m, const float *x, int rows, float *estimates,
                                   size_t stride, Arena arena) {
    size_t E = m->embedding_size, bytes = sign_bytes(E);
    uint8_t *tables = take(&arena, TILE_ROWS * 32 * bytes);
    Rounding roundings[TILE_ROWS];
    for (int r = 0; r < rows; r++) roundings[r] = make_tables(x + r * E, E, tables + r * 32, arena);

    for (int o = 0; o < m->vocabulary; o += PANEL) {
        const Signs *block = (const Signs *)(m->signs + o / PANEL * signs_bytes(E));
        Shorts sums[TILE_ROWS][2];
#define SUM(n) sum_tables(block, tables, bytes, n, sums)
        WITH_CONSTANT_ROWS(rows, SUM)
        for (int r = 0; r < rows; r++) {
            const uint16_t *S = (const uint16_t *)sums[r];
            float *restrict out = estimates + r * stride + o;
            Rounding to = roundings[r];
            _Pragma("GCC unroll 4") for (int i = 0; i < PANEL; i++)
                out[i] = (S[i] * to.step + to.offset) * block->scale[i] + block->bias[i];
        }
    }
}

TARGET INLINE const Row *row_of(const Model *m, int token) {
    return (const Row *)(m->G_l + token * row_bytes(m->embedding_size));
}

/* One token's logit, for an input x that is rounded to whole multiples of `scale`. */
TARGET INLINE float logit(const Model *m, const int16_t *x, float scale, int token) {
    const Row *row = row_of(m, token);
    int32_t sum = 0;
    for (int k = 0; k < m->embedding_size; k++) sum += x[k] * (int16_t)row->weights[k];
    return sum * (scale * row->scale) + row->bias;
}

TARGET INLINE int any_reaches(const float *x, int n, float least) {
    int any = n < PANEL;
    if (!any) _Pragma("GCC unroll 4") for (int i = 0; i < PANEL; i++) any |= -(x[i] >= least);
    return any;
}

/* The k best tokens that `mask` allows, in falling order. Without `ids`, logit i is token i's. */
TARGET static void keep_best(const float *logits, const int32_t *ids, int n, const float *mask,
                             int k, float *values, int32_t *best) {
    for (int i = 0; i < k; i++) values[i] = -INFINITY, best[i] = 0;
    for (int start = 0; start < n; start += PANEL) {
        if (!any_reaches(logits + start, n - start, values[k - 1])) continue;
        for (int i = start; i < start + PANEL && i < n; i++) {
            if (!(logits[i] > values[k - 1]) || mask[ids ? ids[i] : i] != 0) continue;
            int place = k - 1;
            for (; place && values[place - 1] < logits[i]; place--)
                values[place] = values[place - 1], best[place] = best[place - 1];
            values[place] = logits[i], best[place] = ids ? ids[i] : i;
        }
    }
}

/* Within 4%, for x below 0: a float's bits grow almost as its logarithm does. */
TARGET INLINE float rough_exp(float x) {
    return float_of((int32_t)(larger(x, -80) * 12102203.0f + 1064866805.0f));
}

/* List the tokens for x = G_r o in `ids`, the reserved ones first, and put their logits in the
 * place of the estimates. `mask` allows at least k of them. Returns their number. One more
 * logit follows, which stands for all the other tokens in the softmax. */
TARGET static int shortlist(const Model *m, const float *x, float *estimates, int32_t *ids,
                            const float *mask, int k, Arena arena) {
    int V = m->vocabulary, E = m->embedding_size, count = 0;
    int16_t *rounded = take(&arena, E * sizeof *rounded);
    int32_t *best = take(&arena, k * sizeof *best);
    float *values = take(&arena, k * sizeof *values), scale;
    REDUCE(scale, 1e-30f, E, fabsf(x[i]), larger);
    scale /= 255;
    for (int i = 0; i < E; i++) rounded[i] = (int16_t)bits_of(x[i] / scale + ROUNDER);

    keep_best(estimates, NULL, V, mask, k, values, best);
    float top = logit(m, rounded, scale, best[0]);
    for (; count < m->reserved; count++)
        ids[count] = count, top = larger(top, estimates[count] = logit(m, rounded, scale, count));
    float least = top - DEPTH < values[k - 1] ? top - DEPTH : values[k - 1];
    float rest, error = m->mean_scale * standard_error(x, E), *others = estimates + count;
    REDUCE(rest, 0, V - count, others[i] < least ? rough_exp(others[i] - least) : 0, plus);
    for (int start = count; start < V; start += PANEL)
        if (any_reaches(estimates + start, V - start, least))
            for (int i = start; i < start + PANEL && i < V; i++) ids[count] = i, count += estimates[i] >= least;
    for (int i = m->reserved; i < count; i++) {
        for (int at = 0; at < E + 64 && i + 4 < count; at += 64)
            __builtin_prefetch((const char *)row_of(m, ids[i + 4]) + at);
        estimates[i] = logit(m, rounded, scale, ids[i]);
    }
    /* Estimates are one standard error too high, and their noise adds half its square. */
    estimates[count] = least + (float)log(rest + 1e-30f) - error - error * error / 2;
    return count;
}
