"""The seven cases of the paper's Table 1."""

import re
from typing import NamedTuple

DEFAULT_SCHMIDT = 0.78


class Row(NamedTuple):
    grid: str
    turbulence: str
    eos: str
    schmidt: float
    seed: int


TABLE = {
    "C-LES-RG": Row("coarse", "LES", "real", DEFAULT_SCHMIDT, 1),
    "C-RANS-RG": Row("coarse", "RANS", "real", DEFAULT_SCHMIDT, 2),
    "C-RANS-RG-0.5": Row("coarse", "RANS", "real", 0.5, 3),
    "F-LES-IG": Row("fine", "LES", "ideal", DEFAULT_SCHMIDT, 4),
    "F-RANS-IG": Row("fine", "RANS", "ideal", DEFAULT_SCHMIDT, 5),
    "F-RANS-RG": Row("fine", "RANS", "real", DEFAULT_SCHMIDT, 6),
    "F-RANS-RG-0.25": Row("fine", "RANS", "real", 0.25, 7),
}
TEST_CASE = "F-LES-IG"
TRAINING_CASES = tuple(name for name in TABLE if name != TEST_CASE)


def plain_name(name: str) -> str:
    """Spell a case name as `TABLE` does; the paper prints them with en dashes."""
    return re.sub("[\u2010-\u2015\u2212]", "-", name.strip()).upper()
