"""The commands. They print, and their imports wait until they are run."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..base.errors import SamplerError
from ..study.inputs.recut_settings import RecutSettings
from ..study.inputs.settings import ValidationSettings
from .arguments import (
    descriptions,
    panel_and_cohort,
    study_arguments,
    table_source,
    with_label_names,
)
from .options import (
    READING,
    STUDY,
    AssayNames,
    Jobs,
    NewTable,
    Overwrite,
    PanelFile,
    Quiet,
    SettingsFile,
    StudyTable,
    Units,
    app,
    command,
    options_of,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bayespanel {version('bayespanel')}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def _run(out: Path, overwrite: bool, jobs: int, quiet: bool, **arguments: Any) -> None:
    from ..study.protocol import run_study

    result = run_study(out=out, overwrite=overwrite, n_jobs=jobs, progress=not quiet, **arguments)
    print(f"\n{result.summary}\n\nThe report is {out / 'report.html'}")


@command()
def demo(
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("demo-results"),
    engine: Annotated[str, Option(help="embedded or stan.")] = "embedded",
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
    quiet: Quiet = False,
) -> None:
    """Run a whole study on the Wisconsin breast cancer data."""
    from ..data.datasets import write_breast_cancer
    from ..study.storage.folder import require_unused

    require_unused(out, overwrite)
    table = write_breast_cancer(out / "wisconsin.csv")
    _run(
        out,
        overwrite,
        jobs,
        quiet,
        table=table,
        outcome="diagnosis",
        case="malignant",
        engine=engine,
    )


@command(study=STUDY, reading=READING)
def run(
    table: StudyTable,
    out: Annotated[
        Path, Option(help="The folder for the results. An interrupted run resumes.")
    ] = Path("results"),
    settings: SettingsFile = None,
    overwrite: Overwrite = False,
    jobs: Jobs = -1,
    scheduler: Annotated[
        str | None, Option(help="Run the fits on this Dask scheduler.", metavar="ADDRESS")
    ] = None,
    quiet: Quiet = False,
    units: Units = None,
    assay_names: AssayNames = None,
    *,
    study: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Run a whole study: audit, posterior, evidence, selection and a locked test."""
    from ..runtime.cluster import on_scheduler

    arguments = study_arguments(table, settings, reading, study | descriptions(units, assay_names))
    with on_scheduler(scheduler):
        _run(out, overwrite, jobs, quiet, **arguments)


