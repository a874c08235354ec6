"""The training loop: step, and now and then report, validate and save.

Every rank runs this loop and comes to the same decisions, since they share their counters, a
clock and a stop signal. Only rank 0 writes.
"""

import logging
import signal
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta

import torch

from nmt_gru.corpus.batches import Position, epoch_shares
from nmt_gru.corpus.store import Corpus
from nmt_gru.errors import NmtGruError
from nmt_gru.files import locked
from nmt_gru.folder import Bookmark, Model, load_model, save_model
from nmt_gru.model.hardware import is_out_of_memory, release_memory
from nmt_gru.model.initialize import initialize
from nmt_gru.model.seq2seq import Seq2Seq
from nmt_gru.model.weights import network_of, weights_of
from nmt_gru.progress import Progress
from nmt_gru.signals import ending_signals, handling
from nmt_gru.text.lexicon import load_lexicon
from nmt_gru.training.card import model_card
from nmt_gru.training.feed import Update, updates
from nmt_gru.training.job import Job
from nmt_gru.training.learner import Learner
from nmt_gru.training.monitor import Monitor
from nmt_gru.training.ranks import FailedElsewhere, Ranks, join_ranks
from nmt_gru.training.run_folder import RunFolder
from nmt_gru.training.schedule import TrainState, budget_spent, dropout_rate, learning_rate
from nmt_gru.training.setup import Plan, plan_run
from nmt_gru.training.validation import Validator

log = logging.getLogger(__name__)

REPORT_EVERY = 20  # steps; only a report waits for the GPU
RELEASE_EVERY = 100  # steps; memory that is handed back must be faulted in again
VALIDATIONS = 5  # in a run, unless train.valid_every says otherwise
SAMPLED_SHARE = 0.95  # of a run; the rest has the full softmax, which removes the sampling's bias
MAX_FAILURES = 10  # steps in a row whose gradient is not finite


def train(job: Job) -> int:
    """Run a job as one of its ranks. Returns the exit status: 128 + N after signal N."""

    def begin() -> Plan:
        RunFolder(job.out).check_claimable()  # before the lock leaves its file there
        stack.enter_context(locked(job.out))
        return plan_run(job)

    try:
        with ExitStack() as stack, join_ranks(job.device) as ranks:
            return Trainer(ranks.on_first(begin), RunFolder(job.out), ranks).run()
    except FailedElsewhere:
        return 1
    except BrokenPipeError:  # which the console would take for a reader who has seen enough
        raise NmtGruError("A process of the run has gone. The same command resumes it.") from None
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise NmtGruError(
            "Out of memory. Lower train.device_tokens, to 2000 for instance: "
            "the batch stays the same, and is worked through in smaller parts."
        ) from None


