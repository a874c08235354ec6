/* Vectors and matrices, in loops that the compiler vectorises for each kernel's TARGET. */

#define ROUNDER 12582912.0f /* 1.5 * 2^23: added to a float, it leaves a whole number in the bits */

TARGET INLINE uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, 4);
    return bits;
}

TARGET INLINE float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, 4);
    return x;
}

/* e^x = 2^n e^r, with n whole and r so small that a short series will do. */
TARGET INLINE float fast_exp(float x) {
    x = x < -87 ? -87 : x;
    x = x > 87 ? 87 : x;
    float shifted = x * 1.44269504f + ROUNDER, n = shifted - ROUNDER;
    float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    float series = 1 + r * (1 + r * (0.49999232f + r * (0.16667114f + r * (0.04189012f + r * 0.00831252f))));
    return series * float_of((bits_of(shifted) + 127) << 23);
}

TARGET INLINE float sigmoid(float x) { return 1 / (1 + fast_exp(-x)); }
TARGET INLINE float fast_tanh(float x) { return 2 * sigmoid(2 * x) - 1; }

/* Sets `result` to the `term`s for i from 0 to n, joined by `join` in one fixed order. */
#define REDUCE(result, start, n, term, join)                                        \
    do {                                                                            \
        float lanes[LANES];                                                         \
        int whole = (n) / LANES * LANES;                                            \
        for (int l = 0; l < LANES; l++) lanes[l] = (start);                         \
        for (int at = 0; at < whole; at += LANES)                                   \
            _Pragma("GCC unroll 1") for (int l = 0; l < LANES; l++) {               \
                int i = at + l;                                                     \
                float next = (term);                                                \
                lanes[l] = join(lanes[l], next);                                    \
            }                                                                       \
        for (int l = 0; l < 8; l++) lanes[l] = join(lanes[l], lanes[l + 8]);        \
        for (int l = 0; l < 4; l++) lanes[l] = join(lanes[l], lanes[l + 4]);        \
        result = join(join(lanes[0], lanes[2]), join(lanes[1], lanes[3]));          \
        for (int i = whole; i < (n); i++) result = join(result, (term));            \
    } while (0)

TARGET INLINE float plus(float a, float b) { return a + b; }
TARGET INLINE float larger(float a, float b) { return a > b ? a : b; }

TARGET INLINE float dot(const float *a, const float *b, int n) {
    float sum;
    REDUCE(sum, 0, n, a[i] * b[i], plus);
    return sum;
}

TARGET INLINE void add_scaled(float *restrict total, float weight, const float *restrict x, int n) {
    for (int i = 0; i < n; i++) total[i] += weight * x[i];
}

TARGET static void apply_tanh(float *x, int n) {
    for (int i = 0; i < n; i++) x[i] = fast_tanh(x[i]);
}

TARGET static float log_sum_exp(const float *x, int n) {
    float top, sum;
    REDUCE(top, -INFINITY, n, x[i], larger);
    REDUCE(sum, 0, n, fast_exp(x[i] - top), plus);
    return top + (float)log(sum);
}

TARGET static void softmax(float *x, int n) {
    float top, sum;
    REDUCE(top, -INFINITY, n, x[i], larger);
    for (int i = 0; i < n; i++) x[i] = fast_exp(x[i] - top);
    REDUCE(sum, 0, n, x[i], plus);
    for (int i = 0; i < n; i++) x[i] /= sum;
}

/* y += layer_norm(x) */
TARGET static void add_normalised(float *restrict y, const float *restrict x, int n, Norm norm) {
    if (!norm.gain) return add_scaled(y, 1, x, n);
    float mean, variance;
    REDUCE(mean, 0, n, x[i], plus);
    mean /= n;
    REDUCE(variance, 0, n, (x[i] - mean) * (x[i] - mean), plus);
    float scale = 1 / sqrtf(variance / n + 1e-5f);
    for (int i = 0; i < n; i++) y[i] += (x[i] - mean) * scale * norm.gain[i] + norm.bias[i];
}

/* Row `row` of a matrix of `n` columns, times `scale`. */
TARGET static void load_row(float *restrict y, Floats matrix, size_t row, int n, float scale) {
    if (!matrix.is_half) {
        const float *x = (const float *)matrix.data + row * n;
        for (int i = 0; i < n; i++) y[i] = x[i] * scale;
        return;
    }
    const uint16_t *x = (const uint16_t *)matrix.data + row * n;
    for (int i = 0; i < n; i++) {
        uint32_t size = x[i] & 0x7fffu, sign = (uint32_t)(x[i] & 0x8000u) << 16;
        /* The exponent's offset grows from 15 to 127. The tiniest halves have no leading 1. */
        float value = float_of((size << 13) + (112u << 23));
        value = size < 0x400 ? (float)(int32_t)size * 0x1p-24f : value;
        value = size >= 0x7c00 ? INFINITY : value;
        y[i] = float_of(bits_of(value) | sign) * scale;
    }
}

