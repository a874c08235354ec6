"""What splitting, protected spans and a glossary cost and gain, as a Markdown table.

NEWS is the prefix of line-aligned validation text, such as newstest2013.
"""

import time
from collections.abc import Callable

import sacrebleu
import typer
from measuring import ratios, table

from nmt_gru import Translator
from nmt_gru.backends.choice import open_backend
from nmt_gru.config import MAX_CLAUSE_TOKENS
from nmt_gru.corpus.sources import open_source
from nmt_gru.document.casing import ordinary_case
from nmt_gru.folder import load_model
from nmt_gru.text.normalize import normalize_source
from nmt_gru.text.tokenizer import PLACEHOLDERS
from nmt_gru.translation.clauses import cut_at_clauses
from nmt_gru.translation.engine import Engine

PARAGRAPH = 5  # lines
TERMS = SHOUTED = 500  # lines


def paragraphs(lines: list[str]) -> list[str]:
    return [" ".join(lines[at : at + PARAGRAPH]) for at in range(0, len(lines), PARAGRAPH)]


def bleu(output: list[str], truth: list[str]) -> str:
    return f"{sacrebleu.corpus_bleu(output, [truth]).score:.2f}"


def longest_word(text: str) -> str:
    """Not a part of an address, in which no term may be replaced."""
    words = (word.strip('.,;:!?()"') for word in text.split())
    return max(filter(str.isalpha, words), key=len, default=text)


def timed(work: Callable[[list[str]], list[str]], texts: list[str]) -> tuple[float, list[str]]:
    start = time.perf_counter()
    output = work(texts)
    return time.perf_counter() - start, output


def main(model: str, news: str, repeats: int = 3) -> None:
    loaded = load_model(model)
    translator, tokenizer = Translator(loaded), loaded.tokenizer
    engine = Engine(open_backend(loaded, "auto", False, None), tokenizer)
    pairs = list(open_source(news, loaded.src, loaded.tgt, "utf-8").pairs("validation"))
    sources, truth = map(list, zip(*pairs, strict=True))

    def bare(texts: list[str]) -> list[str]:
        """Each line straight into the search."""
        lines = tokenizer.encode([normalize_source(text) for text in texts])
        cuts = [list(cut_at_clauses(line, tokenizer, MAX_CLAUSE_TOKENS)) for line in lines]
        found = iter(engine.search([clause for cut in cuts for clause in cut], 5))
        return [tokenizer.decode(t for _ in cut for t in next(found)[0].tokens) for cut in cuts]

    def both_ways(lines: list[int]) -> list[str]:
        wanted = [truth[line] for line in lines]
        return [bleu([output[line] for line in lines], wanted) for output in (bare_output, by_line)]

    rounds = [
        (*timed(translator.translate, sources), *timed(bare, sources)) for _ in range(repeats)
    ]
    seconds, (by_line, *_), bare_seconds, (bare_output, *_) = zip(*rounds, strict=True)
    whole = translator.translate(paragraphs(sources))

    everything, placeholders = range(len(sources)), set(tokenizer.pieces(list(PLACEHOLDERS)))
    kinds = {
        "All": list(everything),
        "With a placeholder": [
            i for i in everything if placeholders & {*translator.pieces(sources[i])}
        ],
        "With their case changed": [
            i
            for i in everything
            if ordinary_case(sources[i], loaded.src, loaded.lexicon) != sources[i]
        ],
    }
    scores = [[name, len(lines), *both_ways(lines)] for name, lines in kinds.items() if lines]
    shouted, wanted_caps = ([text.upper() for text in side[:SHOUTED]] for side in (sources, truth))
    outputs = [text.upper() for text in bare(shouted)], translator.translate(shouted)
    scores.append(["Put in capitals", len(shouted), *(bleu(o, wanted_caps) for o in outputs)])
    table(["Lines", "Count", "BLEU, straight into the search", "As `translate` does it"], scores)

    # A sentence's term is its longest word. The target is marked, so that no model could guess it.
    kept = 0
    for source, target in pairs[:TERMS]:
        term, wanted = longest_word(source), longest_word(target)
        kept += f"{wanted}†" in translator.with_glossary({term: f"{wanted}†"}).translate(source)

    rows = {
        "Time, against the bare search": ratios(seconds, bare_seconds, ".2f"),
        "BLEU of paragraphs, translated line by line": bleu(paragraphs(by_line), paragraphs(truth)),
        "BLEU of paragraphs, translated whole": bleu(whole, paragraphs(truth)),
        "Glossary terms in the output": f"{kept} of {len(pairs[:TERMS])}",
    }
    table(["What", "Figure"], rows.items())


if __name__ == "__main__":
    typer.run(main)
