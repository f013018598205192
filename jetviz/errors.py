"""The one exception that the app and the CLI show as a message."""

from collections.abc import Iterable


class JetvizError(ValueError):
    """A request that cannot be met. The message names the cause and, where there is one, the fix."""


def require_choice(kind: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a `value` that is not among `choices`, and list them."""
    options = list(choices)
    if value not in options:
        raise JetvizError(f"Unknown {kind} '{value}'. Choose from: {', '.join(map(str, options))}.")
