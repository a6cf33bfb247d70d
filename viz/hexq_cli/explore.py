"""Write an interactive page about a model's hierarchy, as one file that needs no network."""

import argparse

from hexq_cli import model_argument
lazy from hexq_viz.explorer.page import check_html_path, explore
lazy from hexq_viz.exporting import manifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", default="explorer.html", help="the output file; by default, %(default)s"
    )
    parser.add_argument("--title", help="the page's heading; by default, the model's name")
    parser.add_argument(
        "--tab",
        choices=("explore", "build", "play", "practice"),
        default="explore",
        help="the tab that is initially open",
    )
    parser.add_argument(
        "--horizon", type=int, default=100, help="the steps recorded of an episode that may never end; by default, 100"
    )
    parser.add_argument(
        "--detail", type=float, default=1, help="how much of a large model to include; 2 doubles the size limits"
    )


def run_command(args: argparse.Namespace) -> None:
    path = check_html_path(args.output)
    page = explore(
        model_argument.build_hierarchy(args), title=args.title, tab=args.tab, horizon=args.horizon, detail=args.detail
    )
    byte_count = manifest.write_output(path, page.html.encode()).stat().st_size
    print(f"Wrote {path} ({byte_count / 1e6:.2f} MB). Open it in a browser.")
    for sentence in page.left_out:
        print(f"  {sentence}")
