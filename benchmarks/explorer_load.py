"""The server's memory through 200 visits and 2,000 frame changes: `python -m benchmarks.explorer_load`."""

import random
import time

import psutil

from benchmarks.report import publish
from jetviz.cases.schema import MODALITIES
from jetviz.cases.table import TABLE
from tests.browser import APP, PICTURE_IS_CURRENT, browsing, serving, settle

VISITS, CHANGES, ROUNDS = 200, 10, 5
PROMPT_CLEANUP = ("--check-unused-sessions=1000", "--unused-session-lifetime=3000")


def main() -> None:
    choose, rows = random.Random(0), []
    with browsing() as browser, serving(APP, *PROMPT_CLEANUP) as (address, server):
        context = browser.new_context(viewport={"width": 1440, "height": 900})
        for visit in range(1, VISITS + 1):
            page = context.new_page()
            case, modality, start = choose.choice(list(TABLE)), choose.choice(MODALITIES), choose.randrange(180)
            page.goto(f"{address}/app?case={case}&modality={modality}&start={start}&horizon=2", timeout=120_000)
            settle(page)
            for _ in range(CHANGES):
                page.keyboard.press("ArrowRight")
                page.wait_for_function(PICTURE_IS_CURRENT)
            page.close()
            if visit % (VISITS // ROUNDS) == 0:
                time.sleep(6)
                rows.append((visit, visit * CHANGES, round(psutil.Process(server.pid).memory_info().rss / 1e6)))
                print(rows[-1])
    publish("benchmarks.md", "memory", ("Pages opened and closed", "Frame changes", "Server memory (MB)"), rows)


if __name__ == "__main__":
    main()
