"""Whether everyday sentences keep their key words. It prints the translations that do not.

Each row of data/meaning.tsv is a model-written sentence, and patterns that its French must all
match. None of them is in the training text on purpose. A match does not prove the meaning right.
"""

import re
from pathlib import Path

import typer

from nmt_gru import Translator


def main(model: str = "en-fr") -> None:
    lines = (Path(__file__).parent / "data/meaning.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines]
    found, right = Translator.load(model).translate(row[0] for row in rows), 0
    for (english, *patterns), french in zip(rows, found, strict=True):
        if all(re.search(pattern, french, re.IGNORECASE) for pattern in patterns):
            right += 1
        else:
            print(f"{english}\t{french}")
    print(f"{right} of {len(rows)} keep their key words.")


if __name__ == "__main__":
    typer.run(main)
