"""The published equations in plain NumPy, one sentence and one step at a time."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def gru(Wx, h, U):
    """`Wx` is W x + b, and any context term, for the gates r, z and the candidate."""
    (x_r, x_z, x_h), (U_r, U_z, U_h) = np.split(Wx, 3), np.split(U, 3)
    r = sigmoid(x_r + U_r @ h)
    z = sigmoid(x_z + U_z @ h)
    candidate = np.tanh(x_h + U_h @ (r * h))
    return z * h + (1 - z) * candidate


def cho_log_prob(w, source, target, bos):
    """log p(target | source) under the paper's model. `w` is the state dict, as arrays."""

    def affine(name, x):
        return w[f"{name}.weight"] @ x + w.get(f"{name}.bias", 0)

    def recurrent(name):
        return np.concatenate([w[f"{name}.U.0.weight"], w[f"{name}.U.1.weight"]])

    U = recurrent("encoder.forwards.0")
    h = np.zeros(U.shape[1])
    for x in source:
        h = gru(affine("encoder.forwards.0.W", w["embeddings.0"][x]), h, U)
    c = np.tanh(affine("decoder.V", h))
    s = np.tanh(affine("decoder.V_prime", c))
    total = 0
    for previous, y in zip([bos, *target], target, strict=False):
        e = w["embeddings.1"][previous]
        gates = affine("decoder.layers.0.W", e) + affine("decoder.layers.0.C", c)
        s = gru(gates, s, recurrent("decoder.layers.0"))
        o = affine("decoder.O_sy", np.concatenate([s, e])) + affine("decoder.O_c", c)
        o = np.maximum(*np.split(o, 2))
        total += np.log(softmax(w["embeddings.2"] @ affine("G_r", o) + w["output_bias"])[y])
    return total


def attention_log_prob(w, source, target, bos, heads):
    """The same under the attention model: two bidirectional layers, two decoder layers, layer norm
    and one table of embeddings. Returns the attention [T, S] too, as the mean of the heads."""

    def affine(name, x):
        return w[f"{name}.weight"] @ x + w.get(f"{name}.bias", 0)

    def norm(name, x):
        return (x - x.mean()) / np.sqrt(x.var() + 1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]

    def step(name, x, h):
        U = np.concatenate([w[f"{name}.U.0.weight"], w[f"{name}.U.1.weight"]])
        return gru(affine(f"{name}.W", x), h, U)

    def read(name, xs):
        states = [np.zeros(len(w[f"{name}.U.1.weight"]))]
        for x in xs:
            states.append(step(name, x, states[-1]))
        return np.array(states[1:])

    def layer(n, xs):
        sides = read(f"encoder.forwards.{n}", xs), read(f"encoder.backwards.{n}", xs[::-1])[::-1]
        return np.array([norm(f"encoder.norms.{n}", h) for h in np.hstack(sides)])

    table = w["embeddings.0"]
    scale = np.sqrt(table.shape[1])
    hs = layer(0, table[source] * scale)
    hs = hs + layer(1, hs)
    h_N = np.concatenate([np.split(hs[-1], 2)[0], np.split(hs[0], 2)[1]])
    keys, values = (
        np.split(np.array([affine(f"decoder.attention.{name}", h) for h in hs]), heads, 1)
        for name in ("key", "value")
    )
    (q, r), total, attention = np.split(np.tanh(affine("decoder.V", h_N)), 2), 0, []
    for previous, y in zip([bos, *target], target, strict=False):
        e = table[previous] * scale
        q = step("decoder.layers.0", e, q)
        s = norm("decoder.norms.0", q)
        queries = np.split(affine("decoder.attention.query", s), heads)
        alphas = [softmax(k @ u / np.sqrt(len(u))) for k, u in zip(keys, queries, strict=True)]
        c = np.concatenate([alpha @ v for alpha, v in zip(alphas, values, strict=True)])
        r = step("decoder.layers.1", np.concatenate([s, c]), r)
        s = s + norm("decoder.norms.1", r)
        o = np.maximum(*np.split(affine("decoder.O", np.concatenate([s, e, c])), 2))
        total += np.log(
            softmax(table @ norm("output_norm", affine("G_r", o)) + w["output_bias"])[y]
        )
        attention.append(np.mean(alphas, 0))
    return total, np.array(attention)
