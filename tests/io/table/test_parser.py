from itertools import pairwise

import numpy as np
import pytest

import hexq_graph as hq
from hexq_graph.io.table.parser import parse_table
from hexq_graph.io.table.sheet import Header

# The agent crosses a river on two consecutive days. A crossing takes 4 steps on average, at reward -1.5 each.
TABLE = """\
bank,day,action,next_bank,next_day,probability,reward,done
near,1,wade,far,1,0.25,-1.5,false
near,1,wade,near,1,0.75,-1.5,false
near,1,rest,near,1,1,-1,false
far,1,wade,near,1,1,-1,false
far,1,rest,near,2,1,-1,false
near,2,wade,far,2,0.25,-1.5,false
near,2,wade,near,2,0.75,-1.5,false
near,2,rest,near,2,1,-1,false
far,2,wade,near,2,1,-1,false
far,2,rest,far,2,1,20,true
"""
EXPECTED_VALUES = {("near", 1): 7, ("far", 1): 13, ("near", 2): 14, ("far", 2): 20}
HEADER, *ROWS = TABLE.splitlines()


@pytest.fixture
def read_table(tmp_path):
    def read_table(text, name="ford.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return hq.read(tmp_path / name, **options)

    return read_table


def transform_rows(transform):
    return "\n".join(",".join(transform(line.split(","))) for line in TABLE.splitlines())


FORMATTING_VARIANTS = {
    "clean": TABLE,
    "semicolons and decimal commas": TABLE.replace(",", ";").replace(".", ","),
    "tabs": TABLE.replace(",", "\t"),
    "quoted decimal commas": transform_rows(lambda row: [f'"{cell.replace(".", ",")}"' for cell in row]),
    "byte-order mark and CRLF": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "CR": TABLE.replace("\n", "\r"),
    "capital header": TABLE.replace(HEADER, HEADER.upper()),
    "spaced header": TABLE.replace(HEADER, HEADER.title().replace("_", " ")),
    "capital flags": TABLE.replace("true", "TRUE").replace("false", "FALSE"),
    "blank flags": TABLE.replace(",false", "").replace("true", "yes"),
    "one capital value": TABLE.replace("far,1,wade", "Far,1,Wade"),
    "capital state column": transform_rows(lambda row: [row[0].title().replace("Bank", "bank"), *row[1:]]),
    "column order": transform_rows(lambda row: row[::-1]),
    "row order": "\n".join([HEADER, *ROWS[::-1]]),
    "stray spaces": TABLE.replace(",", " ,\xa0 "),
    "blank rows": TABLE.replace("\n", "\n\n,,,,,,,\n  \n"),
    "title": "Crossing, in two days; action and reward\nsep=,\n\n" + TABLE,
    "comments": TABLE.replace("near,2,rest", "# wait, then go, at once,,,,,,,, or not\nnear,2,rest"),
    "repeated header and row": TABLE + HEADER + "\n" + ROWS[2],
    "row numbers and notes": transform_rows(lambda row: ["", *row, "notes"] if row[0] == "bank" else ["7", *row, "hm"]),
    "empty columns": transform_rows(lambda row: [*row, "", ""]),
    "integers with a decimal point": TABLE.replace(",2,", ",2.0,"),
    "fractions and percentages": TABLE.replace("0.25", "1/4").replace("0.75", "75%"),
    "minus signs": TABLE.replace("-", "\u2212"),
    "empty next state in a terminal row": TABLE.replace("far,2,1,20", ",,1,20"),
    "undefined next state in a terminal row": TABLE.replace("far,2,1,20", "home,3,1,20"),
}


@pytest.mark.parametrize("name", ["ford.csv", "ford.txt"])
@pytest.mark.parametrize("text", FORMATTING_VARIANTS.values(), ids=FORMATTING_VARIANTS)
def test_formatting_variants_give_the_same_model(read_table, text, name):
    hierarchy = hq.decompose(read_table(text, name))
    assert (hierarchy.order, hierarchy.mdp.states.count, len(hierarchy.mdp.actions)) == (["bank", "day"], 4, 2)
    assert repr(hierarchy.mdp.variables["day"]) == "(1, 2)"
    for (bank, day), value in EXPECTED_VALUES.items():
        spelling = next(each for each in hierarchy.mdp.variables["bank"] if each.lower() == bank)
        assert hierarchy.value({"bank": spelling, "day": day}) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (transform_rows(lambda row: row[:4] + row[5:]), "line 1: the column 'next_day' is missing"),
        (transform_rows(lambda row: row[1:]), "line 1: the column 'bank' is missing"),
        ("Title\n" + transform_rows(lambda row: row[:2] + row[3:]), "line 2: the column 'action' is missing"),
        (transform_rows(lambda row: row[:6] + row[7:]), "line 1: the column 'reward' is missing"),
        (transform_rows(lambda row: [*row, row[6]]), "line 1: the column 'reward' is duplicated"),
        (transform_rows(lambda row: [*row, row[0]]), "line 1: the column 'bank' is duplicated"),
        (TABLE + "far,1,wade,far,1,1,-1,false", "lines 5, 12: .*contradict.* sum to 2"),
        (TABLE + "far,1,wade,near,1,1,-2,false", "lines 5, 12: .*contradict"),
        (TABLE.replace("0.75", "0.7", 1), "lines 2, 3: .* sum to 0.95"),
        (TABLE.replace("0.25", "-0.25", 1), "line 2: .* probability is -0.25"),
        (TABLE.replace("rest,near,2", "rest,near,3", 1), r"line 6.*\(bank=near, day=3\), a state with no rows"),
        ("\n".join([HEADER, *ROWS[:8]]), r"line 7: .*\(bank=far, day=2\), a state with no rows"),
        (TABLE.replace(",20,", ",lots,"), "line 11, column 'reward': 'lots' is not"),
        (TABLE.replace(",20,", ",nan,"), "line 11, column 'reward'"),
        (TABLE.replace(",20,", ",,"), "line 11, column 'reward': the cell is empty"),
        (TABLE.replace("true", "maybe"), "line 11, column 'done'"),
        (TABLE.replace("far,1,wade,near", "far,1,wade,"), "line 5, column 'next_bank': the cell is empty"),
        (TABLE.replace("far,1,wade", "far,1,"), "line 5, column 'action': the cell is empty"),
        (TABLE.replace("0.25", "0,25"), "line 2: the row has 9 cells"),
        (TABLE.replace("far,1,wade", "farr,1,wade"), "line 5, column 'bank': 'farr' is probably a typo for 'far'"),
        (TABLE.replace("far,1,wade", "far,1,wadde"), "line 5, column 'action': 'wadde' is probably a typo for 'wade'"),
        (TABLE.replace("near,1,rest", '"near\n",1,rest').replace("true", "?"), "line 12, column 'done'"),
        (TABLE.replace("1,-1,false", '1,-1,"false', 1), "line 4: a double quote .* never closed"),
        (HEADER, "no rows under the header"),
        ("", "no header"),
    ],
)
def test_invalid_table_error_names_line_and_cause(read_table, text, message):
    with pytest.raises(hq.ModelError, match=f"ford.csv: .*{message}"):
        read_table(text)


