"""How often a pair of marks lands on the right words, by word alignment and by attention alone.

The sentences and their labels, in data/marks.tsv, are model-written. The French is given, so the
score does not depend on how the model would translate. An article may fall on either side.
"""

import re
from pathlib import Path

import typer

from nmt_gru.backends.choice import open_backend
from nmt_gru.document.reader import Reader
from nmt_gru.document.sentence import Sentence
from nmt_gru.folder import load_model
from nmt_gru.translation.alignment import SIMILARITY_WEIGHT, Aligner
from nmt_gru.translation.engine import Engine

ARTICLE = re.compile(r"^(?:(?:les?|la|une?|des?|du|aux?) |[ld]')+", re.IGNORECASE)


def marked(text: str) -> str:
    return ARTICLE.sub("", text[text.index("[") + 1 : text.index("]")])


def main(model: str = "en-fr") -> None:
    loaded = load_model(model)
    reader = Reader(loaded.src, loaded.tgt, loaded.lexicon)
    engine = Engine(open_backend(loaded, "cpu", False, None), loaded.tokenizer)
    rows = (Path(__file__).parent / "data/marks.tsv").read_text("utf-8").splitlines()[1:]
    for name, weight in (("attention alone", 0.0), ("with the embeddings", SIMILARITY_WEIGHT)):
        aligner, right = Aligner(engine, loaded, weight), 0
        for english, french in (row.split("\t") for row in rows):
            items = reader.read(english.replace("[", "<b>").replace("]", "</b>"), split=False)
            (sentence,) = (item for item in items if isinstance(item, Sentence))
            plain = re.sub(r"[][]", "", french)
            found = sentence.restore(plain, aligner.links([sentence.text], [plain])[0])
            right += marked(found.replace("<b>", "[").replace("</b>", "]")) == marked(french)
        print(f"{name}: {right} of {len(rows)}")


if __name__ == "__main__":
    typer.run(main)
