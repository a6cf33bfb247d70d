"""Write a model's diagrams to a directory, its DAG to one file, or its table to a .csv or .tsv file."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from hexq_cli import model_argument
lazy from hexq_graph.io.table.writer import write_table
lazy from hexq_graph.utils.formatting import format_count
lazy from hexq_viz.exporting import manifest
lazy from hexq_viz.exporting.directory import export
lazy from hexq_viz.registry import draw

_TABLE_SUFFIXES = (".csv", ".tsv")
_DIAGRAM_SUFFIXES = (".svg", ".pdf", ".png", ".tex", ".dot", ".graphml", ".json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        default="diagrams",
        help="a directory or file; by default, %(default)s",
    )
    parser.add_argument(
        "--format",
        default="svg",
        help="any of svg, pdf, png, tex, dot, graphml, json and gif, comma-separated; by default, %(default)s",
    )
    parser.add_argument("--theme", default="default", help="default, or thesis for black and white")
    parser.add_argument("--dpi", type=float, help="the resolution of PNG files; by default, 150")
    parser.add_argument("--no-title", action="store_true", help="omit the titles, for figures with captions")
    parser.add_argument("--width", help="the exact width of each figure, in in, cm, mm or pt, such as 3.3in")
    parser.add_argument("--font-size", metavar="POINTS", help="the size that no text is smaller than")
    parser.add_argument("--font", help="sans, serif, times, mono, an installed font family, or a font file")
    parser.add_argument("--transparent", action="store_true", help="omit the background")


def run_command(args: argparse.Namespace) -> None:
    output = Path(args.output)
    suffix = "" if output.is_dir() else output.suffix.lower()
    options = {name: getattr(args, name) for name in ("theme", "width", "font_size", "font", "transparent")}
    options["title"] = not args.no_title
    if suffix not in _TABLE_SUFFIXES + _DIAGRAM_SUFFIXES:
        paths = export(model_argument.build_hierarchy(args), output, args.format, dpi=args.dpi, **options)
        main_path = next((path for path in paths if path.stem == "dag"), paths[0])
        print(f"Wrote {format_count(len(paths), 'file')} to {output}. Start with {main_path}")
        return
    if suffix in _TABLE_SUFFIXES:
        with TemporaryDirectory() as directory:
            table_path = Path(directory, output.name)
            write_table(model_argument.load_mdp(args), table_path)
            data = table_path.read_bytes()
    else:
        diagram = draw(model_argument.build_hierarchy(args), **options)
        data = diagram.render(suffix.removeprefix("."), args.dpi)
    manifest.write_output(output, data)
    print(f"Wrote {output}")
