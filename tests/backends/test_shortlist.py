import numpy as np

from nmt_gru.backends.shortlist import COMMON, Shortlist
from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.tokenizer import BYTES


def test_a_list_is_the_commonest_pieces_the_source_and_its_translations():
    rng = np.random.default_rng(0)
    counts, translations = rng.permutation(3000), rng.integers(1, 3000, (3000, 4))
    shortlist = Shortlist(Lexicon([], "", False, counts, translations))
    common = {*range(BYTES.stop), *np.flatnonzero(counts >= 3000 - COMMON)}
    assert shortlist.common.tolist() == sorted(common)
    for length in (0, 1, 30):
        source = rng.integers(BYTES.stop, 3000, length).tolist()
        assert shortlist.own(source).tolist() == sorted(
            {*source, *translations[source].flat} - common
        )
