"""The MODEL argument that every command takes."""

import argparse
import ast
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
lazy import runpy

lazy import gymnasium

lazy import hexq_graph as hq
lazy from hexq_graph.api.serialization import SUFFIX
lazy from hexq_graph.io.minigrid import ID_PREFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a built-in name (such as taxi, rooms or hanoi), a model or .hexq file, gym:ID or file.py:name",
    )
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        type=_parse_assignment,
        help="an argument for the model, such as n=7, slip=0.2, goal=9,10 or legend=c:floor,x:-5; may be repeated",
    )
    parser.add_argument(
        "--order",
        metavar="A,B+C",
        type=_parse_order,
        help="the variables, bottom level first; + puts several on one level; without it, variables are "
        "discovered for a model that has only one",
    )
    parser.add_argument("--discount", type=float, help="the discount factor, in (0, 1]; by default, the model's")


def build_hierarchy(args: argparse.Namespace) -> hq.Hierarchy:
    """Decompose the model that `args` specifies. A saved hierarchy keeps its order and its learned exits."""
    if not _is_saved_hierarchy(args):
        mdp = load_mdp(args)
        return hq.decompose(mdp if args.order else _factor_flat_model(mdp), args.order)
    saved = _load_saved_hierarchy(args)
    if args.order is None and args.discount is None:
        return saved
    return hq.decompose(saved.mdp.with_discount(args.discount), args.order or saved.order)


def load_mdp(args: argparse.Namespace) -> hq.MDP:
    """Return the model that `args` specifies, converting a Gymnasium environment to an MDP."""
    model = load_model(args)
    return model if isinstance(model, hq.MDP) else hq.from_gymnasium(model).with_discount(args.discount)


def load_model(args: argparse.Namespace) -> hq.MDP | gymnasium.Env[Any, Any]:
    """Return the MDP or Gymnasium environment that `args` specifies. An MDP gets `args.discount`."""
    model = _load_saved_hierarchy(args).mdp if _is_saved_hierarchy(args) else _load_source(args)
    return model.with_discount(args.discount) if isinstance(model, hq.MDP) else model


def _factor_flat_model(mdp: hq.MDP) -> hq.MDP:
    """Discover variables for a model that has only one. A note, which the summary prints, reports the result."""
    name, *other_names = mdp.variables
    if other_names:
        return mdp
    try:
        factored = hq.discover_variables(mdp)
    except hq.LimitError as error:
        mdp.notes.append(f"No variables were discovered: {error}.")
        return mdp
    if len(factored.variables) > 1:
        option = f"--order {shlex.quote(name)}"
        factored.notes[-1] += f" Pass {option} to keep the one variable, whose values are the flat optimum."
    return factored


def _is_saved_hierarchy(args: argparse.Namespace) -> bool:
    return Path(args.model).suffix.lower() == SUFFIX


def _load_saved_hierarchy(args: argparse.Namespace) -> hq.Hierarchy:
    if args.set:
        raise hq.ModelError(f"--set does not apply to the saved hierarchy {args.model}")
    return hq.load_hierarchy(args.model)


def _load_source(args: argparse.Namespace) -> hq.MDP | gymnasium.Env[Any, Any]:
    name, kwargs = str(args.model), dict(args.set)
    path, _, attribute = name.rpartition(":")
    if name in hq.domains.BUILT_IN:
        return _call_factory(name, hq.domains.BUILT_IN[name], kwargs)
    if name.startswith("gym:") and name.removeprefix("gym:").startswith(ID_PREFIXES):
        return _call_factory(name, partial(hq.from_minigrid, name.removeprefix("gym:")), kwargs)
    if name.startswith("gym:"):
        return _call_factory(name, partial(gymnasium.make, name.removeprefix("gym:")), kwargs)
    if path.endswith(".py"):
        return _load_from_script(path, attribute, kwargs)
    if name.endswith(".py"):
        raise hq.ModelError(f"MODEL {name!r} needs the name of a model in the file, as in {name}:mdp")
    if not Path(name).is_file():
        raise hq.ModelError(
            f"{name!r} is neither a file nor a built-in model; choose from {', '.join(hq.domains.BUILT_IN)}, "
            "or give gym:ID or file.py:name"
        )
    if args.discount is not None:  # some formats cannot be read without it
        kwargs["discount"] = args.discount
    return _call_factory(name, partial(hq.read, name), kwargs)


def _load_from_script(path: str, attribute: str, kwargs: dict[str, Any]) -> hq.MDP | gymnasium.Env[Any, Any]:
    sys.path.insert(0, str(Path(path).parent))  # as `python file.py` does, for the script's own imports
    namespace = _call_factory(path, partial(runpy.run_path, path), {})
    if attribute not in namespace:
        public_names = ", ".join(name for name in namespace if not name.startswith("_"))
        raise hq.ModelError(f"{path} has no {attribute!r}; it defines {public_names}")
    model = namespace[attribute]
    if callable(model):
        model = _call_factory(f"{path}:{attribute}", model, kwargs)
    elif kwargs:
        raise hq.ModelError(f"--set requires a callable, but {path}:{attribute} has type {type(model).__name__}")
    if not isinstance(model, hq.MDP) and not hasattr(model, "observation_space"):
        raise hq.ModelError(f"{path}:{attribute} gives a {type(model).__name__}, not an MDP or an environment")
    return model  # type: ignore[no-any-return]


def _call_factory[Result](name: str, factory: Callable[..., Result], kwargs: dict[str, Any]) -> Result:
    """Call `factory`. The user supplies it or its `kwargs`, so any exception is reported as a `ModelError`."""
    try:
        return factory(**kwargs)
    except hq.ModelError:
        raise
    except Exception as error:
        raise hq.ModelError(f"{name}: {type(error).__name__}: {error}") from error


def _parse_assignment(text: str) -> tuple[str, Any]:
    name, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    if name == "walls" and re.fullmatch(r"\d+-\d+(,\d+-\d+)*", value):
        return name, [tuple(map(int, wall.split("-"))) for wall in value.split(",")]
    parsed = _parse_literal(value)
    return name, _parse_legend(value) if name == "legend" and not isinstance(parsed, dict) else parsed


def _parse_literal(text: str) -> Any:
    """Return the Python literal in `text`, or `text` itself if it is not a literal."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except ValueError, SyntaxError, TypeError:
        return text


def _parse_legend(text: str) -> dict[str, Any]:
    """Parse `c:floor,x:-5`. Enclosing braces are ignored: a shell reduces `{'c':'floor'}` to `{c:floor}`."""
    entries = text[1:-1] if text.startswith("{") and text.endswith("}") else text
    entry_pattern = r"\s*([-+.\d]+|.)[:=]\s*([^,:=]+)(?:,|$)"
    if not re.fullmatch(f"(?:{entry_pattern})+", entries):
        raise argparse.ArgumentTypeError(f"legend must be SYMBOL:MEANING,..., such as c:floor,x:-5, not {text!r}")
    return {symbol: _parse_literal(value.strip()) for symbol, value in re.findall(entry_pattern, entries)}


def _parse_order(text: str) -> list[tuple[str, ...]]:
    return [tuple(name.strip() for name in level.split("+")) for level in text.split(",")]
