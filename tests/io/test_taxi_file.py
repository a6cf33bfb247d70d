import pytest

import hexq_graph as hq

# 0 | 1   2     The passenger starts at 0 or 5, and the destination is 1 or 2.
# 3   4   5
TAXI_FILE = "a=2\nb=3\nc=6\nd=3\ne=0,-1,5\nf=2\ng=1,2\nh=1-0\ni=-3\nj=-0.5\nk=-7\nl=-8\nm=30\n"


@pytest.fixture
def read_taxi(tmp_path):
    def read_taxi(text, **options):
        (tmp_path / "taxi.txt").write_bytes(text.encode())
        return hq.read(tmp_path / "taxi.txt", **options)

    return read_taxi


@pytest.mark.parametrize(
    "text",
    [
        TAXI_FILE,
        "\ufeff" + TAXI_FILE.replace("\n", " \r\n\r\n"),
        "My taxi\n=======\n# rows=9\n" + TAXI_FILE.replace("\n", "  # a remark\n"),
        TAXI_FILE.replace("=", " = ").replace(",", " ; ").replace("1-0", "1 - 0,").replace("0.5", "0,5"),
        TAXI_FILE.replace("a=", "columns=").replace("b=", "rows=").replace("i=", "αμοιβή="),
    ],
)
def test_settings_are_read_by_position(read_taxi, text):
    mdp = read_taxi(text)
    assert mdp.variables == {"taxi": tuple(range(6)), "passenger": (0, 5, "taxi"), "destination": (1, 2)}
    state = {"taxi": 0, "passenger": 5, "destination": 1}
    assert [mdp.outcomes(state, action)[0].reward for action in ("east", "south", "pickup", "putdown")] == [
        -3,
        -0.5,
        -7,
        -8,
    ]
    assert hq.decompose(mdp).value(state | {"passenger": 0}) == 30 - 4 * 0.5  # pick up, then round the wall


def test_no_walls_and_options(read_taxi):
    assert (
        hq.decompose(read_taxi(TAXI_FILE.replace("1-0", ""))).value({"taxi": 0, "passenger": 0, "destination": 1}) == 29
    )
    assert list(read_taxi(TAXI_FILE, row_col=True, slip=0.2).variables)[:2] == ["row", "col"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1-0", "2-3", "line 8 .*2-3 is not between neighbouring cells"),
        ("1-0", "1", "line 8 .*two cells"),
        ("c=6", "c=7", "line 3 .*6 actions"),
        ("d=3", "d=4", "line 5 .*length 3, but the previous setting is 4"),
        ("g=1,2", "g=1,6", "line 7 .*6 is not a cell"),
        ("g=1,2", "g=1,1", "line 7 .*twice"),
        ("a=2", "a=2.5", "line 1 .*must be an integer"),
        ("m=30", "m=lots", "line 13 .*not a finite number"),
        ("m=30", "", "line 12: the file ends after 12 settings"),
        ("m=30", "m=30\nn=1", "line 14"),
        ("k=-7", "k -7", "line 11: expected name=value"),
        ("a=2", "a=2000000000", "limit"),
    ],
)
def test_invalid_file_error_names_line_and_cause(read_taxi, old, new, message):
    with pytest.raises(hq.ModelError, match=message):
        read_taxi(TAXI_FILE.replace(old, new))
