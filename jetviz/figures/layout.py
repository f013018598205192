"""Where every image, colour bar, tick and word of a sheet's panels goes.

The screen and the printed figure both draw the result. Lengths are pixels or points, from the top left.
"""

import textwrap
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from jetviz.figures import style
from jetviz.figures.sheet import Axis, Image, Panels, Scale

# In ems.
LETTER, LINE, GAP, GUTTER, TICK, BAR = 0.6, 1.2, 0.5, 0.9, 0.3, 0.7
NARROWEST_COLUMN = len("Prediction") * LETTER - GAP
UPRIGHT_HANDICAP = 1.3
"""Upright jets make a much taller figure, so they must be this much larger in area to be chosen."""


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Text(NamedTuple):
    """One line. It is centred on `y`; `align` says which of its points lies at `x`."""

    x: float
    y: float
    text: str
    align: str = "center"
    upright: bool = False
    strong: bool = False


class Picture(NamedTuple):
    """An image or, with no `image`, a colour bar. The first row of `values` is at the bottom."""

    box: Box
    values: np.ndarray
    scale: Scale
    image: Image | None = None


class Arrangement(NamedTuple):
    font: float
    image_height: float
    turned: bool
    """Whether the jet runs left to right."""
    bars_below: bool


def wrap(text: str, width: float, font: float) -> list[str]:
    letters = max(1, int(width / (LETTER * font)))
    return [line for part in text.split("\n") for line in textwrap.wrap(part, letters, break_long_words=False)]


@lru_cache(maxsize=256)
def _ticks(axis: Axis, count: int) -> list[tuple[float, str]]:
    """Round values along `axis`, as (share of its length, label)."""
    values = np.array(MaxNLocator(max(2, count), steps=[1, 2, 5, 10]).tick_values(axis.low, axis.high))
    shares = (values - axis.low) / (axis.high - axis.low)
    ticks = [
        (s, style.number(round(v, 9) + 0.0)) for s, v in zip(shares, values, strict=True) if -1e-6 <= s <= 1 + 1e-6
    ]
    return ticks[::2] if len(ticks) > max(1, count) + 1 else ticks


def _aspect(image: Image) -> float:
    return (image.columns.high - image.columns.low) / (image.rows.high - image.rows.low)


