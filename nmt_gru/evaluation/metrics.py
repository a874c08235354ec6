"""sacreBLEU's metrics, with a tokeniser that suits the script, on any number of lines."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex
from sacrebleu.metrics import BLEU

from nmt_gru.errors import NmtGruError
from nmt_gru.text.languages import base_language

LINES_AT_ONCE = 1000  # sacreBLEU keeps every n-gram of the references that it is given
_HAN = regex.compile(r"\p{Han}")
_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")


def bleu_for(tgt: str, sample: Sequence[str] = ()) -> BLEU:
    """`sample` is text in the target language, which shows its script.

    sacreBLEU knows only `zh`, `ja` and `ko`. It takes a sentence of any other language without
    spaces for one word, and gives it BLEU 0.
    """
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)  # its advice names its own options
    language, text = base_language(tgt), "".join("".join(sample[:: 1 + len(sample) // 200]).split())
    tokenize = None
    if language not in ("zh", "ja", "ko"):
        for script, name in ((_HAN, "zh"), (_UNSPACED, "char")):
            tokenize = name if len(script.findall(text)) > len(text) / 3 else tokenize
    try:
        return BLEU(trg_lang=language, tokenize=tokenize)
    except RuntimeError:
        raise NmtGruError(
            f"BLEU for {language} needs a word splitter: pip install 'sacrebleu[{language}]'"
        ) from None


def statistics(metric: Any, lines: list[str], references: list[list[str]]) -> np.ndarray:
    """Each line's counts [lines, n]. The score of any lines follows from the sum of theirs."""
    chunks = (slice(at, at + LINES_AT_ONCE) for at in range(0, len(lines), LINES_AT_ONCE))
    counts = (
        metric._extract_corpus_statistics(lines[chunk], [truth[chunk] for truth in references])
        for chunk in chunks
    )
    return np.concatenate([np.array(rows, np.float64) for rows in counts])


def score_of(metric: Any, counts: np.ndarray) -> Any:
    return metric._compute_score_from_stats(counts.tolist())
