"""The entry point of the `hexq` command.

Each subcommand is a module with a docstring, `add_arguments(parser)` and `run_command(args)`. Its library imports are
lazy, and only the selected subcommand adds its arguments, so `hexq --help` does not import NumPy.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from hexq_cli import course, explain, explore, export, homework, learn, model_argument, show, slides, startup
from hexq_graph import __version__

COMMANDS = {
    "show": show,
    "export": export,
    "explore": explore,
    "explain": explain,
    "slides": slides,
    "learn": learn,
    "homework": homework,
    "course": course,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return the exit status: 1 after invalid input, 130 after Ctrl-C, and otherwise 0."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as on stderr: a name may be outside the stream's encoding
    if argv is None:  # the process runs only this command
        argv = sys.argv[1:]
        startup.configure_garbage_collector()
    parser = argparse.ArgumentParser(prog="hexq", description="Find, solve and draw the HEXQ hierarchy of an MDP.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(run_command=module.run_command)
        if name in argv:
            if module not in (homework, course):
                model_argument.add_arguments(subparser)
            module.add_arguments(subparser)
    args = parser.parse_args(argv)
    try:
        if "model" in args:
            startup.import_sparse_graphs()
        args.run_command(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `hexq show taxi | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, ImportError) as error:
        print(f"hexq: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("hexq: interrupted", file=sys.stderr)
        return 130
    return 0
