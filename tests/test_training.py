import shutil

import numpy as np
import pytest
import torch

import jetviz
from jetviz.cases.store import case_path
from jetviz.models.rollout import Context
from jetviz.training import loop
from jetviz.training.runs import Run
from jetviz.training.samples import Resize, load_movies
from jetviz.training.strategies import multi_step, pushforward
from jetviz.training.transforms import euclidean_loss


class Doubler(torch.nn.Module):
    """Predicts the residual `rate * state`, so a step multiplies the state by 1 + rate."""

    def __init__(self):
        super().__init__()
        self.rate = torch.nn.Parameter(torch.tensor(1.0))

    def forward(self, images, source, stride):
        return self.rate * images


@pytest.mark.parametrize(
    ("strategy", "loss", "gradient"),
    [
        (multi_step, np.mean([4.0**n for n in range(1, 6)]), np.mean([n * 4.0**n for n in range(1, 6)])),
        # Through all five steps the gradient would be five times this.
        (pushforward, 4.0**5, 4.0**5),
    ],
)
def test_strategies_have_the_papers_loss_and_gradient(strategy, loss, gradient):
    network, frames = Doubler(), torch.zeros(1, 6, 1, 2, 2)
    frames[:, 0] = 1
    value = strategy(network, frames, Context(*[torch.ones(1)] * 4))
    value.backward()
    assert (value.item(), network.rate.grad.item()) == pytest.approx((loss, gradient))


def test_the_euclidean_loss_is_unsquared():
    assert euclidean_loss(torch.tensor([[3.0, 0.0], [4.0, 0.0]]).view(1, 2, 1, 2), torch.zeros(1)) == pytest.approx(
        2.5, abs=1e-3
    )


@pytest.mark.parametrize("modality", ["slice", "plane_10mm"])
def test_mirrors_leave_a_round_jet_as_it_is(modality):
    (movie,) = load_movies([Run(jetviz.open_case("C-RANS-RG"), 1.0)], modality)
    torch.testing.assert_close(movie.mirrored([80], True, True), movie.fields[[80]], atol=0.5, rtol=0)


def test_a_mirror_in_y_negates_only_v(held_out):
    (movie,) = load_movies([Run(held_out, 1.0)], "slice")
    assert torch.equal(
        movie.mirrored([80], False, True), movie.fields[[80]] * torch.tensor([1, 1, -1, 1]).view(4, 1, 1)
    )


@pytest.fixture
def small(drifting_file):
    return {"cases": (drifting_file("one"),), "validation": drifting_file("other", phase=1.0), "width": 20, "batch": 2}


def test_training_learns_a_drift_and_others_start_from_it(tmp_path, small):
    model = jetviz.train("single-step", tmp_path / "a.safetensors", **small, steps=120, learning_rate=5e-3)
    scores = jetviz.evaluate([model], small["validation"], modalities=["slice"], horizons=[1])
    assert scores["ratio@1"].item() < 0.7
    assert scores["ratio@1"].item() == pytest.approx(model.card.history[-1]["slice@1"], abs=0.02)
    tuned = jetviz.train(
        "pushforward", tmp_path / "b.safetensors", **small, steps=2, start_from=str(tmp_path / "a.safetensors")
    )
    assert tuned.card.history[-1]["slice@1"] < 0.8


@pytest.mark.parametrize("recipe", ["single-step", "projection-to-planes"])
def test_a_killed_run_resumes_to_the_same_weights(recipe, tmp_path, small, monkeypatch):
    whole = jetviz.train(recipe, tmp_path / "whole.safetensors", **small, steps=5)
    step, taken = loop._Trainer.step, []

    def dies_once(trainer):
        taken.append(len(trainer.losses))
        if len(taken) == 4:
            raise KeyboardInterrupt
        step(trainer)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_RESTARTS", 0)
    monkeypatch.setattr(loop._Trainer, "step", dies_once)
    with pytest.raises(KeyboardInterrupt):
        jetviz.train(recipe, tmp_path / "resumed.safetensors", **small, steps=5)
    resumed = jetviz.train(recipe, tmp_path / "resumed.safetensors", **small, steps=5)
    assert taken == [0, 1, 2, 3, 3, 4]
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())
    assert not list(tmp_path.glob("*.partial"))


def test_a_validation_case_that_cannot_be_scored_is_refused_at_once(tmp_path, small):
    with pytest.raises(jetviz.JetvizError, match="--validation"):
        jetviz.train("single-step", tmp_path / "m.safetensors", **small | {"validation": "C-RANS-RG"}, steps=400)


@pytest.mark.parametrize(("modality", "power"), [("slice", 2), ("projection", 3), ("plane_10mm", 2)])
def test_a_resized_jet_holds_the_mass_of_a_similar_one(modality, power, held_out):
    (movie,), resize = load_movies([Run(held_out, 1.0)], modality), Resize(0.8, (0.0, 1.5))
    resized = resize(movie.fields[[70]], modality) * resize.gain(modality)
    assert resized[0, 0].sum() / movie.fields[70, 0].sum() == pytest.approx(0.8**power, rel=0.01)


@pytest.mark.parametrize("use", ["cases", "validation"])
def test_the_test_case_is_refused_under_any_name(use, tmp_path, small):
    copy = str(shutil.copy(case_path("F-LES-IG"), tmp_path / "innocent.nc"))
    with pytest.raises(jetviz.JetvizError, match="test case"):
        jetviz.train("single-step", tmp_path / "m.safetensors", **small | {use: (copy,) if use == "cases" else copy})
