"""The commands' options."""

import argparse
from collections.abc import Callable
from pathlib import Path

import jetviz
from jetviz.cases.table import TABLE
from jetviz.cli import commands
from jetviz.figures.options import FORMATS, WIDTHS_MM
from jetviz.figures.view import FIELDS, PAGE_FIELDS, PAPER_FIGURES
from jetviz.importers.options import OPTIONS
from jetviz.models.catalogue import RADIOGRAPH, SHIPPED_MODELS
from jetviz.training.recipes import RECIPES


def _add_view_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the view, as in the explorer's URL")
    for name, spec in FIELDS.items():
        pages = ", ".join(page for page, names in PAGE_FIELDS.items() if name in names)
        text = spec.metadata["help"] + (f" Pages: {pages}." if pages else "")
        group.add_argument(f"--{name}", choices=spec.metadata.get("choices"), help=text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("jetviz", description=jetviz.__doc__)
    subparsers = parser.add_subparsers(required=True, metavar="command")

    optional = commands.evaluate, commands.import_, commands.train

    def command(run: Callable[..., None], text: str, output: str = "", device: bool = True) -> argparse.ArgumentParser:
        # Options that are not given stay out, so that the Python twin's defaults apply.
        sub = subparsers.add_parser(
            run.__name__.rstrip("_"), help=text, description=text, argument_default=argparse.SUPPRESS
        )
        sub.set_defaults(run=run)
        if output:
            sub.add_argument("-o", "--output", type=Path, required=run not in optional, help=output)
            sub.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
        if device:
            sub.add_argument("--device", help="cuda, mps or cpu; by default the first of these that exists")
        return sub

    sub = command(commands.serve, "Open the explorer.")
    sub.add_argument(
        "files", nargs="*", type=Path, help="cases, checkpoints and predictions from outside the workspace"
    )
    sub.add_argument("--port", type=int, help="default: 5006")
    sub.add_argument("--address", help="where to listen; default: localhost, so that only this machine can connect")
    sub.add_argument("--origin", dest="origins", action="append", help="a host:port that other machines will type")
    sub.add_argument(
        "--share", choices=("view", "upload"), help="let other machines see the workspace, or also add to it"
    )
    sub.add_argument("--show", action="store_true", help="open a browser")

    sub = command(commands.info, "List the cases and models, or describe one.", device=False)
    sub.add_argument("name", nargs="?", help="a case or a model, by name or path")

    sub = command(commands.simulate, "Run the reference CFD solver.", "the case file; a folder for 'all'", device=False)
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

    sub = command(
        commands.import_, "Turn your own data into a case.", "the case; default: in the workspace", device=False
    )
    sub.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, a folder, or the files of a series")
    sub.add_argument("--dry-run", action="store_true", help="only show what is understood")
    sub.add_argument("-y", "--yes", action="store_true", help="never ask, even in a terminal")
    for name, spec in OPTIONS.items():
        sub.add_argument(
            f"--{name.replace('_', '-')}", action="store_true" if spec["kind"] is bool else "store", help=spec["help"]
        )

    sub = command(commands.train, "Train a model from a recipe.", "the checkpoint; default: in the workspace")
    sub.add_argument(
        "recipe",
        choices=RECIPES,
        metavar="recipe",
        help=f"fine-tune or new, for your own cases; or: {', '.join(list(RECIPES)[:-2])}",
    )
    sub.add_argument("--variables", nargs="+", help="the fields to predict; default: all but Y and k")
    sub.add_argument("--modalities", nargs="+", help="default: all that the cases share")
    sub.add_argument("--cases", nargs="+", help="names or paths; default: Table 1 without F-LES-IG")
    sub.add_argument("--validation", help="a case to hold out and score; default: the last fifth of the frames")
    sub.add_argument("--start-from", help="a model whose weights to start with")
    for name in ("steps", "batch", "learning-rate", "width", "unroll", "angles", "seed"):
        sub.add_argument(f"--{name}", type=float if name == "learning-rate" else int, help="default: the recipe's")

    sub = command(commands.predict, "Write a model's output as NetCDF.", "the NetCDF file")
    sub.add_argument(
        "model", help=f"a checkpoint's path, persistence, {RADIOGRAPH}, or one of: {', '.join(SHIPPED_MODELS)}"
    )
    sub.add_argument("case", help="a name or a path")
    sub.add_argument("--modality", help="for a rollout; default: every one that the model knows")
    sub.add_argument("--members", type=int, help="predict an ensemble of this many")
    sub.add_argument("--seed", type=int, help=FIELDS["seed"].metadata["help"])
    for name in ("start", "horizon", "stride"):
        sub.add_argument(
            f"--{name}", type=int, help=f"{FIELDS[name].metadata['help']} Default: {FIELDS[name].default}."
        )

    sub = command(
        commands.evaluate, "Print error ratios; or, with --page, the numbers of that page.", "also write a CSV file"
    )
    sub.add_argument("--horizons", nargs="+", type=int, help="default: 1 5")
    sub.add_argument("--transforms", action="store_true", help="score the six transforms")
    _add_view_options(sub)

    sub = command(
        commands.figure, "Export a page of the explorer.", f"a file ending in {', '.join(FORMATS)}; a folder for 'all'"
    )
    sub.add_argument("--paper", choices=[*map(str, PAPER_FIGURES), "all"], metavar="N", help="Figure 2 to 14, or all")
    sub.add_argument("--format", choices=FORMATS, help="the file type for --paper all; default: pdf")
    sub.add_argument("--width", choices=WIDTHS_MM, help="89 or 183 mm; default: double")
    sub.add_argument("--dpi", type=int, help="default: 300")
    sub.add_argument("--curves", action=argparse.BooleanOptionalAction, help="put the charts under the images")
    _add_view_options(sub)
    return parser
