"""The `jetviz` command. Each subcommand imports its work only when it runs, so that help is instant."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jetviz
from jetviz.cases.table import TABLE, TEST_CASE
from jetviz.errors import JetvizError
from jetviz.figures.options import FORMATS, WIDTHS_MM
from jetviz.figures.view import FIELDS, PAGE_FIELDS, PAPER_FIGURES, View
from jetviz.models.catalogue import ROLLOUT_MODELS, SHIPPED_MODELS, TRANSFORMS
from jetviz.progress import listening


@contextmanager
def _progress_bar() -> Iterator[None]:
    from tqdm import tqdm

    bar = tqdm(total=1.0, bar_format="{percentage:3.0f}%|{bar}| {elapsed}", delay=1, leave=False, disable=None)
    with bar, listening(lambda share: bar.update(share - bar.n)):
        yield


def _serve(**options: Any) -> None:
    from jetviz.explorer.server import serve

    serve(**options)


def _info(name: str | None = None) -> None:
    from jetviz.info import describe

    print(describe(name))


def _simulate(case: str, output: Path, **options: Any) -> None:
    runs = {name: output / f"{name}.nc" for name in TABLE} if case == "all" else {case: output}
    for name, path in runs.items():
        if case == "all" and path.exists() and not options.get("overwrite"):
            print(f"Kept {path}, which exists")
            continue
        jetviz.simulate(name, path, **options)
        print(f"Wrote {path}")


def _train(**options: Any) -> None:
    jetviz.train(**options)
    print(f"Wrote {options['output']}")


def _predict(**options: Any) -> None:
    jetviz.predict(**options)
    print(f"Wrote {options['output']}")


def _evaluate(output: Path | None = None, overwrite: bool = False, transforms: bool = False, **options: Any) -> None:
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

    if extra := set(options) - {"case", "models", "modality", "horizons"}:
        raise JetvizError(f"--{min(extra)} describes a page of the explorer: name that page with --page.")
    models = View(models=options.get("models", TRANSFORMS if transforms else ROLLOUT_MODELS)).models
    case, modalities = options.get("case", TEST_CASE), [options["modality"]] if "modality" in options else None
    table = jetviz.evaluate(models, case, modalities=modalities, horizons=options.get("horizons", (1, 5)))
    if "MAE" in table:
        meaning = "MAE is over all frames; the ratio is to the training mean's, which scores 1."
    else:
        meaning = "ratio@h is the MAE at horizon h over persistence's, which scores 1. Lower is better."
    return table, f"{meaning}\n{credit_for([case], models)}"


def _figure(output: Path, paper: str | int | None = None, format: str | None = None, **options: Any) -> None:
    if format and paper != "all":
        raise JetvizError("--format goes with --paper all. A single file takes its type from its name.")
    paths = (
        {n: output / f"figure-{n:02}.{format or 'pdf'}" for n in PAPER_FIGURES} if paper == "all" else {paper: output}
    )
    for number, path in paths.items():
        with _progress_bar():
            jetviz.figure(path, paper=None if number is None else int(number), **options)
        print(f"Wrote {path}")


def _add_view_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the view, as in the explorer's URL")
    for name, spec in FIELDS.items():
        pages = ", ".join(page for page, names in PAGE_FIELDS.items() if name in names)
        text = spec.metadata["help"] + (f" Pages: {pages}." if pages else "")
        group.add_argument(f"--{name}", choices=spec.metadata.get("choices"), help=text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("jetviz", description=jetviz.__doc__)
    commands = parser.add_subparsers(required=True, metavar="command")

    def command(run: Callable[..., None], text: str, output: str = "", device: bool = True) -> argparse.ArgumentParser:
        # Options that are not given stay out, so that the Python twin's defaults apply.
        sub = commands.add_parser(run.__name__[1:], help=text, description=text, argument_default=argparse.SUPPRESS)
        sub.set_defaults(run=run)
        if output:
            sub.add_argument("-o", "--output", type=Path, required=run is not _evaluate, help=output)
            sub.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
        if device:
            sub.add_argument("--device", help="cuda, mps or cpu; by default the first of these that exists")
        return sub

    sub = command(_serve, "Open the explorer.")
    sub.add_argument("files", nargs="*", type=Path, help="your own case files and checkpoints, to list beside ours")
    sub.add_argument("--port", type=int, help="default: 5006")
    sub.add_argument("--address", help="where to listen; default: localhost, so that only this machine can connect")
    sub.add_argument("--origin", dest="origins", action="append", help="a host:port that other machines will type")
    sub.add_argument("--show", action="store_true", help="open a browser")

    sub = command(_info, "List the shipped cases and models, or describe one.", device=False)
    sub.add_argument("name", nargs="?", help="a case or a model, by name or path")

    sub = command(_simulate, "Run the reference CFD solver.", "the case file; a folder for 'all'", device=False)
    sub.add_argument("case", help=f"all, or the case to start from: {', '.join(TABLE)}")
    for name, kind, text in (
        ("seed", int, "of the LES inlet turbulence"),
        ("injection-pressure", float, "in Pa; default: 35e5"),
        ("ambient-pressure", float, "in Pa; default: 5e5"),
        ("temperature", float, "in K; default: 300"),
        ("schmidt", float, "the turbulent Schmidt number"),
        ("cells-per-diameter", float, "coarse is 7 and fine is 10"),
        ("frames", int, "default: 201"),
        ("frame-interval", float, "in s; default: 0.8e-6"),
        ("angles", int, "also write views from other directions round the axis; default: 1"),
    ):
        sub.add_argument(f"--{name}", type=kind, help=text)

    sub = command(_train, "Train a model from a recipe.", "the checkpoint, a .safetensors file")
    sub.add_argument("recipe", choices=SHIPPED_MODELS, metavar="recipe", help=", ".join(SHIPPED_MODELS))
    sub.add_argument("--cases", nargs="+", help="names or paths; default: Table 1 without F-LES-IG")
    sub.add_argument("--validation", help="a case to score during training; default: an extra fine LES")
    sub.add_argument("--start-from", help="a model whose weights to start with")
    for name in ("steps", "batch", "learning-rate", "width", "angles", "seed"):
        sub.add_argument(f"--{name}", type=float if name == "learning-rate" else int, help="default: the recipe's")

    sub = command(_predict, "Write a model's output as NetCDF.", "the NetCDF file")
    sub.add_argument("model", help=f"a checkpoint's path, persistence, or one of: {', '.join(SHIPPED_MODELS)}")
    sub.add_argument("case", help="a name or a path")
    sub.add_argument("--modality", help="for a rollout; default: every modality")
    for name in ("start", "horizon", "stride"):
        sub.add_argument(
            f"--{name}", type=int, help=f"{FIELDS[name].metadata['help']} Default: {FIELDS[name].default}."
        )

    sub = command(_evaluate, "Print error ratios; or, with --page, the numbers of that page.", "also write a CSV file")
    sub.add_argument("--horizons", nargs="+", type=int, help="default: 1 5")
    sub.add_argument("--transforms", action="store_true", help="score the six transforms")
    _add_view_options(sub)

    sub = command(
        _figure, "Export a page of the explorer.", f"a file ending in {', '.join(FORMATS)}; a folder for 'all'"
    )
    sub.add_argument("--paper", choices=[*map(str, PAPER_FIGURES), "all"], metavar="N", help="Figure 2 to 14, or all")
    sub.add_argument("--format", choices=FORMATS, help="the file type for --paper all; default: pdf")
    sub.add_argument("--width", choices=WIDTHS_MM, help="89 or 183 mm; default: double")
    sub.add_argument("--dpi", type=int, help="default: 300")
    sub.add_argument("--curves", action=argparse.BooleanOptionalAction, help="put the charts under the images")
    _add_view_options(sub)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    if "device" in options:
        os.environ["JETVIZ_DEVICE"] = options.pop("device")
    try:
        options.pop("run")(**options)
    except (JetvizError, OSError) as error:
        print(f"jetviz: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
