"""Tables with other headings, and the discount row."""

import pytest

import hexq_graph as hq

ROWS = "\n0,0,0,1,1\n0,1,1,0.5,0\n0,1,0,0.5,0\n1,0,0,1,0\n1,1,1,1,4\n"
HEADER = "state,action,next_state,probability,reward"
VALUES = pytest.approx([360 / 11, 40])


@pytest.mark.parametrize(
    "header",
    [
        "idstatefrom,idaction,idstateto,probability,reward",
        "s,a,s',p,r",
        "S,A,S_next,P,R",
        "from,action,to,prob,reward",
        "State,Action,NextState,Prob,Reward",
        "obs,act,new_obs,p,rew",
        "s,a,next_state,p,r",
        "from_state,action_id,to_state,transition_probability,rewards",
    ],
)
def test_common_headings_are_recognized(header):
    assert hq.decompose(hq.read(header + ROWS, discount=0.9)).values() == VALUES


def test_alias_with_next_column_is_a_variable():
    mdp = hq.read("a,r,action,next_a,next_r,reward,done\n0,0,go,,,1,yes\n")
    assert list(mdp.variables) == ["a", "r"]


@pytest.mark.parametrize(
    "columns", [{"Von": "state", "zug": "action", "nach": "to", "lohn": "reward"}, "von:s,zug:a,nach:s',lohn:r"]
)
def test_columns_renames_headings(tmp_path, columns):
    (tmp_path / "model.txt").write_text("von,zug,nach,p,lohn" + ROWS)
    assert hq.decompose(hq.read(tmp_path / "model.txt", columns=columns, discount=0.9)).values() == VALUES


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        (HEADER, {"columns": {"form": "state"}}, "line 1: columns: unknown heading 'form'"),
        (HEADER, {"columns": ["state"]}, "columns must map"),
        (HEADER.replace("reward", "cost"), {}, "'reward' is missing.*the option columns"),
        ("discount,1.5\n" + HEADER, {}, "line 1: discount must be"),
    ],
)
def test_invalid_heading_or_option_is_rejected(header, options, message):
    with pytest.raises(hq.ModelError, match=message):
        hq.read(header + ROWS, **options)


@pytest.mark.parametrize("row", ["discount,0.9,,,", "Discount: 0.9", 'discount factor,"0,9"'])
def test_discount_row_sets_default_discount(row):
    text = f"A title\n{row}\n{HEADER}{ROWS}"
    assert (hq.read(text).discount, hq.read(text, discount=1).discount) == (0.9, 1)


@pytest.mark.parametrize("discount", [1, 0.95, 1e-7, 1 - 1e-12])
def test_write_table_keeps_discount(tmp_path, discount):
    hq.write_table(hq.domains.hanoi(2).with_discount(discount), tmp_path / "hanoi.tsv")
    assert hq.read(tmp_path / "hanoi.tsv").discount == discount
