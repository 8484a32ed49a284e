"""A suite file → the trials that it asks for."""

import itertools
import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import xxhash

from pseudot.bench.corruption import parse_noise
from pseudot.bench.peers import PEERS
from pseudot.errors import PseudotError, listing
from pseudot.methods.registry import METHODS, method_info
from pseudot.model.embedding_cache import DEFAULT_EMBEDDER
from pseudot.training.settings import Schedule
from pseudot.workflows.keywords import data_options
from pseudot.workflows.recipe import DEFAULT_BACKBONE

AUDIT = "audit"
REVIEW_ORDERS = ("pseudot", "cleanlab", "random")

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class DataSpec:
    """A data set whose labels count as true, and how to thin it out."""

    train: str
    test: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    train_images: int | None = None
    test_images: int | None = None
    """Without a test set, this many are drawn from the training set."""
    prevalence: float | None = None
    """Of the second of two classes."""
    tail: float | None = None
    """How many times larger the largest class is than the smallest."""


@dataclass(frozen=True, kw_only=True)
class Contender:
    """`name` is `audit`, a peer or a method."""

    name: str
    label: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    oracle: bool = False
    """The method is told the true noise rate."""
    review: str | None = None
    """Before the run, `budget` labels are corrected, chosen in one of REVIEW_ORDERS."""
    budget: int = 0

    @property
    def title(self) -> str:
        return (self.label or self.name) + (" (oracle)" if self.oracle else "")


@dataclass(frozen=True, kw_only=True)
class Networks:
    backbone: str = DEFAULT_BACKBONE
    embedder: str = DEFAULT_EMBEDDER
    judge: str = "resnet18.tv_in1k"
    """Says which images are ambiguous. It must not be the embedder."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    data_name: str
    data: DataSpec
    noise: str
    contender: Contender
    networks: Networks
    size: int | None
    seed: int

    @property
    def key(self) -> str:
        """Equal work has one key, whichever experiment asks for it, and changed settings have another."""
        content = asdict(replace(self, contender=replace(self.contender, label="")))
        return xxhash.xxh3_64_hexdigest(json.dumps(content, sort_keys=True).encode())


@dataclass(frozen=True, kw_only=True)
class Experiment:
    name: str
    data: list[str]
    methods: list[str | dict[str, Any]]
    noise: list[str] = field(default_factory=lambda: ["none"])
    seeds: list[int] = field(default_factory=lambda: [1, 2, 3])
    size: int | None = None
    """For all methods alike. None is the images' own."""
    scores: list[str] = field(default_factory=lambda: ["balanced_accuracy", "accuracy", "auc"])


@dataclass(frozen=True, kw_only=True)
class Suite:
    data: dict[str, dict[str, Any]]
    experiment: list[dict[str, Any]]
    networks: dict[str, str] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each method, or for `all`. A method's own entry in an experiment overrides them."""


def read_suite(name: Path | str) -> list[tuple[Experiment, list[Trial]]]:
    """Every mistake in the file is found here, before the first trial."""
    shipped = {
        file.name.removesuffix(".toml"): file for file in (resources.files(__package__) / "suites").iterdir()
    }
    file = Path(name) if Path(name).is_file() else shipped.get(str(name))
    if file is None:
        raise PseudotError(f"No suite '{name}'. Give a TOML file, or one of: {listing(sorted(shipped))}.")
    try:
        suite = _build(Suite, tomllib.loads(file.read_text(encoding="utf-8-sig")), "The suite")
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PseudotError(f"Cannot read the suite {name} as TOML: {error}") from error
    experiments = [_build(Experiment, entry, "An [[experiment]]") for entry in suite.experiment]
    if len({experiment.name for experiment in experiments}) < len(experiments):
        raise PseudotError("Each [[experiment]] needs a name of its own.")
    return [(experiment, _trials(suite, experiment)) for experiment in experiments]


def _trials(suite: Suite, experiment: Experiment) -> list[Trial]:
    for key in ("data", "methods", "noise", "seeds", "scores"):
        if not isinstance(getattr(experiment, key), list):
            raise PseudotError(f"In the experiment '{experiment.name}', `{key}` must be a list: [...].")
    if unknown := [name for name in experiment.data if name not in suite.data]:
        raise PseudotError(f"The experiment '{experiment.name}' needs a [data.{unknown[0]}] table.")
    specs = {name: _build(DataSpec, suite.data[name], f"[data.{name}]") for name in experiment.data}
    for spec in specs.values():
        data_options(spec.options)
    for noise in experiment.noise:
        parse_noise(noise)
    contenders = [_contender(suite, entry) for entry in experiment.methods]
    if len({contender.title for contender in contenders}) < len(contenders):
        raise PseudotError(f"In the experiment '{experiment.name}', a repeated method needs a `label`.")
    shared: dict[str, Any] = {
        "networks": _build(Networks, suite.networks, "[networks]"),
        "size": experiment.size,
    }
    # Seeds come first, so that a suite cut short has every cell of its tables.
    cells = itertools.product(experiment.seeds, experiment.data, experiment.noise, contenders)
    return [Trial(data_name=d, data=specs[d], noise=n, contender=c, seed=s, **shared) for s, d, n, c in cells]


def _contender(suite: Suite, entry: str | dict[str, Any]) -> Contender:
    entry = {"name": entry} if isinstance(entry, str) else dict(entry)
    if model := entry.pop("schedule_of", None):
        theirs = method_info(model).describe_settings()
        entry["settings"] = {part.name: theirs[part.name] for part in fields(Schedule)} | entry.get(
            "settings", {}
        )
    contender = _build(Contender, entry, "A method")
    if contender.review not in (None, *REVIEW_ORDERS):
        raise PseudotError(f"`review` must be one of {listing(REVIEW_ORDERS)}, not '{contender.review}'.")
    if contender.name in (AUDIT, *PEERS):
        if contender.settings or contender.oracle or (contender.review and contender.name != AUDIT):
            raise PseudotError(f"'{contender.name}' takes no settings, oracle or review.")
        return contender
    if contender.name not in METHODS:
        raise PseudotError(
            f"Unknown method '{contender.name}'. Choose from: {listing([AUDIT, *PEERS, *METHODS], 30)}."
        )
    settings = {
        **suite.settings.get("all", {}),
        **suite.settings.get(contender.name, {}),
        **contender.settings,
    }
    method_info(contender.name).configure(settings | ({"noise_rate": 0.1} if contender.oracle else {}))
    return replace(contender, settings=settings)


def _build(kind: type[T], values: Mapping[str, Any], what: str) -> T:
    try:
        return kind(**values)
    except TypeError as error:
        cause = str(error).partition("() ")[2].replace("keyword-only argument", "key")
        raise PseudotError(
            f"{what} is not valid: {cause.replace('keyword argument', 'key') or error}."
        ) from error
