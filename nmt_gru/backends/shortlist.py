"""The pieces that a sentence's translation is likely to need: a small part of the vocabulary.

They are the commonest pieces, the source's own (for names), and those that came with them in the
training pairs. A sentence's list does not depend on its batch, so neither does its translation.
"""

import numpy as np

from nmt_gru.text.lexicon import Lexicon
from nmt_gru.text.tokenizer import BYTES, Tokens

COMMON = 1000  # pieces; a vocabulary of no more has no shortlist


class Shortlist:
    def __init__(self, lexicon: Lexicon) -> None:
        self.translations = lexicon.translations
        self.is_common = np.zeros(len(lexicon), bool)
        self.is_common[: BYTES.stop] = True
        self.is_common[np.argsort(-lexicon.target_counts, kind="stable")[:COMMON]] = True
        self.common = np.flatnonzero(self.is_common).astype(np.int32)

    def own(self, source: Tokens) -> np.ndarray:
        """What a sentence needs besides the common pieces."""
        wanted, source = np.zeros_like(self.is_common), np.asarray(source, np.intp)
        wanted[source] = wanted[self.translations[source]] = True
        return (wanted > self.is_common).nonzero()[0]
