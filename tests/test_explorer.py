"""The explorer's state and worker, without a browser."""

import gc
import json
import threading
import weakref
from queue import Queue

import numpy as np
import panel as pn
import pytest
from bokeh.document import Document
from hypothesis import given
from hypothesis import strategies as st

from jetviz.cases.store import case_path
from jetviz.errors import JetvizError
from jetviz.explorer.canvas import Framer
from jetviz.explorer.charts import Charts
from jetviz.explorer.library import Library
from jetviz.explorer.state import State
from jetviz.explorer.theme import THEMES
from jetviz.explorer.worker import BACKGROUND, PICTURE, Lane
from jetviz.figures import pages
from jetviz.figures.view import FIELDS, PAGE_FIELDS, View
from jetviz.progress import listening, track


def chosen(**changes):
    state = State(Library())
    state.choose(changes)
    return state


def test_a_bad_field_is_named_and_the_others_are_kept():
    state = chosen(case="C\u2013LES\u2013RG", modality="side", start="40", horizon="x", colour="red")
    assert state.view == View(case="C-LES-RG", start=40)
    assert all(text in state.message for text in ("modality 'side'", "horizon must be", "field 'colour'"))


def test_a_horizon_past_the_end_is_shortened_and_named():
    state = chosen(start=190, stride=2, horizon=20)
    assert (state.view.start, state.view.horizon) == (190, 5)
    assert "past the last frame (200)" in state.message


@pytest.mark.parametrize("name", ["case", "other", "model", "models", "task"])
def test_a_visitor_cannot_name_a_path(name):
    state = chosen(**{name: str(case_path("C-LES-RG"))})
    assert state.view == View()
    assert "Unknown" in state.message


VALUES = [
    "",
    "0",
    "1",
    "2",
    "7",
    "199",
    "200",
    "-3",
    "1e99",
    "nan",
    "0.5",
    "0.5,0.5",
    "1,1,0",
    "k",
    "w",
    "planes",
    "plane_2mm",
]
CHANGES = st.dictionaries(
    st.sampled_from([name for name in FIELDS if name != "page"]), st.sampled_from(VALUES), max_size=8
)


@given(st.lists(st.tuples(st.sampled_from(["rollout", "compare", "cases", "transform"]), CHANGES), max_size=3))
def test_any_choices_leave_a_view_that_draws_and_survives_its_url(history):
    state = chosen(model="persistence", models="persistence")
    for page, changes in history:
        state.choose({"page": page, **changes})
    assert pages.panels(state.view).images
    reopened = chosen(**state.view.as_text())
    assert (reopened.view.as_text(), reopened.message) == (state.view.as_text(), "")


def test_every_page_is_described():
    assert list(pages.PAGES) == list(PAGE_FIELDS)


def test_a_large_field_is_averaged_to_its_panel_until_zoomed(drifting_file):
    case = drifting_file(pixels=1024, frames=2)
    view = {"page": "cases", "case": case, "other": case, "start": 0}
    whole, close = (Framer([1100, 550]).frame(View(**view, zoom=zoom)) for zoom in ((), (0, 0, 0.05)))
    picture = json.loads(whole["drawing"])["pictures"][0]
    assert picture["averaged"]
    assert picture["shape"][1] < 2 * picture["box"][2]
    assert whole["values"][: np.prod(picture["shape"])].mean() == pytest.approx(2, abs=0.01)
    assert not json.loads(close["drawing"])["pictures"][0]["averaged"]


def test_a_closed_pages_charts_can_be_freed():
    charts, document = Charts(THEMES["light"], print), Document()
    charts.show(pages.charts(View(model="persistence", horizon=1)), 4)
    root = charts.__panel__().get_root(document)
    assert root.select_one({"name": "chart-3"})
    charts.__panel__()._cleanup(root)
    pn.state._views.pop(root.ref["id"])
    watched = weakref.ref(charts)
    del charts, document, root
    gc.collect()
    assert watched() is None


def test_nested_progress_rises_evenly():
    shares = []
    with listening(shares.append):
        for _ in track("ab"):
            list(track("cd"))
    assert shares == [0, 0, 0.25, 0.5, 0.5, 0.75]


@pytest.fixture
def answers():
    return Queue()


def lane(answers):
    return Lane(lambda callback: callback(), answers.put)


def test_long_jobs_give_way_to_pictures_and_to_each_other(answers):
    started, endless = threading.Event(), lane(answers)
    endless.submit(lambda: [started.set() for _ in track(range(10**9))], answers.put, BACKGROUND)
    assert started.wait(10)
    lane(answers).submit(lambda: len(list(track(range(50)))), answers.put, BACKGROUND)
    lane(answers).submit(lambda: "picture", answers.put, PICTURE)
    assert {answers.get(timeout=10), answers.get(timeout=10)} == {"picture", 50}
    endless.cancel()


def test_a_newer_request_replaces_an_older_one(answers):
    busy, ran, mine = threading.Event(), [], lane(answers)
    lane(answers).submit(busy.wait, lambda _: None, PICTURE)
    for n in range(100):
        mine.submit(lambda n=n: ran.append(n) or n, answers.put, BACKGROUND)
    busy.set()
    assert (answers.get(timeout=10), ran) == (99, [99])


@pytest.mark.parametrize(
    ("error", "message"), [(JetvizError("No such frame."), "No such frame."), (KeyError(), "KeyError")]
)
def test_a_failure_becomes_a_message_and_the_worker_lives_on(answers, error, message):
    def fail():
        raise error

    lane(answers).submit(fail, answers.put, PICTURE)
    assert message in answers.get(timeout=10)
    lane(answers).submit(lambda: "alive", answers.put, PICTURE)
    assert answers.get(timeout=10) == "alive"
