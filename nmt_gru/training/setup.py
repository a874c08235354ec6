"""From a job to a run that is ready for its first step, whether new or resumed. Rank 0 only."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from nmt_gru.config import BUDGETS, DEFAULT_PRESET, KEYS, Config, load_preset, read_config
from nmt_gru.corpus.prepare import Preparation
from nmt_gru.corpus.store import MANIFEST, Corpus, is_prepared
from nmt_gru.errors import NmtGruError
from nmt_gru.evaluation.metrics import bleu_for
from nmt_gru.files import write_file
from nmt_gru.model.folder import find_model, load_model
from nmt_gru.text.lexicon import save_lexicon
from nmt_gru.text.tokenizer import Tokenizer
from nmt_gru.training.automatic import settle
from nmt_gru.training.job import Job
from nmt_gru.training.run_folder import RunFolder, Save

log = logging.getLogger(__name__)

# The rest decide what the saved tensors and the position in the data mean.
FIXED_ON_RESUME = ("data.", "model.", "train.seed", "train.batch_tokens", "train.optimizer")


@dataclass(frozen=True)
class Plan:
    config: Config
    corpus: Path
    save: Save | None
    parent: Path | None


def plan_run(job: Job) -> Plan:
    run = RunFolder(job.out)
    run.claim()
    bleu_for(job.text.tgt, [[""]])  # a missing word splitter should not show up hours from now
    if save := run.latest_save():
        config = _resumed_config(job, run)
        plan = Plan(config, _same_corpus(job, run, config, save).folder, save, None)
    else:
        plan = _new_plan(job, run)
    if not any(plan.config[key] for key in BUDGETS):
        raise NmtGruError("The budget is zero. Give --minutes, --epochs or --steps.")
    write_file(run.config, plan.config.to_toml())
    run.forget_after(save.tally.step if save else 0)
    return plan


def _new_plan(job: Job, run: RunFolder) -> Plan:
    config = load_preset(job.preset or DEFAULT_PRESET).changed(job.changes)
    parent = tokenizer = older = None
    if job.init_from:
        parent = find_model(job.init_from)
        model = load_model(parent)
        config, tokenizer = replace(config, model=model.network.config), model.tokenizer
        older = model.lexicon
        for key, value in job.changes.items():
            if key.startswith("model.") and value != config[key]:
                raise NmtGruError(
                    f"--init-from fixes {key} at {config[key]}; it cannot be {value}."
                )
    corpus = _given_corpus(job) or _own_corpus(job, run, config, tokenizer)
    if tokenizer and tokenizer.checksum != corpus.tokenizer.checksum:
        raise NmtGruError(
            f"{corpus.folder} has another vocabulary than {job.init_from}. "
            f"Prepare it with --tokenizer {job.init_from}."
        )
    save_lexicon(corpus.lexicon.added_to(older) if older else corpus.lexicon, run.state)
    return Plan(settle(config), corpus.folder, None, parent)


def _given_corpus(job: Job) -> Corpus | None:
    """The corpus, if DATA is one prepared folder."""
    folder = Path(job.text.data[0]).expanduser()
    if len(job.text.data) > 1 or not is_prepared(folder):
        return None
    corpus = Corpus(folder)
    corpus.check_languages(job.text.src, job.text.tgt)
    corpus.check_fresh()
    if job.text.valid:
        raise NmtGruError(f"{folder} has its validation pairs already. Give --valid to prepare.")
    if job.changes.get("data.vocab_size") not in (None, corpus.manifest.recipe["data.vocab_size"]):
        raise NmtGruError(f"{folder} fixes the vocabulary. Give --vocab-size to prepare.")
    return corpus


def _own_corpus(job: Job, run: RunFolder, config: Config, tokenizer: Tokenizer | None) -> Corpus:
    """Prepare the corpus inside the run folder, unless an earlier start has done just that."""
    preparation = Preparation(job.text, config.data, run.corpus, config.train.seed)
    if (run.corpus / MANIFEST).exists() and not tokenizer:
        corpus = Corpus(run.corpus)
        if corpus.manifest.recipe == preparation.recipe:
            return corpus
    run.corpus.mkdir(exist_ok=True)
    return preparation.run(tokenizer)


def _resumed_config(job: Job, run: RunFolder) -> Config:
    """The run's own settings, not today's preset, with the changes that a resume allows."""
    preset, settings = read_config(run.config)
    saved = Config(preset or DEFAULT_PRESET).changed(settings)
    if job.preset not in (None, saved.preset):
        raise _refusal(run, f"--preset {saved.preset}, not {job.preset}")
    changes = dict(job.changes)
    if changes.get("train.learning_rate", 0) is None:  # "auto" was settled when the run began
        del changes["train.learning_rate"]
    config = saved.changed(changes)
    for key in KEYS:
        if config[key] != saved[key]:
            if key.startswith(FIXED_ON_RESUME):
                raise _refusal(run, f"{key} = {saved[key] or 'auto'}, not {config[key]}")
            log.info("%s changes from %s to %s.", key, saved[key], config[key])
    return config


def _same_corpus(job: Job, run: RunFolder, config: Config, save: Save) -> Corpus:
    corpus = _given_corpus(job)
    if not corpus:
        preparation = Preparation(job.text, config.data, run.corpus, config.train.seed)
        if (run.corpus / MANIFEST).exists():
            corpus = Corpus(run.corpus)
            for option in ("--src", "--tgt", "--data", "--valid", "--encoding"):
                if corpus.manifest.recipe[option] != preparation.recipe[option]:
                    raise _refusal(run, f"another {option}" + _edited(option))
        else:  # it was deleted to save space
            run.corpus.mkdir(exist_ok=True)
            corpus = preparation.run(load_model(run.last).tokenizer)
    if corpus.manifest.content_sha256 != save.corpus_sha256:
        raise _refusal(run, "another --data" + _edited("--data"))
    return corpus


def _edited(option: str) -> str:
    return ", or its files have changed since" if option in ("--data", "--valid") else ""


def _refusal(run: RunFolder, difference: str) -> NmtGruError:
    return NmtGruError(
        f"{run.path} was started with {difference}. Resume it as it was, or choose another --out "
        f"(--init-from {run.path} carries its weights over)."
    )
