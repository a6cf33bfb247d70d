"""The progress bar appears only for long jobs, on a terminal or in a notebook."""

import sys
import threading
import time

import pytest

from hexq_graph.utils import progress


@pytest.fixture(params=["terminal", "notebook"])
def interactive_output(request):
    return request.param


def run_job(monkeypatch, output, seconds_per_item=0.0):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: output == "terminal")
    if output == "notebook":
        monkeypatch.setattr(type(sys.stdout), "__module__", "ipykernel.iostream")
    items = []
    for item in progress.track_progress(range(2), "counting", "numbers"):
        time.sleep(seconds_per_item)
        items.append(item)
    assert items == [0, 1]


def test_short_job_prints_nothing_and_starts_no_thread(interactive_output, monkeypatch, capsys):
    threads = set(threading.enumerate())
    run_job(monkeypatch, interactive_output)
    assert capsys.readouterr() == ("", "")
    assert set(threading.enumerate()) <= threads


def test_long_job_shows_bar_after_delay(interactive_output, monkeypatch, capsys):
    monkeypatch.setattr(progress, "PROGRESS_DELAY_SECONDS", 0.05)
    run_job(monkeypatch, interactive_output, seconds_per_item=0.11)
    stdout, stderr = capsys.readouterr()
    bar_text, other_text = (stdout, stderr) if interactive_output == "notebook" else (stderr, stdout)
    assert "counting:  50%" in bar_text and other_text == ""


def test_redirected_stderr_gets_no_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PROGRESS_DELAY_SECONDS", 0)
    run_job(monkeypatch, "file")
    assert capsys.readouterr().err == ""
