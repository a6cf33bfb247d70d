"""Assign a role to each column of a table, from its headings."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hexq_graph.io.table.values import format_cell, is_quoted, parse_value
from hexq_graph.utils.exceptions import ModelError, make_invalid_choice_error

type Columns = Mapping[str, str | None] | str | None
"""The standard heading for some of a table's headings, or None to ignore one. As text: "from:state,to:next_state"."""

REQUIRED_COLUMNS = "a column per variable, action, next_<variable>, reward, and optionally probability, done and start"
COLUMNS_ADVICE = "other headings need the option columns, as in columns={'move': 'action'}"
# The first cells of the directives, which are optional rows above the header.
VALUES_DIRECTIVE, ACTIONS_DIRECTIVE, KEEP_LOOPS_DIRECTIVE, DISCOUNT_DIRECTIVE = (
    "values of ",
    "values of the action",
    "loops are not endings",
    "discount",
)

_NEXT_PATTERN = re.compile(r"next[\s_-]+(.*)", re.IGNORECASE | re.DOTALL)
_IGNORED_PATTERN = re.compile(r"notes?|comments?|remarks?|infos?|unnamed:_\d+|")
_ROLES = {
    **{role: role for role in ("action", "reward", "probability", "done", "start")},
    **{"prob": "probability", "terminal": "done", "terminated": "done"},
}
# Aliases apply to the columns that the standard headings leave over, so `a` beside `next_a` is a variable.
# They are matched without word separators.
_ROLE_ALIASES = {
    "action": r"(id)?actions?(id|name)?|at?|act",
    "reward": r"rewards|rt?|rew",
    "probability": r"p|pr|probs|proba|probabilities|trans(ition)?prob(ability)?",
    "done": r"(is)?(done|terminal|terminated|termination)s?",
    "episode": r"(episode|trajectory)s?(id|index|number)?|ep",
    "truncated": r"(is)?(truncated|truncation|timeout)s?",
    "step": r"t|(time)?step(id|index|number)?|time(stamp)?",
}
_STATE_ALIAS = r"(id)?(current|from|source)?(states?|obs|observations?)(id|from)?|st?|from|source|src"
_NEXT_STATE_ALIAS = (
    r"(id)?(next|new|to|target)(states?|obs|observations?|s)(id)?|(id)?(state|obs|s)(to|next|prime|['′’2]|t\+?1)"
    r"|sp|ns|to|next|target|dst|successor"
)
_NEXT_ALIASES = ("next{}", "new{}", "{}next", "{}prime", "{}'", "{}′", "{}’")
LOG_ROLES = ("episode", "truncated", "step")


@dataclass(frozen=True)
class Schema:
    """The column indices of a table.

    Attributes
    ----------
    variables
        For each variable, the index of its column and that of its next value.
    roles
        The index of "action", "reward" and, if present, "probability", "done", "start" and each of `LOG_ROLES`.
    has_next_columns
        False for a log in which the next state is that of the next row. The indices of the next values then
        follow the last column.
    """

    variables: dict[str, tuple[int, int]]
    roles: dict[str, int]
    has_next_columns: bool = field(default=True, repr=False)


def parse_schema(headings: Sequence[str], is_log: bool | None = None) -> Schema:
    """Match `headings` to variables and roles, ignoring case and word separators. `is_log` is None if unknown.

    Examples
    --------
    >>> parse_schema(["Cell", "Action", "Next cell", "Reward"])
    Schema(variables={'cell': (0, 2)}, roles={'action': 1, 'reward': 3})
    >>> parse_schema(["from", "a", "to", "r"])
    Schema(variables={'state': (0, 2)}, roles={'action': 1, 'reward': 3})
    """
    headings = [re.sub(r"\s*[\r\n]\s*", " ", heading) for heading in headings]
    unassigned, keys = dict(enumerate(headings)), [_normalize_heading(heading) for heading in headings]
    pairs = []
    for column, heading in enumerate(headings):
        if column in unassigned and (match := _NEXT_PATTERN.match(heading)):
            candidates = [other for other in unassigned if keys[other] == _normalize_heading(match[1])]
            if candidates:
                state_column = next((other for other in candidates if headings[other] == match[1]), candidates[0])
                pairs.append((state_column, column))
                del unassigned[column], unassigned[state_column]

    roles: dict[str, int] = {}
    paired_keys = {keys[column] for pair in pairs for column in pair}
    for column, heading in list(unassigned.items()):
        role = _ROLES.get(keys[column])
        if role in roles or (heading and not role and keys[column] in paired_keys):
            raise ModelError(f"the column {heading!r} is duplicated")
        if role:
            roles[role] = column
        if role or _IGNORED_PATTERN.fullmatch(keys[column]):
            del unassigned[column]

    aliases = {column: keys[column].replace("_", "") for column in unassigned}
    pairs += _pop_alias_pairs(aliases)
    for role, pattern in _ROLE_ALIASES.items():
        if role not in roles and len(columns := _match_aliases(aliases, pattern)) == 1:
            roles[role] = columns[0]
            del aliases[columns[0]]
    state_columns, next_columns = _match_aliases(aliases, _STATE_ALIAS), _match_aliases(aliases, _NEXT_STATE_ALIAS)
    if len(state_columns) == len(next_columns) == 1:
        pairs.append((state_columns[0], next_columns[0]))
        headings[state_columns[0]] = "state"
        del aliases[state_columns[0]], aliases[next_columns[0]]

    for role in ("action", "reward"):
        if role not in roles:
            raise ModelError(f"the column {role!r} is missing; a table needs {REQUIRED_COLUMNS}; {COLUMNS_ADVICE}")
    for column in aliases:
        if match := _NEXT_PATTERN.match(headings[column]):
            raise ModelError(f"the column {match[1]!r} is missing, which {headings[column]!r} needs")
    has_next_columns = bool(pairs or next_columns) or not (is_log or (is_log is None and "episode" in roles))
    if not has_next_columns:
        pairs = [(column, len(headings) + index) for index, column in enumerate(aliases)]
    elif aliases:
        raise make_unpaired_column_error(headings[next(iter(aliases))])
    if not pairs:
        raise ModelError(f"the header has no variable; a table needs {REQUIRED_COLUMNS}")

    is_capitalized = not headings[roles["action"]].islower()  # then upper case is a style, and not part of the names
    names = [_parse_variable_name(headings[column], is_capitalized) for column, _ in pairs]
    if len(set(names)) < len(names):
        raise ModelError(f"the column {max(names, key=names.count)!r} is duplicated")
    return Schema(dict(sorted(zip(names, pairs), key=lambda item: item[1])), roles, has_next_columns)


