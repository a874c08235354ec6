/* The equations of model/seq2seq.py, whose names these are. Each kernel includes this file. */
#include <math.h>

#include "operations.h"
#include "shortlist.h"

TARGET static float *floats(Arena *arena, size_t rows, size_t width) {
    return take(arena, rows * width * sizeof(float));
}

TARGET static float *zeros(Arena *arena, size_t rows, size_t width) {
    return memset(floats(arena, rows, width), 0, rows * width * sizeof(float));
}

TARGET static float *linear(const Linear *W, const float *x, int rows, Arena *arena) {
    float *y = floats(arena, rows, W->outputs);
    multiply(W, x, rows, y, arena);
    return y;
}

TARGET static void copy_rows(float *to, size_t to_stride, const float *from, size_t from_stride,
                             int rows, int width) {
    for (int r = 0; r < rows; r++)
        memcpy(to + r * to_stride, from + r * from_stride, width * sizeof(float));
}

/* One step of a GRU, in place on h [rows][H]. Wx holds a pointer to each row's W x + b. */
TARGET static void gru(const Layer *layer, const float *const *Wx, float *h, int rows, Arena *arena) {
    size_t used = arena->used, H = layer->U.inputs, stride = layer->U.outputs;
    float *Uh = linear(&layer->U, h, rows, arena), *reset = floats(arena, rows, H);
    const int resets_before = layer->U_h.outputs > 0;
    for (int b = 0; b < rows; b++) {
        float *restrict rz = Uh + b * stride, *restrict out = reset + b * H;
        const float *restrict x = Wx[b], *restrict v = resets_before ? h + b * H : rz + 2 * H;
        for (size_t i = 0; i < 2 * H; i++) rz[i] = sigmoid(rz[i] + x[i]);
        for (size_t i = 0; i < H; i++) out[i] = rz[i] * v[i];
    }
    /* U (r * h) in the paper's cell, and r * (U h + b') in torch's. */
    const float *recurrent = resets_before ? linear(&layer->U_h, reset, rows, arena) : reset;
    for (int b = 0; b < rows; b++) {
        const float *restrict z = Uh + b * stride + H, *restrict x = Wx[b] + 2 * H;
        float *restrict state = h + b * H;
        for (size_t i = 0; i < H; i++) {
            float candidate = fast_tanh(x[i] + recurrent[b * H + i]);
            state[i] = z[i] * state[i] + (1 - z[i]) * candidate;
        }
    }
    arena->used = used;
}

/* One direction of an encoder layer. The sentences' tokens lie end to end in x and in `out`, and
 * the longest sentence comes first. */
TARGET static void read_sentences(const Layer *layer, int backward, const Sentence *sentences,
                                  int count, const float *x, int tokens, float *out, size_t stride,
                                  Arena *arena) {
    size_t used = arena->used, H = layer->U.inputs;
    const float *Wx = linear(&layer->W, x, tokens, arena);
    const float **rows = take(arena, count * sizeof *rows);
    size_t *places = take(arena, count * sizeof *places);
    float *h = zeros(arena, count, H);
    for (int t = 0; t < sentences[0].length; t++) {
        while (sentences[count - 1].length <= t) count--;
        for (int b = 0, start = 0; b < count; start += sentences[b++].length) {
            places[b] = start + (backward ? sentences[b].length - 1 - t : t);
            rows[b] = Wx + places[b] * 3 * H;
        }
        gru(layer, rows, h, count, arena);
        for (int b = 0; b < count; b++) copy_rows(out + places[b] * stride, 0, h + b * H, 0, 1, H);
    }
    arena->used = used;
}

