"""`nmt-gru train`."""

import os
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nmt_gru.cli import options
from nmt_gru.cli.console import console
from nmt_gru.errors import NmtGruError

if TYPE_CHECKING:
    from nmt_gru.training.job import Job


def train(
    data: options.Data,
    src: options.Src,
    tgt: options.Tgt,
    out: Annotated[Path, Option(metavar="RUN", help="The run folder.")],
    valid: options.Valid = None,
    preset: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="cho-tiny, cho-small, cho-large, cho-paper, attention-tiny, attention-small or "
            "attention-large. [default: cho-small]",
        ),
    ] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="A TOML file of settings, like a run's config.toml."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="SECTION.KEY=VALUE", help="Change a setting. May be repeated."),
    ] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="A budget in minutes.")] = None,
    epochs: Annotated[float | None, Option(metavar="N", help="A budget in epochs.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="A budget in updates.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The random seed. [default: 1]")] = None,
    nproc: Annotated[
        int,
        Option(min=1, max=256, metavar="N", help="Ranks to start: one a GPU, or CPU processes."),
    ] = 1,
    init_from: Annotated[
        str | None, Option(metavar="MODEL", help="Start from this model's weights and vocabulary.")
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Train a model. The same command again resumes the run; the budget is the run's total."""
    from nmt_gru import config as settings
    from nmt_gru.cores import count_cores
    from nmt_gru.corpus.prepare import Text
    from nmt_gru.training.job import Job
    from nmt_gru.training.launch import launch

    if preset and config:
        raise NmtGruError('Give either --preset or --config. The file may say preset = "NAME".')
    preset, from_file = settings.read_config(config) if config else (preset, {})
    flags = {"minutes": minutes, "epochs": epochs, "steps": steps, "seed": seed}
    from_flags = {f"train.{key}": value for key, value in flags.items() if value is not None}
    if 0 in (minutes, epochs, steps):
        raise NmtGruError("A budget must be above zero.")
    changes = settings.merge(from_file, settings.parse_assignments(assignments or ()), from_flags)
    settings.load_preset(preset or settings.DEFAULT_PRESET).changed(changes)  # check before work
    text = Text(data, src, tgt, valid or (), encoding=encoding)
    job = Job(text, out, preset, changes, init_from, device)

    if nproc == 1:
        return _run_rank(job, threads)
    if "WORLD_SIZE" in os.environ:
        raise NmtGruError("Leave out --nproc under torchrun, which starts the ranks itself.")
    sys.exit(launch(nproc, _run_rank, job, threads or max(1, count_cores() // nproc)))


def _run_rank(job: "Job", threads: int | None) -> None:
    with console():
        from nmt_gru.training.launch import die_with_launcher

        die_with_launcher()

        from nmt_gru.model.hardware import set_up_process
        from nmt_gru.training import loop

        set_up_process(threads)
        try:
            status = loop.train(job)
        except (NmtGruError, OSError, ModuleNotFoundError):
            raise
        except Exception:  # the launcher would hide the traceback
            traceback.print_exc()
            status = 1
    if status:
        sys.exit(status)
