"""BLEU as papers give it: on Moses-tokenised text, and for Multi30k in lower case too.

It runs higher than sacreBLEU's default. Use it only to set a score beside a published one.
"""

from pathlib import Path

import sacrebleu
import typer
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from nmt_gru.text.lines import read_lines


def tokenized(lines: list[str], language: str, lowercase: bool) -> list[str]:
    normalize, tokenize = (
        MosesPunctNormalizer(language).normalize,
        MosesTokenizer(language).tokenize,
    )
    return [
        tokenize(normalize(line.lower() if lowercase else line), return_str=True) for line in lines
    ]


def main(
    hypotheses: Path,
    references: Path,
    language: str,
    lowercase: bool = True,
    tokenize_references: bool = True,
) -> None:
    """Give --no-tokenize-references for a file like test2016.lc.norm.tok.de."""
    system, truth = (list(read_lines(path, "utf-8")) for path in (hypotheses, references))
    if len(system) != len(truth):
        raise typer.BadParameter(f"{len(system)} hypotheses, but {len(truth)} references.")
    system = tokenized(system, language, lowercase)
    truth = tokenized(truth, language, lowercase) if tokenize_references else truth
    print(sacrebleu.corpus_bleu(system, [truth], tokenize="none", force=True))


if __name__ == "__main__":
    typer.run(main)