/* Give `count` sentences, from `first` on, their memory and their first states. */
TARGET static void encode(Batch *batch, int first, int count, float *vectors) {
    const Model *m = batch->model;
    Sentence *sentences = batch->sentences + first;
    Arena scratch = batch->scratch, *arena = &scratch;
    size_t E = m->embedding_size, H = m->encoder_size, D = m->backwards ? 2 * H : H, tokens = 0;
    for (int b = 0; b < count; b++) tokens += sentences[b].length;

    float *e = floats(arena, tokens, E), *x = zeros(arena, tokens, D), *h = floats(arena, tokens, D);
    for (size_t b = 0, at = 0; b < (size_t)count; b++)
        for (int t = 0; t < sentences[b].length; t++)
            load_row(e + at++ * E, m->source_table, sentences[b].tokens[t], E, m->embedding_scale);
    for (int depth = 0; depth < m->encoder_layers; depth++) {
        const float *input = depth ? x : e;
        read_sentences(&m->forwards[depth], 0, sentences, count, input, tokens, h, D, arena);
        if (m->backwards)
            read_sentences(&m->backwards[depth], 1, sentences, count, input, tokens, h + H, D, arena);
        for (size_t at = 0; at < tokens; at++)
            add_normalised(x + at * D, h + at * D, D, m->forwards[depth].norm);
    }

    float *final = floats(arena, count, D);
    for (size_t b = 0, at = 0; b < (size_t)count; at += sentences[b++].length) {
        copy_rows(final + b * D, 0, x + (at + sentences[b].length - 1) * D, 0, 1, H);
        copy_rows(final + b * D + H, 0, x + at * D + H, 0, 1, D - H);
    }
    float *s_0 = linear(&m->V, final, count, arena);
    apply_tanh(s_0, count * m->V.outputs);
    if (vectors) copy_rows(vectors + first * m->V.outputs, 0, s_0, 0, 1, count * m->V.outputs);
    size_t C = m->context_size, S = m->decoder_size, L = m->decoder_layers;
    if (m->heads) {
        Inputs states = prepare(&m->key, x, tokens, arena);
        for (size_t b = 0, at = 0; b < (size_t)count; at += sentences[b++].length) {
            int length = sentences[b].length;
            product(&m->key, states, at, length, sentences[b].memory, C);
            product(&m->value, states, at, length, sentences[b].memory + length * C, C);
        }
    } else { /* that was c, and it never changes, so its products are taken once */
        Inputs c = prepare(&m->O_c, s_0, count, arena);
        size_t stride = L * 3 * S + m->O_c.outputs; /* these memories lie end to end */
        for (size_t depth = 0; depth <= L; depth++) {
            const Linear *W = depth < L ? &m->layers[depth].C : &m->O_c;
            product(W, c, 0, count, sentences[0].memory + depth * 3 * S, stride);
        }
        s_0 = linear(&m->V_prime, s_0, count, arena);
        apply_tanh(s_0, count * L * S);
    }
    for (size_t depth = 0; depth < L; depth++)
        copy_rows(batch->states + (depth * batch->count + first) * S, S, s_0 + depth * S, L * S, count, S);
}

/* The context c [C] for a query q [C]. `mean` gains the heads' mean weights. */
TARGET static void attend(const Model *m, const Sentence *sentence, const float *q, float *c,
                          float *mean, float *alpha) {
    int C = m->context_size, size = C / m->heads, length = sentence->length;
    const float *keys = sentence->memory, *values = keys + (size_t)length * C;
    float scale = 1 / sqrtf(size);
    for (int at = 0; at < C; at += size) {
        for (int s = 0; s < length; s++) alpha[s] = scale * dot(q + at, keys + s * C + at, size);
        softmax(alpha, length);
        int whole = size / PANEL * PANEL;
        for (int i = at; i < at + whole; i += PANEL) { /* these sums stay in registers */
            float sums[PANEL] = {0};
            for (int s = 0; s < length; s++)
                _Pragma("GCC unroll 4") for (int j = 0; j < PANEL; j++) sums[j] += alpha[s] * values[s * C + i + j];
            memcpy(c + i, sums, sizeof sums);
        }
        for (int s = 0; whole < size && s < length; s++)
            add_scaled(c + at + whole, alpha[s], values + s * C + at + whole, size - whole);
        if (mean) add_scaled(mean, 1.0f / m->heads, alpha, length);
    }
}

