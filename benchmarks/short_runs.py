"""Training runs of equal length in processor time, for the ablation and the peers."""

import json
import time
from dataclasses import replace

import torch

import jetviz
from jetviz.cases.schema import LONGITUDINAL
from jetviz.cases.table import TEST_CASE, TRAINING_CASES
from jetviz.files import cache_folder
from jetviz.models.rollout import RolloutModel
from jetviz.training.recipes import RECIPES, VALIDATION_RUN
from jetviz.training.runs import validation_case
from jetviz.training.trainer import Trainer

SECONDS = 120
SHORT_JETCAST = replace(RECIPES["jetcast"], modalities=LONGITUDINAL, batch=8, learning_rate=7e-3)
TABLE_1 = {"cases": TRAINING_CASES, "resize_share": 0.7, "les_share": 0.85}
"""Table 1's six cases alone, with the resizing that the paper's models get."""


def ratios(model, case):
    """The error ratio on the slice at horizons 1 and 5, then on the projection."""
    return jetviz.evaluate([model], case, modalities=LONGITUDINAL)[["ratio@1", "ratio@5"]].to_numpy().ravel().tolist()


def cells(scores):
    return [f"{scores[n]:.3f} / {scores[n + 1]:.3f}" for n in (0, 2)]


def _train(trainer, seconds):
    """Spend `seconds` on training. Compiling is not counted, and the schedule ends with the time."""
    trainer.step()
    begun = time.process_time()
    while (spent := time.process_time() - begun) < seconds:
        done = len(trainer.losses)
        trainer.recipe = replace(
            trainer.recipe, steps=max(done + 1, round(done * seconds / spent) if done > 3 else 100)
        )
        trainer.step()


def short_run(name, recipe, seconds=SECONDS, trainer_type=Trainer, test=False):
    """The steps taken and the scores of one run. They are kept in the cache, so a stopped benchmark goes on."""
    path = cache_folder() / "short-runs" / f"{name}.json"
    if not path.exists():
        torch.set_num_threads(1)
        torch.compiler.reset()
        trainer = trainer_type(recipe, torch.device("cpu"))
        _train(trainer, seconds)
        model = RolloutModel(name, trainer.objective.card, trainer.network.eval().requires_grad_(False))
        with torch.compiler.set_stance("force_eager"):
            result = {"steps": len(trainer.losses), VALIDATION_RUN: ratios(model, validation_case())}
            result |= {TEST_CASE: ratios(model, TEST_CASE)} if test else {}
        result["parameters"] = sum(parameter.numel() for parameter in trainer.network.parameters())
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(result))
        print(name, result, flush=True)
    return json.loads(path.read_text())
