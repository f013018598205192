"""Times work beside its baseline."""

import time

import numpy as np


def side_by_side(*works, rounds):
    """The median seconds of each. They take turns, so that a busy moment costs all alike."""
    seconds = []
    for _ in range(rounds + 1):
        for work in works:
            begun = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - begun)
    # The first round fills the caches.
    return np.median(np.reshape(seconds, (-1, len(works)))[1:], 0)
