"""The native core as a backend. It searches in int8 over a shortlist, and scores in fp32."""

from collections.abc import Iterator, Sequence
from ctypes import byref
from functools import cached_property
from typing import Any

import numpy as np

from nmt_gru.backends.interface import Step
from nmt_gru.backends.library import StepCall, core
from nmt_gru.backends.packing import PackedNetwork
from nmt_gru.folder import Model
from nmt_gru.text.tokenizer import BOS, EOS, Tokens

CELLS = ("gru", "gru-torch")


class NativeBackend:
    is_exact = False
    batch_beams = 160

    def __init__(self, model: Model, workers: int) -> None:
        self.model, self.workers = model, workers
        self.rounded = PackedNetwork(model, exact=False)

    @cached_property
    def exact(self) -> PackedNetwork:
        return PackedNetwork(self.model, exact=True)

    def start(self, sources: Sequence[Tokens], masks: np.ndarray) -> "NativeBeams":
        return NativeBeams(self.rounded, sources, masks)

    def score(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[float]:
        totals = np.zeros(len(sources))
        for pairs, log_probs, _ in _forced(self.exact, sources, [[*t, EOS] for t in targets]):
            totals[pairs] += log_probs
        return totals.tolist()

    def align(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> list[np.ndarray]:
        found = [
            np.empty((len(t), len(s)), np.float32) for s, t in zip(sources, targets, strict=True)
        ]
        for t, (pairs, _, attention) in enumerate(_forced(self.rounded, sources, targets)):
            for pair, weights in zip(pairs, attention, strict=True):
                found[pair][t] = weights[: len(sources[pair])]
        return found

    def embed(self, sources: Sequence[Tokens]) -> list[np.ndarray]:
        vectors = np.empty((len(sources), self.exact.network.V.outputs), np.float32)
        NativeBeams(self.exact, sources, vectors=vectors)
        return list(vectors)


def _forced(
    packed: PackedNetwork, sources: Sequence[Tokens], targets: Sequence[Tokens]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Teacher forcing. For each step: the pairs that are that long, the log-probabilities of their
    next tokens if the network is exact, and their attention."""
    pairs = np.argsort([-len(source) for source in sources], kind="stable")
    beams = NativeBeams(packed, [sources[p] for p in pairs])
    for t in range(max(map(len, targets))):
        kept = np.flatnonzero([len(targets[pair]) > t for pair in pairs])
        beams.reorder(kept, np.zeros((len(kept), 1), int))
        pairs = pairs[kept]
        previous = [targets[pair][t - 1] if t else BOS for pair in pairs]
        yield pairs, *beams.force(previous, [targets[pair][t] for pair in pairs])


class NativeBeams:
    """The sentences must come longest first."""

    batch = None

    def __init__(
        self,
        packed: PackedNetwork,
        sources: Sequence[Tokens],
        masks: np.ndarray | None = None,
        vectors: np.ndarray | None = None,
    ) -> None:
        lengths = [len(source) + 1 for source in sources]
        assert lengths == sorted(lengths, reverse=True)
        self.packed, self.masks, self.core = packed, masks, core()
        self.calls: dict[tuple[int, ...], tuple[Any, tuple[np.ndarray, ...], Step]] = {}
        self.width = lengths[0] if packed.network.heads else 0  # of the attention
        tokens = [token for source in sources for token in (*source, EOS)]
        arrays = _int32(tokens).tobytes(), _int32(lengths).tobytes(), _address(vectors)
        self.batch = _checked(self.core.nmt_start(byref(packed.network), len(sources), *arrays))

    def __del__(self) -> None:
        if self.batch:
            self.core.nmt_free(self.batch)

    def step(self, tokens: np.ndarray, rules: np.ndarray, watched: np.ndarray, k: int) -> Step:
        """The next step overwrites the result: making arrays would take a fifth of a small step."""
        if (shape := tokens.shape) not in self.calls:
            inputs = np.empty(shape, np.int32), np.empty(shape, np.int32), _int32(watched)
            kinds = (len(watched) + k, "f4"), (len(watched) + k, "i4"), (self.width, "f4")
            result = Step(*(np.zeros((*shape, size), kind) for size, kind in kinds))
            addresses = map(_address, (*inputs[:2], self.masks, inputs[2]))
            call = byref(StepCall(*addresses, len(watched), k, *map(_address, result)))
            self.calls[shape] = call, inputs, result
        call, arrays, result = self.calls[shape]
        arrays[0][:], arrays[1][:] = tokens, rules
        _checked(self.core.nmt_step(self.batch, call))
        return result

    def force(self, previous: list[int], labels: list[int]) -> tuple[np.ndarray, np.ndarray]:
        tokens, watched = _int32(previous), _int32(labels)
        log_probs = np.zeros(len(tokens), np.float32)
        attention = np.zeros((len(tokens), self.width), np.float32)
        call = StepCall(_address(tokens), watched=_address(watched), watched_count=1)
        call.log_probs = _address(log_probs if self.packed.exact else None)
        call.attention = _address(attention)
        _checked(self.core.nmt_step(self.batch, byref(call)))
        return log_probs, attention

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        arrays = _int32(sentences).tobytes(), _int32(parents).tobytes()
        _checked(self.core.nmt_reorder(self.batch, *parents.shape, *arrays))


def _int32(values: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.int32)


def _address(array: np.ndarray | None) -> int | None:
    return None if array is None else array.__array_interface__["data"][0]


def _checked(result: int | None) -> int:
    if not result:
        raise MemoryError
    return result
