"""From a job to a run that is ready for its first step, whether new or resumed. Rank 0 only."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from nmt_gru.config import BUDGETS, DEFAULT_PRESET, KEYS, Config, load_preset, read_config
from nmt_gru.corpus import store
from nmt_gru.corpus.prepare import Preparation
from nmt_gru.corpus.store import Corpus, is_prepared
from nmt_gru.errors import NmtGruError
from nmt_gru.evaluation.metrics import bleu_for
from nmt_gru.files import damaged, file_sha256, user_path, write_file
from nmt_gru.folder import WEIGHTS, Model, find_model, load_model
from nmt_gru.text.languages import base_language
from nmt_gru.text.lexicon import save_lexicon
from nmt_gru.text.tokenizer import Tokenizer
from nmt_gru.training.automatic import settle
from nmt_gru.training.job import Job
from nmt_gru.training.run_folder import Origin, RunFolder, Save

log = logging.getLogger(__name__)

# The rest decide what the saved tensors and the position in the data mean.
FIXED_ON_RESUME = ("data.", "model.", "train.seed", "train.batch_tokens", "train.optimizer")
MAY_BE_MISSING = {"model.clause_tokens", "train.anchor"}  # from the config.toml of an older run


@dataclass(frozen=True)
class Plan:
    config: Config
    corpus: Path
    save: Save | None
    parent: Path | None  # whose weights the first step starts from
    parent_name: str | None


def plan_run(job: Job) -> Plan:
    run = RunFolder(job.out)
    origin = run.claim()
    bleu_for(job.text.tgt)  # a missing word splitter should not show up hours from now
    if save := run.latest_save():
        _check_same_parent(job, run, origin)
        config = _resumed_config(job, run)
        corpus = _same_corpus(job, run, config, save, origin.corpus_version)
        plan = Plan(config, corpus.folder, save, None, origin.parent)
    else:
        plan = _new_plan(job, run)
    if not any(plan.config[key] for key in BUDGETS):
        raise NmtGruError("The budget is zero. Give `minutes`, `epochs` or `steps`.")
    write_file(run.config, plan.config.to_toml())
    run.forget_after(save.progress.step if save else 0)
    return plan


def _new_plan(job: Job, run: RunFolder) -> Plan:
    config = load_preset(job.preset or DEFAULT_PRESET).changed(job.changes)
    parent = tokenizer = older = trained_on = None
    if job.init_from:
        parent = find_model(job.init_from)
        model = load_model(parent)
        config, tokenizer = replace(config, model=model.config), model.tokenizer
        trained_on = model.bookmark and model.bookmark.corpus_sha256
        if _same_direction(model, job):
            older = model.lexicon
        else:
            log.info(
                "The parent goes from %s to %s. It lends only its weights.", model.src, model.tgt
            )
        for key, value in job.changes.items():
            if key.startswith("model.") and value != config[key]:
                raise NmtGruError(
                    f"`init_from` fixes {key} at {config[key]}; it cannot be {value}."
                )
    if config.model.architecture == "attention" and config.model.context_size % config.model.heads:
        raise NmtGruError("model.heads must divide model.context_size.")
    corpus = _given_corpus(job) or _own_corpus(job, run, config, tokenizer)
    if tokenizer and tokenizer.checksum != corpus.tokenizer.checksum:
        raise NmtGruError(
            f"{corpus.folder} has another vocabulary than {job.init_from}. "
            f"Prepare it with `tokenizer` {job.init_from}."
        )
    if older:
        model.check_sides(corpus.valid, "the validation pairs" if job.text.valid else "the data")
    save_lexicon(corpus.lexicon.added_to(older) if older else corpus.lexicon, run.state)
    name, checksum = _identify(parent) if parent else (None, None)
    run.write_origin(Origin(store.FORMAT_VERSION, name, checksum))
    # On its own pairs, a model only goes on to its next stage, and has nothing to forget. In
    # another direction, it must forget.
    tuning = older is not None and trained_on != corpus.manifest.content_sha256
    return Plan(settle(config, tuning), corpus.folder, None, parent, name)


def _same_direction(model: Model, job: Job) -> bool:
    sides = (model.src, job.text.src), (model.tgt, job.text.tgt)
    return all(base_language(ours) == base_language(asked) for ours, asked in sides)


def _identify(model: Path) -> tuple[str, str]:
    """A model folder's name, free of this machine's other folders, and its weights' checksum."""
    model = model.resolve()
    name = f"{model.parent.name}/{model.name}" if model.name in ("best", "last") else model.name
    if model.parent.name == "snapshots":  # in the Hub's cache: models--OWNER--NAME/snapshots/COMMIT
        name = model.parents[1].name.removeprefix("models--").replace("--", "/")
    return name, file_sha256(model / WEIGHTS)