/* Round a matrix to int8 Rows. Returns whether every weight was finite.
 *
 * Two neighbours' sizes add up to at most 128, so that their products with inputs of up to 255
 * fit in 16 bits. `w` is scratch for one row and four more floats. */
TARGET static int quantize(Floats matrix, const float *bias, int outputs, int inputs, char *rows,
                           float *w) {
    int depth = round_up(inputs, 4), finite = 1;
    for (int o = 0; o < outputs; o++) {
        Row *row = (Row *)(rows + o * row_bytes(inputs));
        float top, check;
        memset(w + inputs, 0, 4 * sizeof(float));
        load_row(w, matrix, o, inputs, 1);
        REDUCE(top, 1e-30f, depth / 2, fabsf(w[2 * i]) + fabsf(w[2 * i + 1]), larger);
        REDUCE(check, 0, depth, w[i], plus);
        row->scale = top / 127;
        row->bias = bias ? bias[o] : 0;
        finite &= isfinite(check + row->bias) != 0;
        int32_t sum = 0;
        for (int k = 0; k < depth; k++) {
            int8_t whole = (int8_t)bits_of(w[k] * (127 / top) + ROUNDER);
            row->weights[k] = whole;
            sum += whole;
        }
        row->sum = sum;
    }
    return finite;
}

/* Inputs as a product takes them: each row rounded to its own scale, plus 128. */
typedef struct {
    const float *exact;
    uint8_t *rounded;
    float *scales;
} Inputs;

TARGET static Inputs prepare(const Linear *W, const float *x, int rows, Arena *arena) {
    Inputs inputs = {x, NULL, NULL};
    if (W->is_exact) return inputs;
    int n = W->inputs, depth = round_up(n, 4);
    inputs.rounded = take(arena, (size_t)rows * depth);
    inputs.scales = take(arena, rows * sizeof(float));
    for (int r = 0; r < rows; r++, x += n) {
        uint8_t *restrict rounded = inputs.rounded + (size_t)r * depth;
        float top;
        REDUCE(top, 1e-30f, n, fabsf(x[i]), larger);
        inputs.scales[r] = top / 127;
        for (int k = 0; k < n; k++) rounded[k] = (uint8_t)bits_of(x[k] * (127 / top) + (ROUNDER + 128));
        for (int k = n; k < depth; k++) rounded[k] = 128;
    }
    return inputs;
}

TARGET static void exact_tile(const Panel *panel, const float *x, int n, int rows, float *y) {
    const float *weights = (const float *)panel->weights;
    for (int r = 0; r < rows; r++, x += n, y += PANEL) {
        float sums[PANEL];
        memcpy(sums, panel->bias, sizeof sums);
        for (int k = 0; k < n; k++)
            _Pragma("GCC unroll 4") for (int o = 0; o < PANEL; o++) sums[o] += x[k] * weights[k * PANEL + o];
        memcpy(y, sums, sizeof sums);
    }
}

/* y = W x + b for `rows` of the inputs from `first` on. The rows of y are `stride` apart. */
TARGET static void product(const Linear *W, Inputs x, int first, int rows, float *y, size_t stride) {
    int depth = round_up(W->inputs, 4);
    /* A panel stays in the fastest cache while all the rows pass it. */
    for (int o = 0; o < W->outputs; o += PANEL) {
        const Panel *panel = (const Panel *)(W->panels + o / PANEL * panel_bytes(W->inputs, W->is_exact));
        int width = W->outputs - o < PANEL ? W->outputs - o : PANEL;
        for (int r = 0; r < rows; r += TILE_ROWS) {
            int height = rows - r < TILE_ROWS ? rows - r : TILE_ROWS;
            size_t row = first + r;
            float out[TILE_ROWS * PANEL];
            if (W->is_exact) {
                exact_tile(panel, x.exact + row * W->inputs, W->inputs, height, out);
            } else {
                int32_t sums[TILE_ROWS * PANEL];
                tile(panel, x.rounded + row * depth, depth, height, sums);
                for (int t = 0; t < height; t++)
                    for (int i = 0; i < PANEL; i++)
                        out[t * PANEL + i] = sums[t * PANEL + i] * (x.scales[row + t] * panel->scale[i]) + panel->bias[i];
            }
            for (int t = 0; t < height; t++) {
                float *to = y + (r + t) * stride + o;
                if (width == PANEL) memcpy(to, out + t * PANEL, PANEL * sizeof(float));
                else memcpy(to, out + t * PANEL, width * sizeof(float));
            }
        }
    }
}

TARGET static void multiply(const Linear *W, const float *x, int rows, float *y, Arena *arena) {
    size_t used = arena->used;
    product(W, prepare(W, x, rows, arena), 0, rows, y, W->outputs);
    arena->used = used;
}
