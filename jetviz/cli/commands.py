"""What each command does. Each imports its work only when it runs, so that help is instant."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jetviz
from jetviz.cases.table import TABLE, TEST_CASE
from jetviz.errors import JetvizError
from jetviz.figures.view import PAPER_FIGURES, View, read_field
from jetviz.importers.options import ImportOptions, Question
from jetviz.models.catalogue import ROLLOUT_MODELS, TRANSFORMS
from jetviz.progress import listening


@contextmanager
def _progress_bar() -> Iterator[None]:
    from tqdm import tqdm

    bar = tqdm(total=1.0, bar_format="{percentage:3.0f}%|{bar}| {elapsed}", delay=1, leave=False, disable=None)
    with bar, listening(lambda share: bar.update(share - bar.n)):
        yield


def serve(**options: Any) -> None:
    from jetviz.explorer import server

    server.serve(**options)


def info(name: str | None = None) -> None:
    from jetviz.info import describe

    print(describe(name))


def simulate(case: str, output: Path, **options: Any) -> None:
    runs = {name: output / f"{name}.nc" for name in TABLE} if case == "all" else {case: output}
    for name, path in runs.items():
        if case == "all" and path.exists() and not options.get("overwrite"):
            print(f"Kept {path}, which exists")
            continue
        jetviz.simulate(name, path, **options)
        print(f"Wrote {path}")


def _answer(prompt: str, options: dict[str, Any], option: str | None = None) -> bool:
    """Take one line into `options`, and say whether there was one. It may also name any option, as --name value."""
    answer = input(prompt).strip()
    if answer.startswith("--"):
        name, _, value = answer[2:].replace("=" if "=" in answer.split()[0] else " ", " ", 1).partition(" ")
        option, answer = name.replace("-", "_"), value.strip() or "yes"
    if answer:
        # Pairs add to those already given.
        earlier = options.get(option or "") if option in ("fields", "units") else None
        trial = {option or answer: f"{earlier},{answer}" if earlier else answer}
        try:
            ImportOptions.read(trial)
            options.update(trial)
        except JetvizError as error:
            print(error)
    return bool(answer)


def import_(
    paths: list[Path],
    output: Path | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    yes: bool = False,
    **options: Any,
) -> None:
    from jetviz.importers.importing import destination, plan_import, write_plan

    asks = sys.stdin.isatty() and not yes
    if not dry_run:
        destination(paths, output, overwrite, options.get("name"))
    while True:
        try:
            plan = plan_import(paths, **options)
        except Question as question:
            if not (
                asks and _answer(f"{question.text}\n--{question.option.replace('_', '-')} ", options, question.option)
            ):
                raise
            continue
        print(plan.summary())
        if dry_run or not (asks and _answer("Press Enter to write, or correct a guess, as in --axis -z: ", options)):
            break
    if not dry_run:
        path = destination(paths, output, overwrite, options.get("name"))
        with _progress_bar():
            write_plan(plan, paths, path)
        print(f"Wrote {path}. To see it: jetviz serve {output or ''}".rstrip())


def train(**options: Any) -> None:
    model = jetviz.train(**options)
    if os.environ.get("RANK", "0") == "0":
        card = model.card
        scored = (
            "the held-out last frames"
            if card.held_out_from and not card.recipe["validation"]
            else "the validation case"
        )
        print(f"Error over {'persistence' if card.strides else 'the training mean'}'s, which scores 1, on {scored}:")
        for name, score in list(card.history[-1].items())[2:]:
            print(f"  {name.replace('@', ' at horizon ')}: {score:.3f}")
        print(f"Wrote {options.get('output') or model.name + ' to the workspace'}")


def predict(**options: Any) -> None:
    jetviz.predict(**options)
    print(f"Wrote {options['output']}")


def evaluate(output: Path | None = None, overwrite: bool = False, transforms: bool = False, **options: Any) -> None:
    from jetviz.figures import pages
    from jetviz.figures.export import csv_bytes
    from jetviz.files import output_path, write_bytes

    path = output_path(output, overwrite) if output else None
    with _progress_bar():
        if "page" in options:
            view = View().changed(options)
            table, note = pages.sheet(view).table(), pages.credit(view)
        else:
            table, note = _scores(transforms, options)
    print(table.to_string(index=False, na_rep="none", float_format="{:.3g}".format), note, sep="\n\n")
    if path:
        write_bytes(path, csv_bytes(table))


def _scores(transforms: bool, options: dict[str, Any]) -> tuple[Any, str]:
    from jetviz.figures.pages import credit_for

    if extra := set(options) - {"case", "models", "modality", "horizons", "members", "seed"}:
        raise JetvizError(f"--{min(extra)} describes a page of the explorer: name that page with --page.")
    ensemble = {name: read_field(name, options[name]) for name in ("members", "seed") if name in options}
    usual = TRANSFORMS if transforms else ROLLOUT_MODELS[:1] if "members" in options else ROLLOUT_MODELS
    models = read_field("models", options.get("models", usual))
    case, modalities = options.get("case", TEST_CASE), [options["modality"]] if "modality" in options else None
    table = jetviz.evaluate(models, case, modalities=modalities, horizons=options.get("horizons", (1, 5)), **ensemble)
    if "MAE" in table:
        meaning = "MAE is over all frames; the ratio is to the training mean's, which scores 1."
    elif "members" in options:
        meaning = (
            "The fair CRPS is over persistence's MAE in crps_skill, and over the single forecast's in crps_ratio.\n"
            "An honest spread_ratio is 1, as is a sharp member's energy over the truth's in every octave."
        )
    else:
        meaning = "ratio@h is the MAE at horizon h over persistence's, which scores 1. Lower is better."
    return table, f"{meaning}\n{credit_for([case], models)}"


def figure(output: Path, paper: str | int | None = None, format: str | None = None, **options: Any) -> None:
    if format and paper != "all":
        raise JetvizError("--format goes with --paper all. A single file takes its type from its name.")
    paths = (
        {n: output / f"figure-{n:02}.{format or 'pdf'}" for n in PAPER_FIGURES} if paper == "all" else {paper: output}
    )
    for number, path in paths.items():
        with _progress_bar():
            jetviz.figure(path, paper=None if number is None else int(number), **options)
        print(f"Wrote {path}")
