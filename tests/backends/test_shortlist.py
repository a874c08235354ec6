import numpy as np
import pytest
from nmt_gru.translation.shortlist import Shortlist

from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.tokenizer import BYTES, PAD


@pytest.mark.parametrize(("parameters", "common"), [(1000, 300), (4_000_000, 1000), (10**9, 3000)])
def test_a_list_is_the_commonest_pieces_the_source_and_its_companions(parameters, common):
    rng = np.random.default_rng(0)
    counts, translations = rng.permutation(3000), rng.integers(1, 3000, (3000, 4))
    sources = [rng.integers(BYTES.stop, 3000, length).tolist() for length in (1, 7, 30)]
    lists = Shortlist(Lexicon([], "", False, counts, translations), parameters)(sources)
    shared = {*range(BYTES.stop), *np.flatnonzero(counts >= 3000 - common)}
    for source, row in zip(sources, lists.tolist(), strict=True):
        assert row[: BYTES.stop] == list(range(BYTES.stop))
        expected = shared | {*source, *translations[source].flat}
        assert sorted(piece for piece in row if piece != PAD) == sorted(expected - {PAD})
