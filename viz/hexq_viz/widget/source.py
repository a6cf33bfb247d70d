"""The model that an editor starts from, and how an edited document becomes a hierarchy."""

import os
from collections.abc import Callable
from inspect import signature
from pathlib import Path

from hexq_graph.api.decompose import decompose
from hexq_graph.api.hierarchy import Hierarchy
from hexq_graph.domains.recipe import Range, get_recipe
from hexq_graph.io.dispatch import read
from hexq_graph.io.files import SourceFile
from hexq_graph.io.model_file import (
    Document,
    build_model,
    call_model_function,
    describe_model,
    parse_document,
    resembles_model_file,
)
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import ModelError
from hexq_graph.utils.validation import check_limit
from hexq_viz.widget.edits import MAX_SIDE, get_shape, is_taxi

type Model = MDP | Callable[..., MDP] | str | os.PathLike[str]


class ModelSource:
    """The initial document of a model, and the range of each of its parameters.

    A map or a built-in domain is rebuilt from the document alone. Any other model needs `function`.
    """

    def __init__(self, model: Model) -> None:
        mdp = read(model) if isinstance(model, str | os.PathLike) else model() if callable(model) else model
        if not isinstance(mdp, MDP):
            raise ModelError(f"model must be an MDP, a function that returns one, or a file; got {type(mdp).__name__}")
        self.mdp, self.document, recipe = mdp, describe_model(mdp), get_recipe(mdp)
        self.function: Callable[..., MDP] = lambda: mdp
        self.ranges: dict[str, Range] = {}
        if callable(model) and not (recipe and recipe.function is model):
            self._use_function(model)
        elif isinstance(model, str | os.PathLike) and os.path.isfile(model):
            self._use_file(SourceFile(Path(model)))
        if "domain" in self.document and (recipe := get_recipe(build_model(self.document | {"slip": 0.0}))):
            self.ranges = {name: bounds for name, bounds in recipe.ranges.items() if name != "slip"}
        if "map" in self.document:
            side = max(get_shape(self.document))
            check_limit(side, MAX_SIDE, "rows or columns in the editor", "use a smaller map")
            self.ranges = dict.fromkeys(("rows", "cols"), (1, min(max(2 * side, 30), MAX_SIDE)))
        self.ranges = {"slip": (0.0, 1.0), "discount": (0.5, 1.0)} | self.ranges
        if is_taxi(self.document):
            self.document = make_taxi_explicit(self.document)

    def _use_function(self, function: Callable[..., MDP]) -> None:
        """Make a parameter of each argument of `function` whose default is a number."""
        defaults = {name: parameter.default for name, parameter in signature(function).parameters.items()}
        arguments = {name: value for name, value in defaults.items() if type(value) in (int, float)}
        arguments.pop("discount", None)
        header = {key: self.document[key] for key in ("format", "version", "discount")}
        self.document = header | {"slip": arguments.pop("slip", 0.0), "arguments": arguments}
        self.function, self.ranges = function, {name: _guess_range(value) for name, value in arguments.items()}

    def _use_file(self, file: SourceFile) -> None:
        """Take from a model file what its MDP does not record: the order, and a slip that was added to a domain."""
        if file.path.suffix.lower() == ".json" and resembles_model_file(file.sample):
            saved = parse_document(file.open_text().read())
            self.document = describe_model(build_model(saved | {"slip": 0.0}))
            self.document |= {"slip": saved.get("slip", 0.0)} | {key: saved[key] for key in ("order",) if key in saved}

    def parse_edits(self, text: str) -> Document:
        """Parse a document that was made from this model, or from another of its kind."""
        document = parse_document(text)
        kinds = [
            side.get("domain", "a map" if "map" in side else "a custom model") for side in (document, self.document)
        ]
        if kinds[0] != kinds[1]:
            raise ModelError(f"the edits are those of {kinds[0]}, but the editor has {kinds[1]}")
        document = {key: self.document[key] for key in ("slip", "discount")} | document
        self.build_mdp(document)
        return make_taxi_explicit(document) if is_taxi(document) else document

    def build_mdp(self, document: Document) -> MDP:
        """Return the model of `document`."""
        return build_model(document) if is_self_contained(document) else call_model_function(self.function, document)

    def build_hierarchy(self, document: Document) -> Hierarchy:
        """Decompose the model of `document`. If a parameter added variables, they become the top levels."""
        mdp, order = self.build_mdp(document), document.get("order")
        if order is not None:
            levels = [[name for name in level if name in mdp.variables] for level in order]
            new_levels = [[name] for name in mdp.variables if not any(name in level for level in levels)]
            order = [level for level in levels if level] + new_levels
        return decompose(mdp, order)


def is_self_contained(document: Document) -> bool:
    """Return whether `document` holds the whole model, and not only the edits of a custom model."""
    return "map" in document or "domain" in document


def make_taxi_explicit(document: Document) -> Document:
    """Replace the arguments of Taxi whose defaults depend on its size with their values."""
    mdp = build_model(document)
    arguments = describe_model(mdp)["arguments"]
    cols = arguments["cols"] or arguments["rows"]
    walls = sorted({tuple(row * cols + col for row, col in wall) for wall in mdp.hints.walls})
    explicit = {"cols": cols, "stands": [int(cell) for cell in mdp.hints.tokens["passenger"]]}
    return document | {"arguments": arguments | explicit | {"walls": [list(wall) for wall in walls]}}


def _guess_range(default: float) -> Range:
    if isinstance(default, int):
        return (min(default, 1), max(2 * default, 10)) if default >= 0 else (2 * default, 0)
    return (0.0, 1.0) if 0 <= default <= 1 else (min(2 * default, 0.0), max(2 * default, 0.0))
