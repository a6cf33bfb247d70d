"""Print a model's levels, exits, start value, storage and optimality."""

import argparse
import json
from dataclasses import replace

from hexq_cli import model_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    parser.add_argument(
        "--gap", action="store_true", help="measure the gap to the flat optimum even if the model is large"
    )


def run_command(args: argparse.Namespace) -> None:
    hierarchy = model_argument.build_hierarchy(args)
    summary = hierarchy.summary()
    if args.gap and summary.gap is None:
        summary = replace(summary, gap=hierarchy.gap())
    print(json.dumps(summary.as_dict(), indent=2) if args.json else summary)
