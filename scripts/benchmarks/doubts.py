"""How many lines of DATA get a doubt, and how much worse their translations are."""

from collections import defaultdict

import sacrebleu
import typer
from measuring import table

from nmt_gru import Translator
from nmt_gru.corpus.sources import open_source


def main(data: str, model: str = "en-fr") -> None:
    translator = Translator.load(model)
    pairs = list(open_source(data, translator.src, translator.tgt, "utf-8").pairs("test"))
    found = [best for (best,) in translator.n_best([source for source, _ in pairs], 1)]
    groups = defaultdict(list)
    for line, translation in enumerate(found):
        reasons = {doubt.partition(":")[0] for doubt in translation.doubts}
        for name in ("Any", *reasons) if reasons else ("None",):
            groups[name].append(line)

    def row(name: str, lines: list[int]) -> list[str]:
        truth = [pairs[line][1] for line in lines]
        chrf = sacrebleu.corpus_chrf([found[line].text for line in lines], [truth]).score
        return [name, f"{len(lines) / len(pairs):.1%}", f"{chrf:.1f}"]

    table(["Doubt", "Lines", "chrF"], [row(*group) for group in sorted(groups.items())])


if __name__ == "__main__":
    typer.run(main)
