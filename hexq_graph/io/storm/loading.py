"""Load a file as a sparse stormpy model, and pass it to `convert_model`."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hexq_graph.io.files import SourceFile
from hexq_graph.io.storm.conversion import MAX_STATES, SIZE_ADVICE, StormOptions, check_model_type, convert_model
from hexq_graph.model.mdp import MDP
from hexq_graph.utils.exceptions import LimitError, ModelError
from hexq_graph.utils.extras import import_extra

_SIBLING_SUFFIXES = {
    "labels": (".lab",),
    "state_rewards": (".srew", ".state.rew"),
    "transition_rewards": (".trew", ".trans.rew"),
    "choice_labels": (".chlab",),
}


@dataclass(frozen=True, kw_only=True)
class PrismOptions(StormOptions):
    """The options of a PRISM program. `constants` gives its undefined constants, as a mapping or as "N=3,p=0.5"."""

    constants: Mapping[str, Any] | str | None = None


@dataclass(frozen=True, kw_only=True)
class ExplicitOptions(StormOptions):
    """The options of a ``.tra`` file: the paths of its other files. By default, those beside it with the same stem."""

    labels: str | Path | None = None
    state_rewards: str | Path | None = None
    transition_rewards: str | Path | None = None
    choice_labels: str | Path | None = None


def resembles_prism_program(text: str) -> bool:
    """Return whether `text` declares a module and a variable or a command."""
    return bool(re.search(r"(?<!\S)module\s+\w+", text) and re.search(r"\bendmodule\b|\(\s*\w+'\s*=", text))


def resembles_drn_file(text: str) -> bool:
    """Return whether `text` has the header of a DRN file."""
    return "@type:" in text and "@nr_states" in text


def resembles_explicit_file(text: str) -> bool:
    """Return whether `text` starts with a model type and a transition."""
    return bool(re.match(r"(?i)\s*(mdp|dtmc|ctmc|ma)\s+\d+\s+\d+\s+[\d.]", text))


def read_prism_program(source: SourceFile, options: PrismOptions) -> MDP:
    """Build the reachable states of a PRISM program."""
    with _open_storm(source) as (stormpy, path):
        program = stormpy.parse_prism_program(path, prism_compatibility=True, simplify=False)
        check_model_type(program)
        if options.constants:
            program = stormpy.instantiate_constants(program, options.constants)[0]
        if names := [constant.name for constant in program.get_undefined_constants()]:
            example = ",".join(f"{name}=..." for name in names)
            raise ModelError(f"the program has undefined constants; give the option constants='{example}'")
        goal = options.parse_goal({label.name for label in program.labels}, program)
        # Given only one formula, Storm would drop the actions of the states that satisfy it.
        builder_options = stormpy.BuilderOptions([] if goal is None else [goal.get_raw_formula()] * 2)
        for part in ("all_labels", "all_reward_models", "state_valuations", "choice_labels", "choice_origins"):
            getattr(builder_options, f"set_build_{part}")(True)
        builder_options.set_add_out_of_bounds_state(True)
        limits = stormpy.developer.ExplicitModelBuilderOptions[float]()
        limits.exploration_state_limit, limits.fix_deadlocks = MAX_STATES + 1, True
        description = stormpy.io.SymbolicModelDescription(program)
        model = stormpy.developer.make_explicit_model_builder[float](description, builder_options, None, limits).build()
        if model.nr_states > MAX_STATES:
            raise LimitError(f"the program has more than {MAX_STATES:,} reachable states, the limit; {SIZE_ADVICE}")
        if model.labeling.contains_label("out_of_bounds") and list(model.labeling.get_states("out_of_bounds")):
            raise ModelError("an update takes a variable out of its declared range")
        return convert_model(model, options, program)


def read_drn_file(source: SourceFile, options: StormOptions) -> MDP:
    """Read a file in Storm's DRN format."""
    with _open_storm(source) as (stormpy, path):
        parser_options = stormpy.io.DirectEncodingParserOptions()
        parser_options.build_choice_labeling = "@nr_choices" in source.sample
        return convert_model(stormpy.build_model_from_drn(path, options=parser_options), options)


def read_explicit_files(source: SourceFile, options: ExplicitOptions) -> MDP:
    """Read a ``.tra`` file in Storm's explicit format, with its labels and rewards."""
    paths = {}
    for option, suffixes in _SIBLING_SUFFIXES.items():
        siblings = (source.path.with_suffix(suffix) for suffix in suffixes)
        paths[option] = getattr(options, option) or next(filter(Path.is_file, siblings), None)
    if paths["labels"] is None:
        raise ModelError(f"{source.path.with_suffix('.lab').name} is missing; give its path as the option labels")
    with _open_storm(source) as (stormpy, path):
        paths = {
            option: each and _write_utf8_copy(SourceFile(Path(each)), path.parent) for option, each in paths.items()
        }
        labels, choice_labels = paths.pop("labels"), paths.pop("choice_labels")
        parser_options = stormpy.io.ExplicitModelParserOptions()
        parser_options.fix_deadlocks, parser_options.build_choice_labels = True, choice_labels is not None
        model = stormpy.build_model_from_explicit(
            path, labels, choice_labeling=choice_labels, options=parser_options, **paths
        )
        return convert_model(model, options)


@contextmanager
def _open_storm(source: SourceFile) -> Iterator[tuple[Any, Path]]:
    """Yield stormpy and a path that it can read. Storm's errors become `ModelError`, and are not also printed."""
    stormpy = import_extra("stormpy", "storm")
    log_level = stormpy.developer.get_log_level()
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.OFF)
    with tempfile.TemporaryDirectory() as directory:
        try:
            yield stormpy, _write_utf8_copy(source, Path(directory))
        except (RuntimeError, stormpy.exceptions.StormError) as error:
            message = re.sub(r"^\w+Exception: ", "", str(error)).replace(f"{directory}/", "").strip()
            raise ModelError(re.sub(r"Parsing error at (\d+):(\d+): *", r"line \1, column \2: ", message)) from None
        finally:
            stormpy.developer.set_log_level(log_level)


def _write_utf8_copy(source: SourceFile, directory: Path) -> Path:
    """Storm accepts no byte order mark, UTF-16 or trailing space, and requires a final newline."""
    path = directory / source.path.name
    path.write_text("".join(f"{line.rstrip()}\n" for line in source.open_text()), encoding="utf-8", newline="")
    return path