class Layout:
    def __init__(self, panels: Panels, arrangement: Arrangement) -> None:
        self.em, self._height, turned, self._bars_below = self.arrangement = arrangement
        self._panels = panels.map(lambda image: image.turned() if turned and image.rows.name == "z" else image)
        self.pictures: list[Picture] = []
        self.texts: list[Text] = []
        self.ticks: list[tuple[float, float, float, float]] = []

        self._grid = [row.images for row in self._panels.rows]
        scales = [[image.scale for image in images] for images in self._grid]
        self._shared_bars = len(scales) > 1 and all(row == scales[0] for row in scales)
        self._bars_below |= self._shared_bars or len(set(scales[0])) < len(list(groupby(scales[0])))
        self._place_columns()
        self.height = self._write(self._wrapped(panels.headings), 0.0, strong_lines=1)
        for n in range(len(self._grid)):
            self.height = self._place_row(n, self.height)

    def _needs_y_axis(self, column: int) -> bool:
        return column == 0 or any(images[column].rows != images[column - 1].rows for images in self._grid)

    def _ends_scale(self, column: int) -> bool:
        return column == len(self._grid[0]) - 1 or any(row[column].scale != row[column + 1].scale for row in self._grid)

    def _bar_label_width(self, column: int) -> float:
        return LETTER * self.em * max(len(label) for row in self._grid for _, label in _bar_ticks(row[column].scale, 3))

    def _place_columns(self) -> None:
        em, x = self.em, (LINE + GAP) * self.em
        self.columns: list[tuple[float, float]] = []
        for column, images in enumerate(zip(*self._grid, strict=True)):
            x += (LINE + 2.6) * em * self._needs_y_axis(column)
            width = max(self._height * max(map(_aspect, images)), NARROWEST_COLUMN * em)
            self.columns.append((x, width))
            x += width + GUTTER * em
            if not self._bars_below and self._ends_scale(column):
                x += (BAR + TICK + LINE + GAP) * em + self._bar_label_width(column)
        self.width = x

    def _wrapped(self, texts: Sequence[str]) -> list[list[str]]:
        return [
            wrap(text, width + GAP * self.em, self.em) for text, (_, width) in zip(texts, self.columns, strict=True)
        ]

    def _write(self, blocks: Sequence[list[str]], top: float, strong_lines: int = 0) -> float:
        """Centre a block of lines over each column, and return where the tallest ends."""
        for lines, (x, width) in zip(blocks, self.columns, strict=True):
            for n, line in enumerate(lines):
                self.texts.append(Text(x + width / 2, top + (n + 0.5) * LINE * self.em, line, strong=n < strong_lines))
        return top + max(map(len, blocks)) * LINE * self.em

    def _place_notes(self, images: Sequence[Image], top: float) -> float:
        """A short note drops down to sit on its image."""
        blocks = self._wrapped([image.note for image in images])
        tallest = max(map(len, blocks))
        return self._write([[""] * (tallest - len(lines)) + lines if lines else [] for lines in blocks], top)

    def _place_row(self, n: int, top: float) -> float:
        em, images = self.em, self._grid[n]
        top = self._place_notes(images, top + GAP * em) + 0.1 * em
        bottom, last = top + self._height, n == len(self._grid) - 1
        labelled = last or [i.columns for i in images] != [i.columns for i in self._grid[n + 1]]
        title = self._panels.rows[n].title
        self.texts.append(Text(LINE * em / 2, top + self._height / 2, title, upright=len(title) > 1, strong=True))
        for column, (image, (x, width)) in enumerate(zip(images, self.columns, strict=True)):
            box = Box(x + (width - self._height * _aspect(image)) / 2, top, self._height * _aspect(image), self._height)
            self.pictures.append(Picture(box, image.values, image.scale, image))
            self._y_axis(box, image.rows, self._needs_y_axis(column))
            self._x_axis(box, image.columns, labelled)
            if not self._bars_below and self._ends_scale(column):
                self._bar_beside(box, image.scale, self._bar_label_width(column))
        bottom += (TICK + 2 * LINE * labelled) * em
        if self._bars_below and (last or not self._shared_bars):
            bottom = self._bars_under(images, bottom + GAP * em)
        return bottom

    def _y_axis(self, box: Box, axis: Axis, labelled: bool) -> None:
        em = self.em
        for share, label in _ticks(axis, int(box.height / em / 2.4)):
            y = box.y + (1 - share) * box.height
            self.ticks.append((box.x - TICK * em, y, box.x, y))
            if labelled:
                inside = float(np.clip(y, box.y + 0.3 * em, box.y + box.height - 0.3 * em))
                self.texts.append(Text(box.x - 1.5 * TICK * em, inside, label, "right"))
        if labelled:
            self.texts.append(Text(box.x - 3.3 * em, box.y + box.height / 2, f"{axis.name} (mm)", upright=True))

    def _x_axis(self, box: Box, axis: Axis, labelled: bool) -> None:
        em, bottom = self.em, box.y + box.height
        for share, label in _ticks(axis, int(box.width / em / 3.5)):
            x, half = box.x + share * box.width, len(label) * LETTER * em / 2
            self.ticks.append((x, bottom, x, bottom + TICK * em))
            if labelled:
                # A label at an end moves inwards, clear of the next image's.
                inside = float(np.clip(x, box.x + half, box.x + box.width - half))
                self.texts.append(Text(inside, bottom + (TICK + LINE / 2) * em, label))
        if labelled:
            self.texts.append(Text(box.x + box.width / 2, bottom + (TICK + 1.5 * LINE) * em, f"{axis.name} (mm)"))

    def _bar_beside(self, image: Box, scale: Scale, label_width: float) -> None:
        em = self.em
        box = Box(image.x + image.width + GAP * em, image.y, BAR * em, image.height)
        self.pictures.append(Picture(box, _ramp(scale)[:, None], scale))
        x = box.x + box.width + TICK * em
        for share, label in _bar_ticks(scale, box.height / em / LINE):
            y = np.clip(box.y + (1 - share) * box.height, box.y + em / 2, box.y + box.height - em / 2)
            self.texts.append(Text(x, float(y), label, "left"))
        self.texts.append(Text(x + label_width + LINE * em * 0.6, box.y + box.height / 2, scale.label, upright=True))

    def _bars_under(self, images: Sequence[Image], top: float) -> float:
        """One bar under each run of columns that share a scale; where scales alternate, one bar for each."""
        em, scales = self.em, [image.scale for image in images]
        distinct, first = list(dict.fromkeys(scales)), 0
        alternate = len(distinct) < len(list(groupby(scales)))
        for scale in distinct:
            count = len(scales) // len(distinct) if alternate else scales.count(scale)
            (left, _), (right, width) = self.columns[first], self.columns[first + count - 1]
            box, first = Box(left + GAP * em / 2, top, right + width - left - GAP * em, BAR * em), first + count
            self.pictures.append(Picture(box, _ramp(scale)[None], scale))
            y = top + (BAR + 0.1 + LINE / 2) * em
            room = box.width / em / (LETTER * max(len(label) for _, label in _bar_ticks(scale, 3)) + GAP)
            for share, label in _bar_ticks(scale, room):
                align = "left" if share == 0 else "right" if share == 1 else "center"
                self.texts.append(Text(box.x + share * box.width, y, label, align))
            self.texts.append(Text(box.x + box.width / 2, y + LINE * em, scale.label))
        return top + (BAR + 0.1 + 2 * LINE) * em


def _ramp(scale: Scale) -> np.ndarray:
    return np.linspace(scale.low, scale.high, 128, dtype=np.float32)


def _bar_ticks(scale: Scale, room: float) -> list[tuple[float, str]]:
    """Labels for a bar with `room` for that many, each with its share of the bar's length."""
    if room < 2 and scale.low == -scale.high:
        return [(0.5, f"±{style.number(scale.high)}")]
    shares, span = (0, 0.5, 1) if room >= 3 else (0, 1), scale.high - scale.low
    # A scale far from zero needs more figures to tell its ends apart.
    figures = 3 + int(np.log10(max(abs(scale.low), abs(scale.high), span) / span))
    return [(share, style.number(scale.low + share * span, figures)) for share in shares]


def arrange(panels: Panels, width: float, height: float, font: float, turns: Sequence[bool] = (True,)) -> Arrangement:
    """The arrangement with the largest images that fits in `width` by `height`."""

    def largest(turned: bool, bars_below: bool) -> Arrangement:
        fits, fails = font, min(width, height)
        while fails - fits > 0.5:
            trial = Layout(panels, Arrangement(font, (fits + fails) / 2, turned, bars_below))
            fitted = trial.width <= width and trial.height <= height
            fits, fails = (trial.arrangement.image_height, fails) if fitted else (fits, trial.arrangement.image_height)
        return Arrangement(font, fits, turned, bars_below)

    def area(arrangement: Arrangement) -> float:
        total = sum(p.box.width * p.box.height for p in Layout(panels, arrangement).pictures if p.image)
        return total if arrangement.turned else total / UPRIGHT_HANDICAP

    return max((largest(turned, below) for turned in turns for below in (False, True)), key=area)
