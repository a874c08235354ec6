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
