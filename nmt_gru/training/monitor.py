"""What people see of a run: log lines, metrics.jsonl, the curves and TensorBoard. Rank 0 only."""

import logging
from typing import Any

from nmt_gru.errors import NmtGruError
from nmt_gru.files import replacing
from nmt_gru.tables.columns import Pair
from nmt_gru.text.normalize import normalize
from nmt_gru.training.run_folder import RunFolder

log = logging.getLogger(__name__)

SAMPLES = 3


class Monitor:
    def __init__(self, run: RunFolder, tensorboard: bool, step: int) -> None:
        self.run = run
        self.board: Any = None
        if tensorboard:
            try:
                from torch.utils.tensorboard import SummaryWriter
            except ImportError:
                raise NmtGruError("train.tensorboard needs: pip install tensorboard") from None
            self.board = SummaryWriter(run.tensorboard, purge_step=step + 1)

    def record(self, entry: dict[str, Any]) -> None:
        self.run.record(entry)
        if self.board:
            for name in entry.keys() - {"step"}:
                self.board.add_scalar(name, entry[name], entry["step"])
            self.board.flush()

    def validated(
        self, entry: dict[str, Any], best: bool, pairs: list[Pair], translations: list[str]
    ) -> None:
        self.record(entry)
        when = "Step {step}, epoch {epoch:.2f}".format(**entry) if entry["step"] else "The parent"
        scores = "validation loss {valid_loss:.3f}, BLEU {valid_bleu:.2f}".format(**entry)
        log.info("%s: %s%s", when, scores, " (the best so far)" if best and entry["step"] else "")
        short = [index for index, (source, _) in enumerate(pairs) if 0 < len(source) <= 90]
        for index in short[:: max(1, len(short) // SAMPLES)][:SAMPLES]:
            log.info("  %s\n    -> %s", normalize(pairs[index][0]), translations[index][:200])
        self.draw_curves()

    def draw_curves(self) -> None:
        from matplotlib.figure import Figure

        records = self.run.records()
        figure = Figure(figsize=(10, 4))
        figure.subplots_adjust(left=0.07, right=0.98, bottom=0.13, top=0.95)
        loss, bleu = figure.subplots(1, 2, sharex=True)
        for axes, key, style, label in (
            (loss, "train_loss", "C0-", "training"),
            (loss, "valid_loss", "C1o-", "validation"),
            (bleu, "valid_bleu", "C1o-", "validation"),
        ):
            points = [entry for entry in records if key in entry]
            axes.plot([p["step"] for p in points], [p[key] for p in points], style, label=label)
        loss.set(xlabel="step", ylabel="loss (nats a token)")
        bleu.set(xlabel="step", ylabel="validation BLEU (greedy)")
        loss.legend()
        with replacing(self.run.curves) as path:
            figure.savefig(path, format="png")
