"""The one training loop."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from jetviz.cases.store import view_of
from jetviz.errors import JetvizError, require_choice
from jetviz.files import atomic, output_path
from jetviz.models.catalogue import TRANSFORMS
from jetviz.models.checkpoint import write_checkpoint
from jetviz.models.device import pick_device
from jetviz.models.loading import Model, load_model
from jetviz.models.unet import SwinUNet
from jetviz.training.recipes import RECIPES, Recipe
from jetviz.training.runs import training_runs, validation_case
from jetviz.training.strategies import RolloutObjective
from jetviz.training.transforms import TransformObjective

Objective = RolloutObjective | TransformObjective

VALIDATIONS = 6
SECONDS_BETWEEN_RESTARTS = 60.0
STEPS_WORTH_COMPILING = 500


def _optimisers(network: SwinUNet, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon for the hidden weight matrices, and AdamW for everything else."""
    groups: dict[bool, list[nn.Parameter]] = {True: [], False: []}
    for name, parameter in network.named_parameters():
        groups[parameter.ndim == 2 and not any(part in name for part in ("embed", "position"))].append(parameter)
    rate = recipe.learning_rate
    return [
        torch.optim.Muon(groups[True], rate, recipe.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups[False], rate, betas=(0.9, 0.99), weight_decay=0, fused=True),
    ]


def _schedule(step: int, steps: int) -> float:
    """The share of the full learning rate: a short rise, a hold, and a straight fall to zero."""
    return min((step + 1) / min(100, steps / 10), 1.0, (steps - step) / (0.7 * steps))


def _has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _starting_network(recipe: Recipe, objective: Objective) -> SwinUNet:
    """A new network; or the one to start from, whose normalisation the objective then takes over."""
    if recipe.start_from is None:
        with torch.random.fork_rng([]):
            torch.manual_seed(recipe.seed)
            return SwinUNet(objective.card.architecture)
    parent, card = load_model(recipe.start_from, "cpu"), objective.card
    if (parent.card.task, parent.card.architecture) != (card.task, card.architecture):
        raise JetvizError(f"{parent.name} has another task or width than this recipe, so it cannot start from it.")
    cases = list(dict.fromkeys(parent.card.training_cases + card.training_cases))
    objective.card = replace(card, scales=parent.card.scales, changes=parent.card.changes, training_cases=cases)
    return parent.network.train().requires_grad_(True)


class _Trainer:
    """A run's whole state. Each step's batch depends only on the seed and the step, so a resumed run matches."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.validation = validation_case(recipe.validation)
        kind = TransformObjective if recipe.objective in TRANSFORMS else RolloutObjective
        self.objective: Objective = kind(recipe, training_runs(recipe))
        self.network = _starting_network(recipe, self.objective).to(device)
        self._check_validation_case()
        self.optimisers = _optimisers(self.network, recipe)
        if recipe.steps >= STEPS_WORTH_COMPILING and device.type != "mps":
            # A machine with no working compiler trains without one.
            torch._dynamo.config.suppress_errors = True
            # Models of one width share their trunk's graph, so the compiler's cache serves them all.
            self.network.trunk.compile(dynamic=False)
        self._parts: list[Any] = [self.network, *self.optimisers]
        self.losses: list[float] = []
        self.history: list[dict[str, Any]] = []

    def _check_validation_case(self) -> None:
        """Find out now, and not after the first long stretch of training, that it cannot be scored."""
        card = self.objective.card
        try:
            for modality, scales in card.scales.items():
                card.check(view_of(self.validation, modality), tuple(scales))
        except JetvizError as error:
            raise JetvizError(f"Give a --validation case like the training cases. {error}") from error

    def step(self) -> None:
        recipe, step = self.recipe, len(self.losses)
        batch = [part.to(self.device) for part in self.objective.batch(np.random.default_rng([recipe.seed, step]))]
        with torch.autocast(self.device.type, torch.bfloat16, _has_fast_bfloat16(self.device), cache_enabled=False):
            loss = self.objective.loss(self.network, batch)
        if not loss.isfinite():
            raise JetvizError(
                f"Training diverged at step {step}. Lower the learning rate, and check for missing values."
            )
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step, recipe.steps)
            optimiser.step()
            optimiser.zero_grad()
        self.losses.append(loss.item())

    def validate(self) -> dict[str, Any]:
        since = self.history[-1]["step"] if self.history else 0
        with torch.compiler.set_stance("force_eager"):
            scores = self.objective.validate(self.network, self.validation)
        self.history.append({"step": len(self.losses), "loss": float(np.mean(self.losses[since:])), **scores})
        return self.history[-1]

    def save(self, path: Path) -> None:
        states = [part.state_dict() for part in self._parts]
        with atomic(path) as draft:
            torch.save((states, self.losses, self.history), draft)

    def restore(self, path: Path) -> None:
        states, self.losses, self.history = torch.load(path, self.device, weights_only=True)
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def train(
    recipe: str | Recipe, output: str | Path, *, device: str | None = None, overwrite: bool = False, **changes: Any
) -> Model:
    """Train a model, write its checkpoint to `output`, and return it.

    `recipe` is a shipped model's name, and `changes` replace fields of its `Recipe`. The checkpoint
    holds the last step's weights. A killed run goes on when it is started again.
    """
    if isinstance(recipe, str):
        require_choice("recipe", recipe, RECIPES)
        recipe = RECIPES[recipe]
    recipe, output = replace(recipe, **changes), output_path(output, overwrite)
    trainer = _Trainer(recipe, pick_device(device))
    restart = output.with_suffix(f".{hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]}.partial")
    if restart.exists():
        trainer.restore(restart)

    validations = np.clip(recipe.steps // 100, 1, VALIDATIONS)
    validation_steps = {recipe.steps * (n + 1) // validations for n in range(validations)}
    first, saved = len(trainer.losses), time.monotonic()
    progress = tqdm(range(first + 1, recipe.steps + 1), output.stem, initial=first, total=recipe.steps, unit="step")
    for step in progress:
        trainer.step()
        progress.set_postfix(loss=np.mean(trainer.losses[-100:]), refresh=False)
        if step in validation_steps:
            progress.write("  ".join(f"{name} {round(value, 3)}" for name, value in trainer.validate().items()))
        if time.monotonic() - saved > SECONDS_BETWEEN_RESTARTS:
            trainer.save(restart)
            saved = time.monotonic()

    card = replace(trainer.objective.card, history=trainer.history)
    write_checkpoint(output, card, trainer.network.state_dict() | trainer.objective.extras)
    restart.unlink(missing_ok=True)
    return load_model(output, device)
