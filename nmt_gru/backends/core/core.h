/* The native core: the network of model/seq2seq.py, for translating on a CPU.
 *
 * network.h holds the equations. Each kernel_*.c adds one matrix product for its processor and
 * compiles the equations with it. core.c is what Python calls, and backends/library.py mirrors the
 * structures below. Python checks every shape, so nothing here does.
 *
 * Each row of a product is rounded by itself, and each sum runs in one fixed order. A sentence
 * therefore gets the same bits in any batch, and from any kernel.
 */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef __aarch64__
#include <arm_neon.h>
#endif

#define PANEL 32    /* outputs whose weights are stored, and multiplied, together */
#define TILE_ROWS 5 /* inputs that meet a panel at once; as many as the usual beam */
#define AHEAD 4096  /* bytes of weights that are fetched before they are needed */
#define LANES 16    /* a sum of floats runs in this many parts, so that it can be vectorised */

/* Weights as a model folder has them. */
typedef struct {
    const void *data;
    int32_t is_half;
} Floats;

/* One output of a matrix, rounded to whole multiples of `scale`. */
typedef struct {
    float scale, bias;
    int32_t sum; /* of its weights */
    int8_t weights[];
} Row;

/* PANEL outputs. Their int8 weights are [inputs / 4][PANEL][4], and exact ones [inputs][PANEL]. */
typedef struct {
    float scale[PANEL], bias[PANEL];
    int32_t sum[PANEL];
    int8_t weights[];
} Panel;

/* PANEL rows of G_l, with one bit for each weight. See shortlist.h. */
typedef struct {
    float scale[PANEL], bias[PANEL];
    uint8_t bits[];
} Signs;

typedef struct {
    char *panels;
    int32_t outputs, inputs; /* no outputs if the model lacks this matrix */
    int32_t is_exact;        /* its weights are floats */
} Linear;

typedef struct {
    const float *gain, *bias; /* NULL without layer norm */
} Norm;

typedef struct {
    Linear W, U, U_h, C; /* U_h only for the paper's cell, and C only in the cho decoder */
    Norm norm;           /* of both directions, in the encoder's forward layer */
} Layer;

typedef struct {
    int32_t kernel, vocabulary, embedding_size, encoder_size, decoder_size, context_size;
    int32_t maxout_size, encoder_layers, decoder_layers;
    int32_t heads;    /* 0 for the cho architecture */
    int32_t reserved; /* how many of the first tokens every shortlist holds */
    float embedding_scale;
    Floats source_table, target_table;
    const Layer *forwards, *backwards, *layers; /* `backwards` may be NULL */
    Linear V, V_prime, query, key, value, O, O_c, G_r;
    Norm output_norm;
    Linear exact_G_l;         /* of an exact model, which only scores */
    const char *G_l, *signs; /* of any other: its Rows, and its Signs */
    float mean_scale;        /* of those */
} Model;

typedef struct {
    int32_t length; /* in tokens, with EOS */
    const int32_t *tokens;
    float *memory; /* keys [length][C] and values [length][C]; for cho, each C c and then O_c c */
} Sentence;

/* Scratch memory, which is handed out in order and taken back by setting `used`. */
typedef struct {
    char *start;
    size_t used;
} Arena;

typedef struct {
    const Model *model;
    int32_t count, beams; /* B and K */
    int32_t longest, rows; /* `rows` of the beams are not empty */
    Sentence *sentences;
    int32_t *places; /* [rows]: where each is among the B * K */
    float *states;   /* [decoder_layers][rows][H] */
    Arena scratch;
    size_t scratch_size;
    char *storage; /* what the sentences point into */
} Batch;

/* One step of the search. Arrays begin with [B * K], and any output may be NULL. Those of
 * an empty beam are left as they were. */
typedef struct {
    const int32_t *tokens, *rules;
    const float *masks; /* [rules][vocabulary] */
    const int32_t *watched; /* [watched_count] for all, or in an exact model one for each row */
    int32_t watched_count, k;
    float *log_probs; /* [watched_count + k] for each row, the watched first */
    int32_t *best;    /* their tokens */
    float *attention; /* [longest] for each row */
} Step;

typedef struct {
    void (*multiply)(const Linear *, const float *x, int rows, float *y, Arena *);
    int (*quantize)(Floats, const float *bias, int outputs, int inputs, char *rows, float *scratch);
    float (*take_signs)(const char *rows, int outputs, int inputs, char *signs, uint8_t *scratch);
    void (*encode)(Batch *, int first, int count, float *vectors);
    void (*step)(Batch *, const Step *);
} Kernel;

static inline size_t round_up(size_t n, size_t multiple) {
    return (n + multiple - 1) / multiple * multiple;
}

static inline size_t row_bytes(int inputs) { return sizeof(Row) + round_up(inputs, 4); }

static inline size_t panel_bytes(int inputs, int is_exact) {
    return sizeof(Panel) + PANEL * round_up(inputs, 4) * (is_exact ? sizeof(float) : 1);
}

static inline size_t sign_bytes(int inputs) { return round_up(inputs, 32) / 8; }

static inline size_t signs_bytes(int inputs) { return sizeof(Signs) + PANEL * sign_bytes(inputs); }

static inline void *take(Arena *arena, size_t bytes) {
    void *block = arena->start + arena->used;
    arena->used += round_up(bytes, 64);
    return block;
}

static inline int32_t four_bytes(const void *at) {
    int32_t word;
    memcpy(&word, at, 4);
    return word;
}

/* Calls body(n) with n a constant, so that the compiler keeps a whole tile in registers. */
#define WITH_CONSTANT_ROWS(rows, body) \
    switch (rows) {                    \
    case 1: body(1); break;            \
    case 2: body(2); break;            \
    case 3: body(3); break;            \
    case 4: body(4); break;            \
    default: body(TILE_ROWS);          \
    }
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")
