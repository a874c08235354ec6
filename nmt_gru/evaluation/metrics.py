"""sacreBLEU's metrics, set up as its command would set them up."""

import logging

from sacrebleu.metrics import BLEU

from nmt_gru.errors import NmtGruError
from nmt_gru.text.languages import base_language


def bleu_for(tgt: str, references: list[list[str]]) -> BLEU:
    """`references` holds one list of lines for each reference translation."""
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)  # its advice names its own options
    # sacreBLEU picks the Chinese tokeniser for `zh`, but silently not for `zh-CN`.
    language = base_language(tgt)
    try:
        return BLEU(trg_lang=language, references=references)
    except RuntimeError:
        raise NmtGruError(
            f"BLEU for {language} needs a word splitter: pip install 'sacrebleu[{language}]'"
        ) from None