def _check_same_parent(job: Job, run: RunFolder, origin: Origin) -> None:
    """A resume never reads the parent, so another one would silently be ignored."""
    if not job.init_from or origin.parent == "?":
        return
    if origin.parent is None:
        raise _refusal(run, "no `init_from`", same_model=False)
    try:
        name, checksum = _identify(find_model(job.init_from))
    except NmtGruError:  # it has been deleted since, which does no harm
        return
    if name != origin.parent and checksum != origin.parent_sha256:
        raise _refusal(run, f"`init_from` {origin.parent}, not {job.init_from}", same_model=False)


def _given_corpus(job: Job) -> Corpus | None:
    """The corpus, if DATA is one prepared folder."""
    folder = user_path(job.text.data[0])
    if len(job.text.data) > 1 or not is_prepared(folder):
        return None
    corpus = Corpus(folder)
    corpus.check_languages(job.text.src, job.text.tgt)
    corpus.check_fresh()
    if job.text.valid:
        raise NmtGruError(f"{folder} has its validation pairs already. Give `valid` to prepare.")
    if job.changes.get("data.vocab_size") not in (None, corpus.manifest.recipe["data.vocab_size"]):
        raise NmtGruError(f"{folder} fixes the vocabulary. Give `vocab_size` to prepare.")
    return _intact(corpus)


def _own_corpus(job: Job, run: RunFolder, config: Config, tokenizer: Tokenizer | None) -> Corpus:
    """Prepare the corpus inside the run folder, unless an earlier start has done just that."""
    preparation = Preparation(job.text, config.data, run.corpus, config.train.seed)
    stored = None if tokenizer else store.stored_manifest(run.corpus)
    if stored and stored.recipe == preparation.recipe and stored.offsets_sha256:
        return _intact(Corpus(run.corpus))
    run.corpus.mkdir(exist_ok=True)
    return preparation.run(tokenizer)


def _resumed_config(job: Job, run: RunFolder) -> Config:
    """The run's own settings, not today's preset, with the changes that a resume allows."""
    preset, settings = read_config(run.config)
    if missing := KEYS.keys() - settings.keys() - MAY_BE_MISSING:
        raise damaged(run.config, f"it has no {min(missing)}")
    saved = Config(preset or DEFAULT_PRESET).changed(settings)
    if job.preset not in (None, saved.preset):
        raise _refusal(run, f"`preset` {saved.preset}, not {job.preset}", same_model=False)
    changes = dict(job.changes)
    for key in ("train.learning_rate", "train.anchor"):  # "auto" was settled when the run began
        if changes.get(key, 0) is None:
            del changes[key]
    config = saved.changed(changes)
    for key in KEYS:
        if config[key] != saved[key]:
            if key.startswith(FIXED_ON_RESUME):
                difference = f"{key} = {saved[key] or 'auto'}, not {config[key]}"
                raise _refusal(run, difference, same_model=not key.startswith("model."))
            log.info("%s changes from %s to %s.", key, saved[key], config[key])
    return config


def _same_corpus(job: Job, run: RunFolder, config: Config, save: Save, version: int) -> Corpus:
    corpus = _given_corpus(job)
    if not corpus:
        preparation = Preparation(job.text, config.data, run.corpus, config.train.seed, version)
        stored = store.stored_manifest(run.corpus)
        if stored and stored.content_sha256 == save.corpus_sha256:
            corpus = _intact(Corpus(run.corpus))
            for option in ("--src", "--tgt", "--data", "--valid", "--encoding"):
                if corpus.manifest.recipe[option] != preparation.recipe[option]:
                    raise _refusal(run, f"another `{option[2:]}`" + _edited(option))
        else:  # it was deleted to save space, and perhaps made again from the wrong data
            run.corpus.mkdir(exist_ok=True)
            corpus = preparation.run(load_model(run.last).tokenizer)
    if corpus.manifest.content_sha256 != save.corpus_sha256:
        raise _refusal(run, "another `data`" + _edited("--data"))
    return corpus


def _intact(corpus: Corpus) -> Corpus:
    corpus.check_intact()
    return corpus


def _edited(option: str) -> str:
    return ", or its files have changed since" if option in ("--data", "--valid") else ""


def _refusal(run: RunFolder, difference: str, same_model: bool = True) -> NmtGruError:
    """The run's weights are offered only to someone who has not asked for another model."""
    hint = f" (`init_from` {run.path} carries its weights over)" if same_model else ""
    return NmtGruError(
        f"{run.path} was started with {difference}. "
        f"Resume it as it was, or choose another `out`{hint}."
    )
