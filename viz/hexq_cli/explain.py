"""Explain an exit, an entry, a region or a value, rank the variable orders, or compare two variants."""

import argparse
import re
from collections.abc import Hashable, Sequence
from itertools import chain
from pathlib import Path

from hexq_cli import model_argument
lazy import hexq_graph as hq
lazy import hexq_viz as viz
lazy from hexq_graph.utils.formatting import format_value
lazy from hexq_viz.exporting import manifest

_EXAMPLES = """examples:
  hexq explain taxi taxi=0 pickup
  hexq explain taxi taxi=4,passenger=taxi putdown -o why.svg
  hexq explain taxi --entry passenger=taxi
  hexq explain taxi --regions passenger=0 passenger=4
  hexq explain rooms --value position=3,room=0
  hexq explain taxi --orders
  hexq explain rooms --versus slip=0.2
  hexq explain taxi --versus walls=0-1,5-6
  hexq explain a.maze --versus b.maze"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = _EXAMPLES, argparse.RawDescriptionHelpFormatter
    pair_argument = parser.add_argument(
        "pair", metavar="PAIR", nargs="+", help="a prefix, as NAME=VALUE,NAME=VALUE, and then an action"
    )
    pair_argument.required = False  # with nargs="*", argparse would not look for the pair after an option
    question = parser.add_argument_group("other questions").add_mutually_exclusive_group()
    question.add_argument("--entry", metavar="STATE", nargs="+", help="why this is an entry, or is not")
    question.add_argument("--regions", metavar="STATE", nargs=2, help="why these are in one region, or are not")
    question.add_argument("--value", metavar="STATE", nargs="+", help="the decomposition of this state's value")
    question.add_argument("--orders", action="store_true", help="which order of the variables needs the least storage")
    question.add_argument(
        "--versus",
        metavar="CHANGE",
        nargs="+",
        help="what changes with another MODEL, with NAME=VALUE arguments for the model, or with order=A,B+C",
    )
    parser.add_argument("--level", type=int, help="the level to ask about; by default, that of the highest variable")
    parser.add_argument("-o", "--output", metavar="FILE", help="also save the diagram, as SVG, PDF or PNG")


def run_command(args: argparse.Namespace) -> None:
    explanation = _build_explanation(args)
    print(explanation)
    if args.output:
        file_format = Path(args.output).suffix.lower().removeprefix(".")
        manifest.write_output(args.output, viz.draw(explanation).render(file_format))


def _build_explanation(args: argparse.Namespace) -> hq.Explanation:
    if bool(args.pair) == any((args.entry, args.regions, args.value, args.orders, args.versus)):
        raise hq.ModelError(f"ask one question; {_EXAMPLES}")
    if args.orders:
        return hq.rank_orders(model_argument.load_mdp(args))
    hierarchy = model_argument.build_hierarchy(args)
    mdp = hierarchy.mdp
    if args.versus:
        return _compare_with_variant(hierarchy, args)
    if args.entry:
        return hierarchy.explain_entry(_parse_state(mdp, args.entry), level=args.level)
    if args.regions:
        return hierarchy.explain_regions(*(_parse_state(mdp, [token]) for token in args.regions), level=args.level)
    if args.value:
        return hierarchy.explain_value(_parse_state(mdp, args.value))
    *prefix, action = args.pair
    if not prefix or ("=" in action and _parse_choice(action, mdp.actions) not in mdp.actions):
        actions = ", ".join(map(format_value, mdp.actions[:30]))
        raise hq.ModelError(f"give a prefix, as NAME=VALUE, and then one of the actions: {actions}")
    return hierarchy.explain(_parse_state(mdp, prefix), _parse_choice(action, mdp.actions), level=args.level)


def _compare_with_variant(hierarchy: hq.Hierarchy, args: argparse.Namespace) -> hq.Comparison:
    """Compare with the model in `--versus`, if any. Its assignments are additional `--set` and `--order` options."""
    models = [token for token in args.versus if "=" not in token or Path(token).is_file()]
    if len(models) > 1:
        raise hq.ModelError(f"--versus takes at most one MODEL, and NAME=VALUE arguments, not {' '.join(models)}")
    parser = argparse.ArgumentParser(prog="hexq explain --versus", usage=argparse.SUPPRESS)
    model_argument.add_arguments(parser)
    options = [
        f"--{token}" if token.startswith("order=") else f"--set={token}" for token in args.versus if token not in models
    ]
    model = models[0] if models else args.model
    variant_args = parser.parse_args([*options, "--", model], argparse.Namespace(**vars(args)))
    names = Path(args.model).name, Path(model).name
    variant = model_argument.build_hierarchy(variant_args)
    return hq.compare(hierarchy, variant, names=names if names[0] != names[1] else ("before", "after"))


def _parse_state(mdp: hq.MDP, tokens: Sequence[str]) -> dict[str, Hashable]:
    """Parse NAME=VALUE assignments. A comma is a separator only if a name and "=" follow it."""
    state: dict[str, Hashable] = {}
    mapping = mdp.hints.state_mapping  # a factored model also accepts a state in its original variables
    original_variables = mapping.original_space.variables if mapping else {}
    for assignment in (part for token in tokens for part in re.split(r",(?=[^,=()]+=)", token.rstrip(","))):
        name, separator, value = map(str.strip, assignment.partition("="))
        if not separator:
            raise hq.ModelError(f"{assignment!r} is not NAME=VALUE; the variables are {', '.join(mdp.variables)}")
        if name in state:
            raise hq.ModelError(f"{name} is given twice")
        state[name] = _parse_choice(value, (original_variables | mdp.variables).get(name, ()))
    return mapping.encode_state(state) if mapping and state.keys() & original_variables.keys() else state


def _parse_choice(text: str, choices: Sequence[Hashable]) -> Hashable:
    """Return the choice whose `repr` is `text`, else the one whose label is `text`, else `text` itself.

    The `repr` has priority, so that 1 and '1' are distinct.
    """
    compact = text.replace(" ", "")
    matches = chain(
        (choice for choice in choices if repr(choice) == text.replace('"', "'")),
        (choice for choice in choices if format_value(choice) == text),
        (item for item in choices if isinstance(item, tuple) and format_value(item).replace(" ", "") == compact),
    )
    return next(matches, text)