@command(study=STUDY, reading=READING)
def check(
    table: StudyTable,
    settings: SettingsFile = None,
    units: Units = None,
    assay_names: AssayNames = None,
    *,
    study: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Print each column's role and the audit, without sampling."""
    from ..study.protocol import check_study

    print(
        check_study(
            **study_arguments(table, settings, reading, study | descriptions(units, assay_names))
        )
    )


@command(naming={"id": STUDY["id"]}, reading=READING)
def predict(
    panel: PanelFile,
    table: NewTable,
    out: Annotated[
        Path | None, Option(help="A .csv or .xlsx file for the calls; by default they are printed.")
    ] = None,
    overwrite: Overwrite = False,
    accept_scale: Annotated[
        bool, Option("--accept-scale", help="Score a batch that seems to be in other units.")
    ] = False,
    *,
    naming: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Score new subjects with a locked test."""
    from ..locked.scoring import score_file

    source = table_source(table, reading, naming.get("id"))
    calls, notes = score_file(panel, source, out, overwrite, accept_scale)
    if out is None:
        print(calls, end="")
    print(*notes, sep="\n", file=sys.stderr)


@command(options=options_of(ValidationSettings), reading=READING)
def validate(
    panel: PanelFile,
    table: NewTable,
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("validation"),
    overwrite: Overwrite = False,
    *,
    options: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Apply a locked test to a new cohort whose outcomes are known."""
    test, subjects = panel_and_cohort(panel, table, options, reading)
    result = test.validate(subjects, **with_label_names(options))
    result.save(out, overwrite)
    print(f"{result}\n\nThe report is {out / 'report.html'}")


@command(options=options_of(RecutSettings), reading=READING)
def recut(
    panel: PanelFile,
    table: NewTable,
    out: Annotated[Path, Option(help="The folder for the new test.")] = Path("recut"),
    units: Units = None,
    assay_names: AssayNames = None,
    overwrite: Overwrite = False,
    *,
    options: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Keep a locked test's formula, and set a proved cut-off on a new lot's or lab's samples."""
    from ..study.storage.recut import save_recut

    test, subjects = panel_and_cohort(panel, table, options, reading)
    new = test.recut(subjects, **options, **descriptions(units, assay_names))
    print(*save_recut(new, subjects, out, overwrite, panel), sep="\n")
    print(f"\nThe new test is {out / 'panel.json'}, and its lab pack is in {out / 'lab'}")


@app.command("lab-pack")
def lab_pack(
    panel: PanelFile,
    out: Annotated[Path, Option(help="The folder for the pack.")] = Path("lab"),
    units: Units = None,
    assay_names: AssayNames = None,
    rows: Annotated[
        int | None, Option(help="Samples that the workbook takes; by default up to 200.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a workbook that scores samples with no Python, and a one-page procedure."""
    from ..study.locked_panel import LockedPanel

    described = descriptions(units, assay_names)
    paths = LockedPanel.load(panel).lab_pack(out, rows=rows, overwrite=overwrite, **described)
    print("Wrote", " and ".join(map(str, paths)))


# The settings that change a pilot's price. Those of the promise are `plan`'s own.
_PILOT = "outcome case control id groups covariates markers exclude real_values size marker_shape"
_PILOT += " time horizon competing matched_sets site weights"


@command(study={name: STUDY[name] for name in _PILOT.split()}, reading=READING)
def plan(
    table: Annotated[
        Path | None, Argument(help="A pilot table, or its study.toml.", show_default=False)
    ] = None,
    n_markers: Annotated[
        int | None, Option("--markers", help="How many markers will be measured.")
    ] = None,
    c_statistic: Annotated[
        float | None, Option(help="The C that unlimited data would reach.")
    ] = None,
    nonzero_share: Annotated[float, Option(help="The share of markers with any effect.")] = 1.0,
    information: Annotated[float, Option(help="The share of the information to learn.")] = 0.8,
    controls_per_case: Annotated[float, Option(help="Controls for each case.")] = 1.0,
    sensitivity: Annotated[float | None, Option(help="A sensitivity to promise.")] = None,
    specificity: Annotated[float | None, Option(help="A specificity to promise.")] = None,
    confidence: Annotated[
        float | None, Option(help="How sure the promise is.", show_default="0.95")
    ] = None,
    jobs: Jobs = -1,
    quiet: Quiet = False,
    *,
    study: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Say how many subjects a study needs or, from a pilot table, what each promise would cost."""
    from ..study.sample_size import describe_needs, describe_prices

    if table is None:
        if study or reading:
            raise ValueError("The options for columns and reading need a pilot table.")
        panel = {"nonzero_share": nonzero_share, "controls_per_case": controls_per_case}
        promise = sensitivity, specificity, 0.95 if confidence is None else confidence
        print(describe_needs(n_markers, c_statistic, information, *promise, **panel))
        return
    if n_markers is not None or c_statistic is not None:
        raise ValueError("Give a pilot table, or --markers and --c-statistic, but not both.")
    from ..study.protocol import price_pilot

    stated = {"sensitivity": sensitivity, "specificity": specificity, "confidence": confidence}
    study |= {name: value for name, value in stated.items() if value is not None}
    arguments = study_arguments(table, None, reading, study)
    print(describe_prices(price_pilot(n_jobs=jobs, progress=not quiet, **arguments)))


@app.command("install-stan")
def install_stan(
    place: Annotated[
        Path | None, Option("--dir", help="Where to install it. The path may have no space.")
    ] = None,
) -> None:
    """Install CmdStan for the Stan engine, unless it is there already."""
    from ..model.engines.cmdstan import install_cmdstan

    print(f"CmdStan is at {install_cmdstan(place)}")


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(windows_expand_args=False)  # wildcards are for columns, not for files
    except (ValueError, OSError, SamplerError, FloatingPointError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("Error: Memory ran out. Use fewer jobs, markers or draws.", file=sys.stderr)
        sys.exit(1)
