import pytest

import hexq_graph as hq
from hexq_graph.io.files import SourceFile

TABLE = "room,action,next_room,reward,done\r\n{0},go,exit,-1.5,false\r\nexit,go,,-2,true\r\n"
WESTERN_NAMES = [
    "entrée",
    "café",
    "Küche",
    "Straße",
    "baño",
    "sótão",
    "città",
    "cœur",
    "Ærø",
    "på",
    "5 €",
    "l\u2019île",
]


def read_text(path, data):
    path.write_bytes(data)
    return SourceFile(path).open_text().read()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_short_tables_keep_their_names(tmp_path, encoding):
    path = tmp_path / "rooms.csv"
    for name in WESTERN_NAMES:
        path.write_bytes(TABLE.format(name).encode(encoding))
        assert hq.solve_flat(hq.read(path)).value({"room": name}) == -3.5


@pytest.mark.parametrize(
    "prefix",
    ["", "BMI,", "ID3,", "MZ,", "OTTO,", "RIFF,", "GIF89a,", "the ftyp,", "+/v8,", "# coding: cp1252\n", "\x1b"],
)
def test_valid_utf8_is_decoded_as_utf8(tmp_path, prefix):
    for name in ["hall", "é", "Ã©", "Ω", "部屋", "🚕", "~{ab~}", "+AGE-"]:
        text = prefix + TABLE.format(name)
        assert read_text(tmp_path / "rooms.csv", text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.slow
def test_first_non_ascii_character_may_be_at_the_end_of_a_large_file(tmp_path, encoding):
    text = "hall,go,hall,-1\n" * 100_000 + "café\n"
    assert read_text(tmp_path / "rooms.csv", text.encode(encoding)) == text


def test_binary_file_is_rejected(tmp_path):
    (tmp_path / "rooms.csv").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(hq.ModelError, match=r"rooms\.csv: the file is not UTF-8, UTF-16 or Windows-1252"):
        hq.read(tmp_path / "rooms.csv")
