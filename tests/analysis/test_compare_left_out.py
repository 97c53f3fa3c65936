"""A comparison that reads a file says which of its rows it left out."""


def test_rows_that_were_left_out_are_named_in_the_caveat(run, tmp_path):
    rows = "listener,session,threshold_gap_ms\nA,main,3\nB,main,5\nB,pilot,9\n"
    (path := tmp_path / "people.csv").write_text(rows)
    noise = {"kind": "noise", "duration_ms": 100, "level_db_spl": 50}
    track = {"kind": "constant", "values": [1, 2, 4, 8, 16, 32], "trials": 15}
    human = {"file": str(path), "where": {"session": "main"}}
    task = {"kind": "nafc", "variable": "gap_ms", "reference": {"gap_ms": 0}, "track": track}
    spec = {
        "name": "compared",
        "stimulus": {"kind": "gap", "carrier": noise, "gap_ms": "$gap_ms"},
        "observers": {"o": {"kind": "simulated", "threshold": 4.5, "axis": "log", "spread": 0.3}},
        "procedure": task,
        "thresholds": {"fit": {"kind": "psychometric"}},
        "analyses": {"people": {"kind": "compare", "human": human}},
    }
    (caveat,) = run(spec).view("people")["caveat"]
    assert caveat.startswith("Left out: 1 of the rows of people.csv")