class Trainer:
    def __init__(self, plan: Plan, folder: RunFolder, ranks: Ranks) -> None:
        self.plan, self.folder, self.ranks = plan, folder, ranks
        self.config = plan.config.train
        self.corpus = Corpus(plan.corpus)
        self.epoch_pairs = sum(epoch_shares(self.corpus))
        self.progress = plan.save.progress if plan.save else TrainState()

        if plan.parent:
            parent = load_model(plan.parent)
            network, mark = network_of(parent), parent.bookmark
            if mark and mark.corpus_sha256 == self.corpus.manifest.content_sha256:
                log.info("The parent was trained on these pairs: reading on from where it stopped.")
                self.progress.position = mark.position
        else:
            network = Seq2Seq(plan.config.model, len(self.corpus.tokenizer))
            torch.manual_seed(self.config.seed)
            initialize(network)
        self.learner = Learner(network, self.config, ranks)
        if plan.save:
            self.learner.load_state(plan.save.tensors())
        src, tgt = self.corpus.manifest.src, self.corpus.manifest.tgt
        lexicon = load_lexicon(folder.state, len(self.corpus.tokenizer))
        self.model = Model(
            network.config, weights_of(network), self.corpus.tokenizer, lexicon, src, tgt
        )
        self.validator = Validator(network, self.model, self.corpus.valid, ranks)
        self.monitor = Monitor(folder, self.config.tensorboard and ranks.first, self.progress.step)

        self.recent: list[tuple[torch.Tensor, int]] = []  # each step since the last report
        self.reported_at = self.saved_at = self.progress.seconds

    @property
    def spent(self) -> float:
        return budget_spent(self.config, self.progress, self.epoch_pairs)

    @property
    def out_of_patience(self) -> bool:
        return 0 < self.config.patience <= self.progress.validations_since_best

    @property
    def finished(self) -> bool:
        return self.spent >= 1 or self.out_of_patience

    def run(self) -> int:
        progress = self.progress
        if self.plan.save:
            self.ranks.on_first(self.export)  # in case the last process died just after its save
        if self.finished:
            log.info("%s has already finished. Raise its budget to go on.", self.folder.path)
            return 0
        log.info(
            "%s %s parameters on %s, with %d rank(s).",
            f"Resuming at step {progress.step} with" if progress.step else "Training",
            f"{self.model.count_parameters():,}",
            self.ranks.device.type,
            self.ranks.size,
        )
        if self.plan.parent:  # so that best/ is never worse than the parent
            self.validate()
            self.save()
        if signal_number := self.take_steps():
            log.info("Stopped and saved at step %d. The same command resumes.", progress.step)
            return 128 + signal_number
        if self.out_of_patience:
            log.info("Stopping early: %d validations brought no gain.", self.config.patience)
        assert progress.best_validation
        if progress.best_validation["step"] == 0:
            log.warning("No validation beat the parent's, so best/ holds the parent's weights.")
        log.info(
            "Finished %d steps in %s. The best model, with validation BLEU %.2f, is in %s",
            *(progress.step, _clock(progress.seconds), progress.best_validation["valid_bleu"]),
            self.folder.best,
        )
        return 0

    def take_steps(self) -> int:
        """Train until the run is finished, or a signal comes. Returns its number, or 0."""
        config, progress = self.config, self.progress
        feed = updates(
            self.corpus, self.model.lexicon, config, self.ranks, Position(*progress.position)
        )
        zero = time.monotonic() - progress.seconds
        signals: list[int] = []  # they are only noted, so that the step can end and be saved
        noting = handling((signal.SIGINT, *ending_signals()), signals.append)
        with noting, closing(feed), Progress("Training", 1) as bar:
            while not self.finished:
                before = self.spent
                self.step(next(feed))
                now = time.monotonic() - zero
                stop, progress.seconds = self.ranks.maximum(max(signals, default=0), now)

                validate = self.spent >= 1 or (
                    progress.step % config.valid_every == 0
                    if config.valid_every
                    else int(self.spent * VALIDATIONS) > int(before * VALIDATIONS)
                )
                overdue = progress.seconds - self.saved_at >= 60 * config.save_minutes
                if stop or validate or overdue or progress.step % REPORT_EVERY == 0:
                    self.report(bar)
                if progress.step % RELEASE_EVERY == 0:
                    release_memory()
                if validate:
                    self.validate()
                if stop or validate or overdue:
                    self.save()
                    self.saved_at = progress.seconds
                    (self.reported_at,) = self.ranks.maximum(time.monotonic() - zero)
                if stop and not self.finished:
                    return int(stop)
        return 0

    def step(self, update: Update) -> None:
        progress = self.progress
        self.rate = learning_rate(self.config, progress.step, self.spent)
        dropout = dropout_rate(self.config, update.position.epoch)
        number, progress.step = progress.step, progress.step + 1
        progress.pairs += update.pairs
        progress.tokens += update.tokens
        progress.position = update.position
        if self.spent > SAMPLED_SHARE:
            update = update._replace(sample=None)
        outcome = self.learner.step(update, number, self.rate, dropout)
        self.recent.append((outcome, update.tokens))

    def entry(self, **figures: float) -> dict[str, float]:
        epoch = round(self.progress.pairs / self.epoch_pairs, 4)
        seconds = round(self.progress.seconds, 2)
        return {"step": self.progress.step, "epoch": epoch, "seconds": seconds, **figures}

    def report(self, bar: Progress) -> None:
        outcomes, counts = zip(*self.recent, strict=True)
        self.recent = []
        losses, taken = torch.stack(outcomes).cpu().T
        if not taken.all():
            log.warning("Skipped %d step(s) whose gradient was not finite.", (taken == 0).sum())
            # A run too short for MAX_FAILURES has failed if it ends without one good step.
            limit = min(MAX_FAILURES, self.progress.step) if self.spent >= 1 else MAX_FAILURES
            if self.learner.failures >= limit:
                raise NmtGruError(
                    f"Training has diverged: the last {self.learner.failures:.0f} gradients were "
                    "not finite. What was saved is intact. Lower train.learning_rate and run again."
                )
        if not taken.any():
            return
        loss = sum(self.ranks.gather(float(losses.sum()))) / float(taken @ torch.Tensor(counts))
        speed = sum(counts) / max(self.progress.seconds - self.reported_at, 1e-6)
        self.reported_at = self.progress.seconds
        entry = self.entry(train_loss=loss, learning_rate=self.rate, tokens_per_second=round(speed))
        if self.ranks.first:
            self.monitor.record(entry)
        left = _clock(self.progress.seconds * max(0, 1 / self.spent - 1))
        status = f"step {self.progress.step}, loss {loss:.3f}, {speed:,.0f} tokens/s, {left} left"
        bar.update(self.spent, status)

    def validate(self) -> None:
        progress, result = self.progress, self.validator()
        entry = progress.last_validation = self.entry(
            valid_loss=result.loss, valid_bleu=result.bleu
        )
        best = progress.best_validation
        # Early in a run BLEU is 0 throughout, and the loss decides.
        better = not best or (result.bleu, -result.loss) > (best["valid_bleu"], -best["valid_loss"])
        progress.best_validation = entry if better else best
        progress.validations_since_best = 0 if better else progress.validations_since_best + 1
        if self.ranks.first:
            self.monitor.validated(entry, better, self.corpus.valid, result.translations)

    def save(self) -> None:
        state, checksum = self.learner.state(), self.corpus.manifest.content_sha256
        self.ranks.on_first(lambda: self.folder.save(state, self.progress, checksum))
        self.ranks.on_first(self.export)

    def export(self) -> None:
        bookmark = Bookmark(self.corpus.manifest.content_sha256, Position(*self.progress.position))
        model = replace(self.model, weights=weights_of(self.learner.network), bookmark=bookmark)
        card = model_card(
            model, self.plan.config, self.corpus, self.progress, self.plan.parent_name
        )
        save_model(model, self.folder.last, card)
        if (
            self.progress.best_validation
            and self.progress.best_validation["step"] == self.progress.step
        ):
            save_model(model, self.folder.best, card)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
