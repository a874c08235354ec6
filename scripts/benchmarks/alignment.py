"""How often a pair of marks lands on the right words, by word alignment and by attention alone.

The sentences and their labels, in data/marks.tsv, are model-written. The French is given, so the
score does not depend on how the model would translate. An article may fall on either side.
"""

import re
from pathlib import Path

import typer

from nmt_gru.backends.choice import open_backend
from nmt_gru.document.passages import Passage
from nmt_gru.document.reader import Reader
from nmt_gru.document.sentence import Sentence
from nmt_gru.document.stripped import Stripped
from nmt_gru.folder import load_model
from nmt_gru.text.segment import text_of
from nmt_gru.translation.alignment import SIMILARITY_WEIGHT, Aligner
from nmt_gru.translation.engine import Engine

ARTICLE = re.compile(r"^(?:(?:les?|la|une?|des?|du|aux?|the|an?) |[ld]')+", re.IGNORECASE)


def marked(text: str) -> str:
    return ARTICLE.sub("", text[text.index("[") + 1 : text.index("]")])


def main(model: str = "en-fr") -> None:
    loaded = load_model(model)
    reader = Reader(loaded.src, loaded.tgt, loaded.lexicon)
    engine = Engine(open_backend(loaded, "cpu", False, None), loaded.tokenizer)
    header, *rows = (Path(__file__).parent / "data/marks.tsv").read_text("utf-8").splitlines()
    step = 1 if header.startswith(loaded.src) else -1
    for name, weight in (("attention alone", 0.0), ("with the embeddings", SIMILARITY_WEIGHT)):
        aligner, right = Aligner(engine, loaded, weight), 0
        for source, target in (row.split("\t")[::step] for row in rows):
            stripped = Stripped([source.replace("[", "<b>").replace("]", "</b>")])
            (sentence,) = (i for i in reader.read(stripped.text, False) if isinstance(i, Sentence))
            plain = re.sub(r"[][]", "", target)
            passage = Passage(sentence, (0, len(stripped.text)), (0, len(plain)), ())
            passage.link(*aligner.links([passage.find_words(stripped.text, plain)]))
            found = text_of(stripped.restore(plain, [passage]))
            right += marked(found.replace("<b>", "[").replace("</b>", "]")) == marked(target)
        print(f"{name}: {right} of {len(rows)}")


if __name__ == "__main__":
    typer.run(main)