def test_ambiguous_separator_requires_another_number_or_decimal_option(read_table):
    text = "x;action;next_x;reward;done\n0;go;0;1.500;yes\n"
    with pytest.raises(hq.ModelError, match=r"line 2.*thousands or a decimal"):
        read_table(text)
    assert [read_table(text, decimal=mark).cases.reward[0] for mark in ".,"] == [1.5, 1500]
    assert [read_table(f"{text}1;go;0;0{mark}5;yes").cases.reward[0] for mark in ".,"] == [1.5, 1500]


def test_unlisted_states_and_actions_do_not_exist(read_table):
    mdp = read_table("x,y,action,next_x,next_y,reward,done\n0,0,on,1,1,-1,\n1,1,off,,,5,true")
    assert list(mdp.states) == [{"x": 0, "y": 0}, {"x": 1, "y": 1}]
    assert mdp.outcomes({"x": 0, "y": 0}, "off") == []
    np.testing.assert_array_equal(hq.decompose(mdp).values(), [[4, -np.inf], [-np.inf, 5]])


def test_absorbing_state_is_terminal(read_table):
    mdp = read_table("x,action,next_x,reward\na,go,b,-1\nb,go,end,-2\nend,go,end,0")
    assert hq.decompose(mdp).values().tolist() == [-3, -2, 0]
    assert mdp.outcomes({"x": "b"}, "go")[0].done