def make_unpaired_column_error(heading: str) -> ModelError:
    """Return the error for a column that has no role and no column of next values."""
    return ModelError(
        f"the column 'next_{heading}' is missing, which {heading!r} needs; "
        f"if that is not a variable, rename it to 'notes' or remove it; {COLUMNS_ADVICE}"
    )


def rename_headings(headings: Sequence[str], columns: Columns, *, is_strict: bool = True) -> list[str]:
    """Apply the option `columns`. If `is_strict`, each heading that it lists must be present.

    >>> rename_headings(["From", "move", "seed"], {"from": "state", "seed": None})
    ['state', 'move', 'notes']
    """
    if isinstance(columns, str) and all(":" in item for item in columns.split(",")):
        columns = dict(item.rsplit(":", 1) for item in columns.strip("{}").split(","))
    if not isinstance(columns, Mapping | None):
        raise ModelError(f"columns must map headings to standard headings, as in {{'from': 'state'}}, not {columns!r}")
    keys, renamed = [_normalize_heading(heading) for heading in headings], list(headings)
    for old, new in (columns or {}).items():
        if (key := _normalize_heading(str(old).strip())) in keys:
            renamed[headings.index(old) if old in headings else keys.index(key)] = str(new or "notes").strip()
        elif is_strict:
            raise ModelError(f"columns: {make_invalid_choice_error('heading', old, headings)}")
    return renamed


def score_header(cells: Sequence[str], columns: Columns = None) -> int:
    """Return how many of `cells` are known headings, or 0 if they are not a header."""
    headings = rename_headings(cells, columns, is_strict=False)
    if (reserved_count := sum(map(is_reserved_heading, headings))) >= 2:
        return reserved_count
    # An alias may also be a symbol in a map, so it takes an action, a reward and a state or a known heading.
    aliases = {column: _normalize_heading(heading).replace("_", "") for column, heading in enumerate(headings)}
    patterns = (_ROLE_ALIASES["action"], f"reward|{_ROLE_ALIASES['reward']}")
    if not all(len(_match_aliases(aliases, pattern)) == 1 for pattern in patterns):
        return 0
    other_pattern = f"{_NEXT_STATE_ALIAS}|{_ROLE_ALIASES['episode']}"
    return 2 if reserved_count or _match_aliases(aliases, other_pattern) or _pop_alias_pairs(aliases) else 0


def is_reserved_heading(cell: str) -> bool:
    """Return whether `cell` names a role or a variable's next value."""
    return _normalize_heading(cell) in _ROLES or bool(_NEXT_PATTERN.match(cell))


def format_headings(names: Iterable[str]) -> list[str]:
    """Return the headings that `parse_schema` reads as the variables `names`."""
    return [format_cell(name, quote=is_reserved_heading(name) or name.startswith("_")) for name in names]


def _match_aliases(aliases: Mapping[int, str], pattern: str) -> list[int]:
    compiled_pattern = re.compile(pattern)
    return [column for column, alias in aliases.items() if compiled_pattern.fullmatch(alias)]


def _pop_alias_pairs(aliases: dict[int, str]) -> list[tuple[int, int]]:
    """Remove and return the pairs of columns such as `x` and `x'`."""
    pairs, columns = [], {alias: column for column, alias in aliases.items()}
    for alias, column in columns.items():
        for template in _NEXT_ALIASES:
            if column in aliases and (next_column := columns.get(template.format(alias), -1)) in aliases:
                pairs.append((column, next_column))
                del aliases[column], aliases[next_column]
    return pairs


def _normalize_heading(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.casefold())


def _parse_variable_name(heading: str, is_capitalized: bool) -> str:
    if is_quoted(heading):
        return str(parse_value(heading))
    return heading.lower() if is_capitalized else heading
