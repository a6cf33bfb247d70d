"""Write lecture slides that show a hierarchy's construction, as PowerPoint, Beamer or PDF."""

import argparse
from pathlib import Path

from hexq_cli import model_argument
lazy from hexq_viz.exporting import manifest
lazy from hexq_viz.slides.deck import render_slides


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", default="slides.pptx", help=".pptx, .tex or .pdf; by default, %(default)s"
    )
    parser.add_argument("--theme", default="default", help="default, or thesis for black and white")


def run_command(args: argparse.Namespace) -> None:
    data = render_slides(model_argument.build_hierarchy(args), Path(args.output).suffix, args.theme)
    print(f"Wrote {manifest.write_output(args.output, data)}.")
