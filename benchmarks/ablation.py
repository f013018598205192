"""What each of jetcast's changes buys, at equal training time: python -m benchmarks.ablation"""

from dataclasses import replace

from jetviz.training.recipes import VALIDATION_RUN

from .report import publish
from .short_runs import SHORT_JETCAST, TABLE_1, cells, short_run

_PAPER = {"loss": "mse", "frames": 1, "refine": 0, "warp": False, "grid_swap": 0.3}
STAGES = {
    "The paper's network and loss, on Table 1": {**TABLE_1, **_PAPER},
    "+ MAE loss on rho itself, held at zero or more": {"loss": "mae"},
    "+ the previous frame": {"frames": 2},
    "+ the head on single pixels": {"refine": SHORT_JETCAST.refine},
    "+ the warp: jetcast on Table 1 alone": {"warp": True},
    "+ six more fine LES runs: jetcast": {name: getattr(SHORT_JETCAST, name) for name in TABLE_1},
}


def stage_results():
    """Each stage adds to the one before. The last two are jetcast's short runs, and are scored on the test case too."""
    recipe, results = SHORT_JETCAST, {}
    for n, (label, changes) in enumerate(STAGES.items()):
        recipe = replace(recipe, **changes)
        results[label] = short_run(f"ablation-{n}", recipe, test=n >= len(STAGES) - 2)
    return results


def main():
    rows = [(label, one["steps"], *cells(one[VALIDATION_RUN])) for label, one in stage_results().items()]
    publish("jetcast.md", "ablation", ("Recipe", "Steps", "Slice", "Projection"), rows)


if __name__ == "__main__":
    main()
