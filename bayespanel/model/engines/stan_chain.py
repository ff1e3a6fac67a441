"""One run of a compiled Stan program.

We start it ourselves: cmdstanpy would change the environment, a logger and the working directory,
which every thread of the user's process shares.
"""

import json
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import stanio

from ...base.errors import SamplerError
from ...runtime.cores import stop_if_abandoned
from ...runtime.seeds import spawn_seeds
from .cmdstan import environment_for, find_cmdstan


class WarmUp(NamedTuple):
    seed: int
    iterations: int
    adapt_delta: float


class Continuation(NamedTuple):
    """What a chain needs to carry on from its last draw."""

    seed: int
    last_draw: dict[str, np.ndarray]
    tuning: dict[str, Any]  # as Stan writes it, with `stepsize` and `inv_metric`


def _arguments(start: WarmUp | Continuation, folder: Path, draws: int, depth: int) -> list[str]:
    nuts = f"algorithm=hmc engine=nuts max_depth={depth}"
    if isinstance(start, WarmUp):
        adapt = f"num_warmup={start.iterations} adapt delta={start.adapt_delta} save_metric=1"
        init, sampling = "0.5", f"{adapt} {nuts}"
    else:
        stanio.write_stan_json(str(folder / "init.json"), start.last_draw)
        metric = {"inv_metric": start.tuning["inv_metric"]}
        stanio.write_stan_json(str(folder / "metric.json"), metric)
        tuned = f"metric_file=metric.json stepsize={start.tuning['stepsize']}"
        init, sampling = "init.json", f"num_warmup=0 adapt engaged=0 {nuts} {tuned}"
    paths = f"data file=data.json init={init} output file=draws.csv refresh=0"
    return f"random seed={start.seed} {paths} method=sample num_samples={draws} {sampling}".split()


def _run_to_end(command: list[str], folder: Path) -> None:
    """Stan is stopped as soon as the caller is interrupted, or has gone."""
    console, environment = folder / "console.txt", environment_for(find_cmdstan())
    with (
        console.open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as stan,
    ):
        try:
            while stan.returncode is None:
                stop_if_abandoned()
                with suppress(subprocess.TimeoutExpired):
                    stan.wait(0.05)
        finally:
            stan.kill()
    if stan.returncode:
        said = console.read_text(encoding="utf-8", errors="replace")
        raise SamplerError(f"Stan stopped with code {stan.returncode}:\n{said[-1500:]}")


def run_chain(
    executable: Path, data: dict[str, Any], start: WarmUp | Continuation, draws: int, depth: int
) -> tuple[dict[str, np.ndarray], Continuation]:
    """Each of the program's variables and Stan's statistics, as (draw, ...), and how to go on."""
    with tempfile.TemporaryDirectory(prefix="bayespanel-") as name:
        folder = Path(name)
        stanio.write_stan_json(str(folder / "data.json"), data)
        _run_to_end([str(executable), *_arguments(start, folder, draws, depth)], folder)
        header, table = stanio.read_csv(str(folder / "draws.csv"))
        if isinstance(start, WarmUp):
            tuning = json.loads((folder / "draws_metric.json").read_text(encoding="utf-8"))
        else:
            tuning = start.tuning
    variables = stanio.stan_variables(stanio.parse_header(header), table.reshape(draws, -1))
    last_draw = {name: values[-1] for name, values in variables.items() if name[-2:] != "__"}
    return variables, Continuation(spawn_seeds(start.seed, 1)[0], last_draw, tuning)
