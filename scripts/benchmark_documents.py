"""What splitting, protected spans and a glossary cost and gain, as a Markdown table.

NEWS is the prefix of line-aligned validation text, such as newstest2013.
"""

import time
from collections.abc import Callable

import sacrebleu
import typer
from measuring import ratios, table

from nmt_gru import Translator
from nmt_gru.corpus.sources import open_source
from nmt_gru.model.folder import load_model
from nmt_gru.model.hardware import set_up_process
from nmt_gru.text.normalize import normalize_source
from nmt_gru.translation.clauses import cut_at_clauses
from nmt_gru.translation.engine import Engine

PARAGRAPH = 5  # lines
TERMS = 500


def paragraphs(lines: list[str]) -> list[str]:
    return [" ".join(lines[at : at + PARAGRAPH]) for at in range(0, len(lines), PARAGRAPH)]


def bleu(output: list[str], truth: list[str]) -> str:
    return f"{sacrebleu.corpus_bleu(output, [truth]).score:.2f}"


def longest_word(text: str) -> str:
    """Not a part of an address, in which no term may be replaced."""
    words = (word.strip('.,;:!?()"') for word in text.split())
    return max(filter(str.isalpha, words), key=len, default=text)


def timed(work: Callable[[], list[str]]) -> tuple[float, list[str]]:
    start = time.perf_counter()
    output = work()
    return time.perf_counter() - start, output


def main(model: str, news: str, repeats: int = 3) -> None:
    set_up_process(None)
    loaded = load_model(model)
    translator, engine, tokenizer = Translator(loaded), Engine(loaded, False), loaded.tokenizer
    pairs = list(open_source(news, loaded.src, loaded.tgt, "utf-8").pairs("validation"))
    sources, truth = map(list, zip(*pairs, strict=True))

    def bare() -> list[str]:
        """Each line straight into the search."""
        lines = tokenizer.encode([normalize_source(source) for source in sources])
        cuts = [list(cut_at_clauses(line, tokenizer)) for line in lines]
        found = iter(engine.search([clause for cut in cuts for clause in cut], 5))
        return [tokenizer.decode(t for _ in cut for t in next(found)[0].tokens) for cut in cuts]

    rounds = [(*timed(lambda: translator.translate(sources)), *timed(bare)) for _ in range(repeats)]
    seconds, (by_line, *_), bare_seconds, (bare_output, *_) = zip(*rounds, strict=True)
    whole = translator.translate(paragraphs(sources))

    # A sentence's term is its longest word. The target is marked, so that no model could guess it.
    kept = 0
    for source, target in pairs[:TERMS]:
        term, wanted = longest_word(source), longest_word(target)
        kept += f"{wanted}†" in translator.with_glossary({term: f"{wanted}†"}).translate(source)

    rows = {
        "BLEU, each line straight into the search": bleu(bare_output, truth),
        "BLEU, as `translate` does it": bleu(by_line, truth),
        "Time, against the bare search": ratios(seconds, bare_seconds, ".2f"),
        "BLEU of paragraphs, translated line by line": bleu(paragraphs(by_line), paragraphs(truth)),
        "BLEU of paragraphs, translated whole": bleu(whole, paragraphs(truth)),
        "Glossary terms in the output": f"{kept} of {len(pairs[:TERMS])}",
    }
    table(["What", "Figure"], rows.items())


if __name__ == "__main__":
    typer.run(main)
