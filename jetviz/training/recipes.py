"""How each shipped model is trained."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from jetviz.cases.table import TRAINING_CASES
from jetviz.errors import JetvizError, require_choice
from jetviz.models.catalogue import ROLLOUT_MODELS, TRANSFORMS

VALIDATION_RUN = "validation"
"""A fine ideal-gas LES with its own seed. It is simulated into the cache when it is first needed."""


@dataclass(frozen=True)
class Recipe:
    objective: str
    """A rollout strategy (single-step, multi-step or pushforward), or the name of a transform."""
    steps: int
    batch: int
    learning_rate: float
    width: int = 80
    unroll: int = 1
    start_from: str | None = None
    """A model whose weights and normalisation this one starts with."""
    cases: tuple[str, ...] = TRAINING_CASES
    validation: str = VALIDATION_RUN
    angles: int = 16
    """Table 1's LES is also seen from this many directions round its axis."""
    stored_view_share: float = 0.1
    """The share of its samples kept for the stored direction, whose patterns line up with the solver's grid."""
    grid_swap: float = 0.3
    """How often a sample's token names the other grid. In Table 1 every fine training case is RANS,
    so a network that trusted the token would take a fine LES for a smooth flow."""
    resize_share: float = 0.7
    """How often a sample is resized and moved a little."""
    les_share: float = 0.85
    """The share of samples drawn from LES cases. The smooth RANS cases teach little."""
    weight_decay: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        # Paths become text, so that the recipe can be stored in the checkpoint.
        cases = [self.cases] if isinstance(self.cases, str | Path) else self.cases
        vars(self).update(cases=tuple(map(str, cases)), validation=str(self.validation))
        vars(self).update(start_from=self.start_from and str(self.start_from))
        require_choice("objective", self.objective, (*ROLLOUT_MODELS, *TRANSFORMS))
        for name in ("steps", "batch", "learning_rate", "width", "unroll", "angles"):
            if not 0 < getattr(self, name) < math.inf:
                raise JetvizError(f"The recipe's {name} must be positive, not {getattr(self, name)}.")
        if self.width % 20:
            raise JetvizError(f"The width must be a multiple of 20, the width of an attention head, not {self.width}.")
        if self.seed < 0:
            raise JetvizError(f"The seed must be 0 or more, not {self.seed}.")
        if not self.cases:
            raise JetvizError("The recipe needs at least one training case.")


RECIPES = {
    "single-step": Recipe("single-step", steps=6000, batch=16, learning_rate=2.5e-3),
    "multi-step": Recipe("multi-step", steps=600, batch=16, learning_rate=4e-4, unroll=5, start_from="single-step"),
    "pushforward": Recipe("pushforward", steps=600, batch=16, learning_rate=1e-4, unroll=5, start_from="single-step"),
    **{name: Recipe(name, steps=2000, batch=16, learning_rate=4e-3, width=40) for name in TRANSFORMS},
}
# A resized jet would move the planes, which stand at fixed distances. One plane says little about
# the other, so longer training only memorises the pairs.
RECIPES["plane-to-plane"] = replace(RECIPES["plane-to-plane"], steps=150, resize_share=0.0)
RECIPES["projection-to-planes"] = replace(
    RECIPES["projection-to-planes"], steps=3000, resize_share=0.0, grid_swap=0.0, stored_view_share=0.5, les_share=0.6
)
