"""Data frames and workbooks give the same models and messages as CSV."""

import io

import pandas
import polars
import pytest
import xlsxwriter

import hexq_graph as hq
from hexq_graph.io.rows import read_rows

TABLE = """\
bank,day,action,next_bank,next_day,probability,reward,done
near,1,wade,far,1,0.5,-1.125,false
near,1,wade,near,1,0.5,-1.125,false
far,1,camp,near,2,,-1,false
near,2,wade,far,2,,-1,false
far,2,camp,,,1,20,true
"""


def write_workbook(path, rows_by_sheet):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in rows_by_sheet.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


def list_rows(text):
    frame = polars.read_csv(text.encode())
    return [frame.columns, *frame.rows()]


CONVERTERS = {
    "pandas": lambda text, _: pandas.read_csv(io.StringIO(text)),
    "pandas with nullable types": lambda text, _: pandas.read_csv(io.StringIO(text)).convert_dtypes(),
    "pandas with an index": lambda text, _: pandas.read_csv(io.StringIO(text), index_col=["bank", "day"]),
    "polars": lambda text, _: polars.read_csv(text.encode()),
    "lazy polars": lambda text, _: polars.read_csv(text.encode()).lazy(),
    "xlsx": lambda text, directory: write_workbook(
        directory / "ford.xlsx", {"About": [["Ford"]], "Ford": list_rows(text)}
    ),
}


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_model_equals_that_of_csv(convert, tmp_path):
    mdp = hq.read(convert(TABLE, tmp_path))
    assert mdp.variables == {"bank": ("near", "far"), "day": (1, 2)}
    assert hq.decompose(mdp).value({"bank": "near", "day": 1}) == pytest.approx(15.75)


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
@pytest.mark.parametrize(("old", "new"), [("20", "much"), ("far,1,0.5", "far,1,0.4"), ("near,2,,", "near,3,,")])
def test_message_equals_that_of_csv(convert, tmp_path, old, new):
    with pytest.raises(hq.ModelError) as expected:
        hq.read(TABLE.replace(old, new))
    with pytest.raises(hq.ModelError) as actual:
        hq.read(convert(TABLE.replace(old, new), tmp_path))
    assert str(actual.value).endswith(str(expected.value))


def test_list_cells_become_tuples():
    frame = polars.DataFrame({"obs": [[0, 1]], "action": [0], "next_obs": [[0, 1]], "reward": [1.0], "done": [True]})
    assert hq.read(frame).variables == {"obs": ((0, 1),)}


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (42, "not int"),
        (pandas.DataFrame(columns=["s", "s"]), "duplicated"),
        (pandas.DataFrame(columns=list_rows(TABLE)[0]), "no rows"),
    ],
)
def test_invalid_frame_is_rejected(argument, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.read(argument)


def test_workbook_may_have_margins_directives_and_several_tables(tmp_path):
    rows = [[], [None, "discount", 0.5], *([None, None, *row] for row in list_rows(TABLE))]
    rows[3][7] = "0,5"  # a decimal comma in text must not make thousands of the number -1.125
    path = write_workbook(tmp_path / "ford.xlsx", {"Old": list_rows(TABLE), "New": rows})
    with pytest.raises(hq.ModelError, match="'Old', 'New' each have a table"):
        hq.read(path)
    mdp = hq.read(path, sheet="New")
    assert (mdp.discount, mdp.cases.reward.min()) == (0.5, -1.125)


def test_error_cell_is_not_read_as_empty(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "model.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["s", "action", "next_s", "reward", "probability"])
        sheet.write_row(1, 0, [0, "go", 0, 1])
        sheet.write_formula(1, 4, "=1/0", None, "#DIV/0!")
    with pytest.raises(hq.ModelError, match="sheet 'Sheet1', line 2, column 'probability': '#DIV/0!'"):
        hq.read(tmp_path / "model.xlsx")


def test_merged_cell_applies_to_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "model.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate([["s", "action", "next_s", "reward", "done"], [0, "a", 0, 1], [0, "b", 0, 2]]):
            sheet.write_row(index, 0, row)
        sheet.merge_range(1, 4, 2, 4, "yes")
    assert hq.read(tmp_path / "model.xlsx").cases.done.tolist() == [True, True]


def test_read_rows_returns_every_row_as_text(tmp_path):
    expected = [["Class list", ""], ["", ""], ["name", "id"], ["Doe, Jo", "123"]]
    assert read_rows(write_workbook(tmp_path / "a.xlsx", {"A": [], "B": [*expected[:3], ["Doe, Jo", 123]]})) == expected
    (tmp_path / "a.csv").write_text("Class list;\n;\nname;id\nDoe, Jo;123\n")
    assert read_rows(tmp_path / "a.csv") == expected
