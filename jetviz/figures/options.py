"""How a sheet is exported."""

from dataclasses import dataclass

from jetviz.errors import JetvizError, require_choice

FILMS = ("mp4", "gif")
FORMATS = ("png", "pdf", "svg", "csv", *FILMS)
WIDTHS_MM = {"single": 89, "double": 183}
LEAST_DPI, MOST_DPI, MOST_FILM_DPI = 50, 1200, 300


@dataclass(frozen=True)
class Options:
    format: str = "png"
    width: str = "double"
    dpi: int = 300
    curves: bool = True

    def __post_init__(self) -> None:
        require_choice("file type", self.format, FORMATS)
        require_choice("width", self.width, WIDTHS_MM)
        most = MOST_FILM_DPI if self.format in FILMS else MOST_DPI
        if not LEAST_DPI <= self.dpi <= most:
            raise JetvizError(f"The DPI of a {self.format} file must be from {LEAST_DPI} to {most}, not {self.dpi}.")

    def as_options(self) -> str:
        return f"--width={self.width} --dpi={self.dpi} --{'' if self.curves else 'no-'}curves"
