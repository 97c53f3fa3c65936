"""The sweep is not timed here, but it must have a row for every kind, and its rows must run."""

from benchmarks import sweep
from hearsim.study.reference import topics

TIMED_WITHIN_OTHERS = {"section", "stimulus", "layer", "network"}


def test_every_kind_has_a_small_and_a_large_row():
    rows = [row[:2] for row in sweep.all_rows()]
    lacking = [
        (family, kind)
        for family, kind, model in topics()
        if family not in TIMED_WITHIN_OTHERS
        and model.__module__.startswith("hearsim.")
        and rows.count((family, kind)) < 2
    ]
    assert not lacking, "add rows to benchmarks/sweep"


def test_a_chosen_row_is_printed_and_ranked(capsys):
    sweep.main("^import recording, 20 ms")
    table, gaps = capsys.readouterr().out.split("### Worst gaps")
    assert [line.split("|")[1] for line in table.splitlines() if "WAV" in line] == [" `recording` "]
    assert "import recording, 20 ms of WAV" in gaps
