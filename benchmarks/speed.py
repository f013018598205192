"""Each kind of work beside its baseline, in one run: python -m benchmarks.speed"""

import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numba
import numpy as np
import torch
from torch.nn import functional as F

import jetviz
from jetviz.analysis import view_of
from jetviz.cases.geometry import flow_variables, frames_of
from jetviz.cases.table import TEST_CASE
from jetviz.models.device import has_fast_bfloat16
from jetviz.models.state import to_fields, to_state
from jetviz.models.stepping import Context, advance, step_context
from jetviz.solver.flow import Flow
from jetviz.solver.setup import Setup
from jetviz.training import trainer
from jetviz.training.recipes import RECIPES

from .openfoam import central_updates_per_second
from .report import publish
from .timing import side_by_side

MODEL, HORIZON = "single-step", 5


def as_in_the_paper(network):
    """Unpatch in the paper's two steps."""
    head = network.unpatch
    head.forward = lambda tokens: head.conv(F.pixel_shuffle(head.expand(tokens).permute(0, 3, 1, 2), head.patch))
    return network


@torch.inference_mode()
def plain_rollout(model, view, start, horizon):
    variables, device = flow_variables(view), model.device
    state = to_state(torch.from_numpy(frames_of(view, variables, [start, start])))[None].to(device)
    context = Context(*(part.to(device) for part in step_context(model.card, view.attrs, 1)))
    states = advance(model.network, model.card, variables, state, context, [None] * horizon)
    return [to_fields(state)[0].cpu().numpy() for state in states]


def plain_evaluation(model, case):
    """The error ratios at horizons 1 and 5, one start frame at a time."""
    ratios = []
    for view in (view_of(case, modality) for modality in case.children):
        sums, last = np.zeros((2, 2, len(flow_variables(view)))), view.sizes["time"] - 1
        for start in range(20, last, 8):
            states = plain_rollout(model, view, start, HORIZON if start + HORIZON <= last else 1)
            for n, step in enumerate(sorted({1, len(states)})):
                first, truth = frames_of(view, flow_variables(view), [start, start + step])
                sums[:, n] += abs(np.stack([states[step - 1], first]) - truth).mean((2, 3))
        ratios.append((sums[0] / sums[1]).mean(1))
    return np.array(ratios)


def row(work, ours, theirs, unit, target):
    gain = ours / theirs if unit.endswith("/s") else theirs / ours
    rounded = partial(np.format_float_positional, precision=3, fractional=False, trim="-")
    return work, f"{rounded(ours)} {unit}", f"{rounded(theirs)} {unit}", f"{gain:.1f}", target


def inference_rows(device, targets):
    case, model, plain = jetviz.open_case(TEST_CASE), jetviz.load_model(MODEL, device), jetviz.load_model(MODEL, device)
    as_in_the_paper(plain.network)
    view = view_of(case, "slice")
    for horizon, label in ((20, "One step, in a call for 20"), (1, "One step, in a call of its own")):
        works = partial(model.rollout, case, "slice", 100, horizon), partial(plain_rollout, plain, view, 100, horizon)
        yield row(
            f"{label}, {device}", *side_by_side(*works, rounds=10 + 60 // horizon) * 1e3 / horizon, "ms", targets[0]
        )
    works = partial(jetviz.evaluate, model, case), partial(plain_evaluation, plain, case)
    yield row(f"Evaluating a whole case, {device}", *side_by_side(*works, rounds=2), "s", targets[1])
    moved = abs(works[0]()[["ratio@1", "ratio@5"]].to_numpy() / works[1]() - 1).max()
    yield f"The most that an error ratio moves, {device}", f"{moved:.2%}", "", "", "at most 1%"


def training_row(device, target):
    recipe = replace(RECIPES[MODEL], modalities=("slice", "projection"))
    ours = trainer.Trainer(recipe, torch.device(device))
    with patch.object(trainer.Trainer, "compile"):
        plain = trainer.Trainer(recipe, torch.device(device))
    as_in_the_paper(plain.network)

    def plain_step():
        with patch.object(trainer, "has_fast_bfloat16", return_value=False):
            plain.step()

    return row(
        f"Training, {device}", *recipe.batch / side_by_side(ours.step, plain_step, rounds=10), "samples/s", target
    )


def solver_rows():
    with patch.object(numba.config, "NUMBA_NUM_THREADS", 1):
        setup = Setup.from_table(TEST_CASE)
        flow = setup.start()
    flow.advance(8 * setup.frame_interval)
    with patch.object(Flow, "_stage", autospec=True, side_effect=Flow._stage) as stages:
        begun = time.perf_counter()
        flow.advance(12 * setup.frame_interval)
        seconds = time.perf_counter() - begun
    rates = stages.call_count * np.prod(flow.grid.shape) / seconds, central_updates_per_second(flow.grid.shape)
    yield row("Solver cell updates on one core, beside `rhoCentralFoam`", *np.array(rates) / 1e6, "million/s", 20)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    model, case = jetviz.load_model("jetcast", "cpu"), jetviz.open_case(TEST_CASE)
    (step,) = side_by_side(partial(model.rollout, case, "slice", 100, 10), rounds=5) / 10
    torch.set_num_threads(threads)
    yield row(
        "One `jetcast` step, beside one frame of the fine grid, on one core",
        step * 1e3,
        seconds / 4 * 1e3,
        "ms",
        "none",
    )


def start_up_rows():
    commands = (["-m", "jetviz", "--help"], ["-m", "jetviz", "info"], ["-c", "import torch"])
    works = (partial(subprocess.run, [sys.executable, *one], check=True, capture_output=True) for one in commands)
    *ours, theirs = side_by_side(*works, rounds=3)
    return [
        row(f"`jetviz {one[-1]}`, beside importing torch", seconds, theirs, "s", 2)
        for one, seconds in zip(commands, ours, strict=False)
    ]


def main():
    rows = [*inference_rows("cpu", (2.5, 4)), training_row("cpu", 2.5), *solver_rows(), *start_up_rows()]
    if torch.cuda.is_available():
        rows += [*inference_rows("cuda", (5, "none")), training_row("cuda", 3)]
    table = "work" if has_fast_bfloat16(torch.device("cpu")) else "work in float32"
    publish("benchmarks.md", table, ("Work", "jetviz", "Baseline", "Times faster", "Target"), rows)


if __name__ == "__main__":
    main()
