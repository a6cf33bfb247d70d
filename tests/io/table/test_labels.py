from itertools import pairwise

import pytest

import hexq_graph as hq
from hexq_graph.io.table.csv import parse_csv

HEADER = "cell,action,next_cell,reward,done\n"


def parse_table(text):
    return parse_csv(text.splitlines(keepends=True))


def format_chain(labels, header=HEADER):
    return header + "".join(f"{a},go,{b},-1,{not b}\n" for a, b in pairwise([*labels, ""]))


def get_values(mdp):
    return dict(zip(*mdp.variables.values(), hq.solve_flat(mdp).values().tolist()))


@pytest.mark.parametrize(
    "labels",
    [["# 1", "# 2", "# 3"], ["# 1", "a", "b"], ["a", "# b", "c"], ["1.1", "1.10", "1.2"], ["1.10", "a", "1.1"]],
)
def test_labels_are_distinct_states_and_round_trip(tmp_path, labels):
    mdp = parse_table(format_chain(labels))
    hq.write_table(mdp, tmp_path / "chain.csv")
    assert get_values(mdp) == get_values(hq.read(tmp_path / "chain.csv")) == dict(zip(labels, [-3, -2, -1]))


@pytest.mark.parametrize("comment", ["# a note", "# a, b, c, d, e, f", "# 1,go,2,-9,False", "# 7,go,1,-9,False"])
def test_comments_and_commented_out_rows_are_ignored(comment):
    assert get_values(parse_table(format_chain(["1", "2"]) + comment)) == {1: -2, 2: -1}


def test_two_spellings_of_one_number_are_one_state():
    rows = "0.5,go,1.50,-1,no\n0.50,stop,,-5,yes\n1.5,go,,-1,yes\n1.5,stop,,-5,yes\n"
    assert get_values(parse_table(HEADER + rows)) == {0.5: -2, 1.5: -1}


@pytest.mark.parametrize(
    "header",
    [
        'cell,action,"next\ncell",reward,done\n',
        '"my\ncell",action,"next my\ncell",reward,done\n',
        'Title\ncell,action,next_cell,"reward\r\n",done\n',
        'cell,action,next_cell,reward,"\ndone"\n',
    ],
)
def test_heading_may_contain_a_quoted_newline(header):
    assert get_values(parse_table(format_chain(["a", "b"], header))) == {"a": -2, "b": -1}
    line_number = header.count("\n") + 1
    with pytest.raises(hq.ModelError, match=f"line {line_number}, column"):
        parse_table(header + "a,go,,oops,yes\n")


@pytest.mark.parametrize("name", ["# 1", "two\nlines", "two\r\nlines"])
def test_variable_names_round_trip(tmp_path, name):
    hq.write_table(hq.from_arrays([[[0, 1], [0, 1]]], [-1, 0], {name: 1}), tmp_path / "model.csv")
    assert list(hq.read(tmp_path / "model.csv").variables) == [name]


@pytest.mark.parametrize("probability", [1e-17, 1.2345678901234567e-9])
@pytest.mark.parametrize("reward", [1e12, -999_999_999_999.999, 1e-6])
def test_extreme_numbers_round_trip(tmp_path, probability, reward):
    rows = f"a,go,a,{1 - probability},-1,no\na,go,b,{probability},{reward},no\nb,go,b,1,-1,yes\n"
    parsed = parse_table("cell,action,next_cell,probability,reward,done\n" + rows)
    P = [[[1 - probability, probability, 0], [0, 0, 1], [0, 0, 1]]]
    from_arrays = hq.from_arrays(P, [[[-1, reward, 0], [0, 0, -1], [0, 0, 0]]], {"cell": ["a", "b"]}, ["go"])
    for mdp in (parsed, from_arrays):
        hq.write_table(mdp, tmp_path / "model.csv")
        cases = hq.read(tmp_path / "model.csv").cases
        assert cases.probability.tolist() == [1 - probability, probability, 1]
        assert cases.reward.tolist() == [-1, reward, -1]
