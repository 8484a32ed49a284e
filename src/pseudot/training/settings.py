"""Typed settings: frozen dataclasses whose annotations say which values are allowed."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from pseudot.errors import PseudotError, listing


@dataclasses.dataclass(frozen=True)
class Range:
    """The numbers that a setting takes, and their name in a message."""

    wording: str
    low: float
    high: float = math.inf
    follows_epochs: bool = False


Count = Annotated[int, Range("a whole number, 0 or more", 0)]
AtLeastOne = Annotated[int, Range("a whole number, 1 or more", 1)]
AtLeastTwo = Annotated[int, Range("a whole number, 2 or more", 2)]
Phase = Annotated[int, Range("a whole number of epochs, 1 or more", 1, follows_epochs=True)]
"""A number of epochs whose default shrinks with a shorter run."""
Weight = Annotated[float, Range("a number, 0 or more", 0)]
Positive = Annotated[float, Range("a number above 0", math.ulp(0))]
Share = Annotated[float, Range("a number from 0 to 1", 0, 1)]
ShareBelowOne = Annotated[float, Range("a number from 0 to below 1", 0, math.nextafter(1, 0))]
ShareAboveZero = Annotated[float, Range("a number above 0, at most 1", math.ulp(0), 1)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
    """The settings that every method has. The defaults are the paper's."""

    epochs: AtLeastOne = 50
    min_steps: Count = 0
    """Small data sets get more epochs, until they reach this many steps."""
    epochs_if_small: Count = 0
    """Images of up to 128 px, which cost a third of those of 224 px or less, get at least this many."""
    batch_size: AtLeastTwo = 64
    """Over all processes together."""
    lr: Positive = 1e-4
    head_lr: Positive | None = None
    """None follows `lr`."""
    weight_decay: Weight = 0.0
    schedule: Literal["constant", "one-cycle"] = "constant"
    zero_head: bool = False
    augment: Literal["auto", "none", "colour", "left-right", "all"] = "auto"
    jitter: Share = 0.1
    min_size: Count = 0
    """The network enlarges smaller images to this side."""
    frozen: Count = 0
    """How many early stages of the backbone are not trained, the stem first."""
    operating_point: Literal["likeliest", "balanced"] = "likeliest"
    """Predict the likeliest class, or weigh the classes so that rare ones count as much as common ones."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class TunedSchedule(Schedule):
    """A short fine-tuning, for the methods that start from the audit."""

    epochs: AtLeastOne = 4
    min_steps: Count = 200
    epochs_if_small: Count = 10
    batch_size: AtLeastTwo = 32
    lr: Positive = 4e-4
    head_lr: Positive | None = 2e-3
    weight_decay: Weight = 0.01
    schedule: Literal["constant", "one-cycle"] = "one-cycle"
    zero_head: bool = True
    min_size: Count = 96
    frozen: Count = 1
    operating_point: Literal["likeliest", "balanced"] = "balanced"


SettingsT = TypeVar("SettingsT", bound=Schedule)


def configure(kind: type[SettingsT], overrides: Mapping[str, object], owner: str) -> SettingsT:
    """The defaults of `kind`, changed by `overrides`: typed values, or text as a command line gives it."""
    hints = get_type_hints(kind, include_extras=True)
    values: dict[str, Any] = {}
    for key, value in overrides.items():
        name = key.replace("-", "_")
        if name not in hints:
            close = difflib.get_close_matches(name, hints, n=1)
            guess = f"Did you mean '{close[0]}'? " if close else ""
            raise PseudotError(f"{owner} has no setting '{key}'. {guess}It has: {listing(hints, 40)}.")
        values[name] = _parse(name, value, hints[name])

    defaults = kind()
    if "epochs" in values:
        values = {"min_steps": 0, "epochs_if_small": 0, **values}
    epochs = values.get("epochs", defaults.epochs)
    for name, hint in hints.items():
        if get_origin(hint) is Annotated and get_args(hint)[1].follows_epochs:
            scaled = max(1, round(getattr(defaults, name) * min(1, epochs / defaults.epochs)))
            if values.setdefault(name, scaled) > epochs:
                raise PseudotError(f"The setting '{name}' ({values[name]}) exceeds 'epochs' ({epochs}).")
    return kind(**values)


def _parse(name: str, value: object, hint: Any) -> object:
    text = str(value).strip()
    if get_origin(hint) is Union or type(None) in get_args(hint):
        return None if text.lower() in ("", "none") else _parse(name, value, get_args(hint)[0])
    if hint is str:
        return text
    if get_origin(hint) is Annotated:
        number, allowed = get_args(hint)
        with suppress(ValueError):
            if math.isfinite(number(text)) and allowed.low <= number(text) <= allowed.high:
                return number(text)
        raise PseudotError(f"The setting '{name}' must be {allowed.wording}, not '{text}'.")
    choices = {"true": True, "false": False} if hint is bool else {word: word for word in get_args(hint)}
    if text.lower() not in choices:
        raise PseudotError(f"The setting '{name}' must be one of {listing(choices)}, not '{text}'.")
    return choices[text.lower()]
