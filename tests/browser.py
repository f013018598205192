"""A real server and a real browser, for the tests and the benchmarks."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

APP = Path(__file__).resolve().parent.parent / "app.py"
PICTURE_IS_CURRENT = """() => window.jetviz && (!jetviz.scene.images
    || (jetviz.shown && jetviz.shown === jetviz.frames.get(jetviz.key(jetviz.position))))"""


def chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def serving(*arguments, module="panel", **options):
    """Run `panel serve` or `jetviz serve` on a free local port; yield its address and its process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", module, "serve", *map(str, arguments), f"--port={port}", "--address=127.0.0.1"]
    with subprocess.Popen(command, **options) as process:
        try:
            while process.poll() is None:
                with socket.socket() as client:
                    if not client.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield f"http://localhost:{port}", process
        finally:
            process.kill()


@contextmanager
def browsing():
    """Yield the system's Chromium or, where there is none, Playwright's own."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=["--disable-gpu", "--disable-quic"])


def settle(page, timeout=120_000):
    """Wait until the pictures and the charts both show the current view."""
    page.wait_for_function(PICTURE_IS_CURRENT, timeout=timeout)
    page.wait_for_selector("#progress", state="hidden", timeout=timeout)