/* Read each beam's token, and return G_r o [rows][E]. */
TARGET static float *decode(Batch *batch, const Step *step, Arena *arena) {
    const Model *m = batch->model;
    const int32_t K = batch->beams, rows = batch->rows, *places = batch->places;
    size_t E = m->embedding_size, H = m->decoder_size, C = m->heads ? m->context_size : 0;
    size_t M = m->maxout_size, L = m->decoder_layers;
    float *e = floats(arena, rows, E), *s = zeros(arena, rows, H), *c = zeros(arena, rows, C);
    float *joined = floats(arena, rows, H + E + C), *alpha = floats(arena, 1, batch->longest);
    const float **gates = take(arena, rows * sizeof *gates);
    for (int r = 0; r < rows; r++)
        load_row(e + r * E, m->target_table, step->tokens[places[r]], E, m->embedding_scale);

    for (size_t depth = 0; depth < L; depth++) {
        const Layer *layer = &m->layers[depth];
        size_t used = arena->used;
        if (depth) {
            copy_rows(joined, H + C, s, H, rows, H);
            copy_rows(joined + H, H + C, c, C, rows, C);
        }
        float *Wx = linear(&layer->W, depth ? joined : e, rows, arena);
        float *h = batch->states + depth * rows * H;
        for (int r = 0; r < rows; r++) {
            gates[r] = Wx + r * 3 * H;
            if (!m->heads)
                add_scaled(Wx + r * 3 * H, 1, batch->sentences[places[r] / K].memory + depth * 3 * H, 3 * H);
        }
        gru(layer, gates, h, rows, arena);
        for (int r = 0; r < rows; r++) add_normalised(s + r * H, h + r * H, H, layer->norm);
        if (m->heads && !depth) {
            const float *q = linear(&m->query, s, rows, arena);
            for (int r = 0; r < rows; r++) {
                float *mean = step->attention ? step->attention + (size_t)places[r] * batch->longest : NULL;
                if (mean) memset(mean, 0, batch->longest * sizeof(float));
                attend(m, &batch->sentences[places[r] / K], q + r * C, c + r * C, mean, alpha);
            }
        }
        arena->used = used;
    }

    copy_rows(joined, H + E + C, s, H, rows, H);
    copy_rows(joined + H, H + E + C, e, E, rows, E);
    copy_rows(joined + H + E, H + E + C, c, C, rows, C);
    float *pools = linear(&m->O, joined, rows, arena), *o = floats(arena, rows, M);
    for (int r = 0; r < rows; r++) {
        float *pool = pools + r * 2 * M;
        if (!m->heads) add_scaled(pool, 1, batch->sentences[places[r] / K].memory + L * 3 * H, 2 * M);
        for (size_t i = 0; i < M; i++) o[r * M + i] = larger(pool[i], pool[M + i]);
    }
    float *raw = linear(&m->G_r, o, rows, arena), *projected = zeros(arena, rows, E);
    for (int r = 0; r < rows; r++) add_normalised(projected + r * E, raw + r * E, E, m->output_norm);
    return projected;
}

/* The log-probability of each row's own token, over the whole vocabulary. */
TARGET static void score_tokens(Batch *batch, const Step *step, const float *projected, Arena *arena) {
    size_t V = batch->model->vocabulary;
    const float *logits = linear(&batch->model->exact_G_l, projected, batch->rows, arena);
    for (int r = 0; r < batch->rows; r++, logits += V)
        step->log_probs[batch->places[r]] = logits[step->watched[batch->places[r]]] - log_sum_exp(logits, V);
}

/* Each row's best tokens and watched ones, with a softmax over its shortlist. */
TARGET static void choose_tokens(Batch *batch, const Step *step, const float *projected, Arena *arena) {
    const Model *m = batch->model;
    size_t E = m->embedding_size, V = m->vocabulary, stride = round_up(V + 1, PANEL);
    size_t W = step->watched_count, k = step->k;
    float *estimates = floats(arena, TILE_ROWS, stride);
    int32_t *ids = take(arena, (V + 1) * sizeof *ids);
    for (int r = 0; r < batch->rows; r++) {
        int height = batch->rows - r < TILE_ROWS ? batch->rows - r : TILE_ROWS;
        if (r % TILE_ROWS == 0) estimate_logits(m, projected + r * E, height, estimates, stride, *arena);
        size_t place = batch->places[r];
        float *logits = estimates + r % TILE_ROWS * stride, *values = step->log_probs + place * (W + k);
        int32_t *best = step->best + place * (W + k);
        const float *mask = step->masks + step->rules[place] * V;
        int count = shortlist(m, projected + r * E, logits, ids, mask, k, *arena);
        float total = log_sum_exp(logits, count + 1);
        keep_best(logits, ids, count, mask, k, values + W, best + W);
        for (size_t w = 0; w < W; w++) values[w] = logits[best[w] = step->watched[w]];
        for (size_t i = 0; i < W + k; i++) values[i] -= total;
    }
}

TARGET static void run_step(Batch *batch, const Step *step) {
    Arena arena = batch->scratch;
    const float *projected = decode(batch, step, &arena);
    if (step->log_probs) (batch->model->G_l ? choose_tokens : score_tokens)(batch, step, projected, &arena);
}

const Kernel KERNEL = {multiply, quantize, take_signs, encode, run_step};