def test_names_are_case_sensitive_if_table_requires_it(read_table):
    assert read_table("x,action,next_x,reward,done\na,go,A,-1,\nA,go,,-1,yes").variables == {"x": ("a", "A")}
    with pytest.raises(hq.ModelError, match="differ only in case"):
        read_table("x,action,next_x,reward,done\ns,go,a,-1,\na,go,A,-1,\nA,stop,,-1,yes")


@pytest.mark.parametrize(
    "names", [["round1", "round2", "round3"], ["room A", "room B", "room C"], ["s12", "s2", "s21"]]
)
def test_numbered_names_are_not_typos(read_table, names):
    first, middle, last = names
    rows = [f"{first},east,{middle},-1,", f"{middle},east,{last},-1,", f"{middle},west,,0,yes", f"{last},west,,5,yes"]
    assert hq.decompose(read_table("\n".join(["x,action,next_x,reward,done", *rows]))).value({"x": first}) == 3


@pytest.mark.slow
def test_state_index_does_not_overflow_with_70_variables(read_table):
    names = [f"v{index}" for index in range(70)]
    states = [["1"] * ones + ["0"] * (70 - ones) for ones in range(71)]
    rows = [[*state, "go", *next_state, "-1"] for state, next_state in pairwise(states)]
    table = [[*names, "action", *(f"next_{name}" for name in names), "reward"], *rows]
    mdp = read_table("\n".join(map(",".join, [*table, [*states[-1], "go", *states[-1], "0"]])))
    assert hq.decompose(mdp).value(dict.fromkeys(names, 0)) == -70


def test_rows_of_cells_parse_without_a_file():
    header, rows = Header(HEADER.split(",")), [tuple(row.split(",")) for row in ROWS]
    solution = hq.solve_flat(parse_table(header, enumerate(rows, start=2)))
    assert {key: solution.value(dict(zip(["bank", "day"], key))) for key in EXPECTED_VALUES} == pytest.approx(
        EXPECTED_VALUES
    )
    with pytest.raises(hq.ModelError, match="line 40, column 'reward'"):
        parse_table(header, [(40, rows[0][:6])])


def test_read_accepts_table_text():
    assert hq.read(TABLE).states.count == 4


def test_unknown_options_and_formats_are_rejected(read_table):
    with pytest.raises(hq.ModelError, match="unknown option 'tile'; choose from 'columns'"):
        read_table(TABLE, tile=3)
    with pytest.raises(hq.ModelError, match="not a readable workbook"):
        read_table(TABLE, "ford.xlsx")
    with pytest.raises(hq.ModelError, match=r"this is not .*a table"):
        read_table("Dear diary", "notes.txt")


@pytest.mark.slow
def test_size_limits_are_enforced(read_table):
    with pytest.raises(hq.LimitError, match="rows: 21,000,010"):
        read_table(TABLE + "\n" * 21_000_000)
    with pytest.raises(hq.LimitError, match="states times actions"):
        read_table("x,action,next_x,reward\n" + "".join(f"{x},{x},0,-1\n" for x in range(5000)))
