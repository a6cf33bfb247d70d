"""Cassandra's format, checked against closed forms."""

import pytest

import hexq_graph as hq

MACHINE = """\
# A machine that wears out.
discount: 0.9
values: reward
states: good worn
actions: run repair
start: good

T: run
0.75 0.25
0.0 1.0
T: repair : * : good 1.0

R: run : good : * : * 4
R: run : worn : * : * 1
R: repair : * : * : * -2
"""
TIGER = """\
discount: 0.75
values: reward
states: L R
actions: listen open-L open-R
observations: hear-L hear-R
T:listen
identity
T: open-L uniform
T: open-R : * uniform
O: listen
0.85 0.15
0.15 0.85
O: open-L uniform
O: open-R : * : * 0.5
R: * : * : * : * -100
R: listen : * : * : * -1
R: open-L : R : * : * 10
R: open-R : L : * : * 10
"""


@pytest.fixture
def read_text(tmp_path):
    def read(text, **options):
        (tmp_path / "model.mdp").write_text(text, newline="")
        return hq.read(tmp_path / "model.mdp", **options)

    return read


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("\n", "\r\n"),
        ("T: run\n0.75 0.25\n0.0 1.0", "T:0 : * : * 0.5\nT:0:*:* 0\nT:run:0\n.75 2.5e-1\nT : run : worn : 1 1"),
        ("T: repair : * : good 1.0", "T: repair : * reset"),
        ("R: run : good : * : * 4\nR: run : worn : * : * 1", "R: run\n4 4\n99 1"),
        ("R: run : good : * : * 4", "R: run : good : * 7\nR: run : good 5 1"),
        ("start: good", "start: 1.0 0.0"),
        ("start: good", "start exclude: worn"),
    ],
)
def test_equivalent_statements_give_same_values(read_text, old, new):
    mdp = read_text(MACHINE.replace(old, new))
    assert (mdp.discount, list(mdp.starts)) == (0.9, [{"state": "good"}])
    assert hq.decompose(mdp).values() == pytest.approx([28.979592, 24.081633])


def test_costs_are_minimized_and_discount_can_be_overridden(read_text):
    mdp = read_text(MACHINE.replace("values: reward", "values: cost"), discount=0.5)
    assert hq.decompose(mdp).values() == pytest.approx([4, 4])


def test_pomdp_gives_underlying_mdp(read_text):
    mdp = read_text(TIGER)
    assert hq.decompose(mdp).values() == pytest.approx([40, 40]) and "underlying MDP" in mdp.notes[0]


@pytest.mark.parametrize(
    "statement", ["R: listen : L : * : hear-R -21", "R: listen : L : L -1 -21", "R: listen : L -1 -21 0 0"]
)
def test_reward_is_averaged_over_observations(read_text, statement):
    mdp = read_text(TIGER + statement)
    assert [mdp.outcomes({"state": state}, "listen")[0].reward for state in "LR"] == pytest.approx([-4, -1])


def test_map_with_mdp_suffix_is_still_a_map(read_text):
    assert read_text("3,4\nXXXX\nXSGX\nXXXX\n").actions == ("north", "south", "east", "west")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75 0.25", "0.75 0.15", "line 8: the probabilities of 'T: run : good' sum to 0.9"),
        ("0.75 0.25", "0.75", "line 8: expected 2 x 2 numbers, but there are 3"),
        ("0.75 0.25", "1.25 -0.25", "line 8: the probability 1.25"),
        ("* : good", "* : new", "line 11: unknown state 'new'"),
        ("T: repair : *", "T: repair : good", "no statement gives 'T: repair : worn'"),
        ("* 4", "* four", "line 13: 'four' is not a finite number"),
        ("discount: 0.9", "discount: 9", "line 2: discount must be"),
        ("discount: 0.9", "", "no 'discount:' statement"),
        ("actions:", "acts:", "line 4: .*unknown keyword, 'acts:'"),
        ("states: good worn", "states: 1000000000", "line 4: states: 1,000,000,000, and the limit"),
    ],
)
def test_invalid_file_is_rejected_with_its_line(read_text, old, new, message):
    with pytest.raises(hq.ModelError, match=message):
        read_text(MACHINE.replace(old, new))
