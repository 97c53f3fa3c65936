"""What command lines parse to, and what the shell is offered to complete them."""

import shlex

import pytest

from hearsim.cli import main
from hearsim.commands.human import human
from hearsim.commands.parsing import Command
from hearsim.commands.program import program

BATTERY = {"fit_on": "intensity", "preset": "quick"}
REPORT = {"name": "gap", "formats": ["svg", "pdf"]}
IMPORT = {"file": ("a.csv",)}


@pytest.fixture
def parsed(monkeypatch):
    """Collect the values that commands are given, without the empty ones, and run nothing."""
    found = []

    def invoke(command, context):
        found.append({name: value for name, value in context.params.items() if value})

    monkeypatch.setattr(Command, "invoke", invoke)
    return found


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("describe dip --plugin a.py --plugin=b.py", {"kind": "dip", "plugin": ("a.py", "b.py")}),
        ("run --preset a p --workers 2 --preset b", {"spec": "p", "preset": "b", "workers": 2}),
        ("run p --set a.b=1 --set=c=-3", {"spec": "p", "set": ("a.b=1", "c=-3")}),
        ("run --db= p", {"spec": "p"}),
        ("run -- -p.yaml", {"spec": "-p.yaml"}),
        ("run '~/*.yaml' --db '$HOME/%TEMP%'", {"spec": "~/*.yaml", "db": "$HOME/%TEMP%"}),
        ("battery --list", BATTERY | {"only_list": True}),
        (
            "battery --tasks a b --fit-on e --tasks c --tasks=d",
            BATTERY | {"tasks": ("a", "b", "c", "d"), "fit_on": "e"},
        ),
        ("battery --observer a --observer '{b: 1}'", BATTERY | {"observer": ("a", "{b: 1}")}),
        ("report gap --formats SVG,png", REPORT | {"formats": ["svg", "png"]}),
        ("report gap -o a.html", REPORT | {"output": "a.html"}),
        ("report gap -o=a.html", REPORT | {"output": "a.html"}),
        ("report '-omy report.html' gap", REPORT | {"output": "my report.html"}),
        ("report '--output=my report.html' gap", REPORT | {"output": "my report.html"}),
        ("sql 'SELECT -1' -o -", {"query": "SELECT -1", "output": "-"}),
        ("sql '-- all rows\nFROM t' --db x", {"query": "-- all rows\nFROM t", "db": "x"}),
        ("sql '--some\nFROM t WHERE a=1'", {"query": "--some\nFROM t WHERE a=1"}),
        ("runs", {"action": "list"}),
        ("runs --db x diff a b", {"action": "diff", "names": ("a", "b"), "db": "x"}),
        ("cache", {"action": "show"}),
        ("cache clear learned examples", {"action": "clear", "shelves": ("learned", "examples")}),
        ("pretrain --tasks 2 w --seed -3", {"output": "w", "tasks": 2, "seed": -3}),
        ("human import --replace a.csv b.csv", {"file": ("a.csv", "b.csv"), "replace": True}),
        (
            "human import a.csv --missing -99 --missing -.5 --missing - --missing=-inf",
            IMPORT | {"missing": ("-99", "-.5", "-", "-inf")},
        ),
        (
            "human import a.csv --column 'threshold = JND' --value=-1=no --where a=b=c",
            IMPORT
            | {"columns": {"threshold": "JND"}, "values": {"-1": "no"}, "where": {"a": "b=c"}},
        ),
        ("human import a.csv --caveat '-ve is better'", IMPORT | {"caveat": "-ve is better"}),
    ],
)
def test_a_line_parses_to_its_values(parsed, line, expected):
    assert main(shlex.split(line)) == 0
    assert parsed == [expected]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Commands:"),
        ("human", "Commands:"),
        ("nothing", "No such command"),
        ("run", "SPEC"),
        ("run p q", "extra argument"),
        ("run p --work 2", "--workers"),
        ("run p --workers 0", "a whole number from 1, not '0'"),
        ("run p --workers -1", "a whole number from 1, not '-1'"),
        ("run p --workers", "'--workers' needs a value"),
        ("run p --db --workers=2", "'--db' needs a value"),
        ("run p --db -- x", "'--db' needs a value"),
        ("plan p --scheduler x", "No such option"),
        ("battery --list=1", "does not take a value"),
        ("battery --tasks --list", "'--tasks' needs a value"),
        ("battery --tasks a --list b", "extra argument"),
        ("battery --observer a b", "extra argument"),
        ("sql q --format xml", "'xml' is not one of"),
        ("cache responses", "'responses' is not one of"),
        ("human import", "FILE"),
        ("human import a.csv --name --replace", "'--name' needs a value"),
        ("human import a.csv --column threshold", "two parts with ="),
        ("human import a.csv --value 1=yes --value 1=no", "'1' is given two meanings"),
    ],
)
def test_a_bad_line_runs_nothing_and_gives_status_2(parsed, capsys, line, cause):
    assert main(shlex.split(line)) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert (parsed, printed.out) == ([], "")


@pytest.mark.parametrize("name", [*program.commands, *(f"human {each}" for each in human.commands)])
def test_every_command_has_help(capsys, name):
    assert main([*name.split(), "-h"]) == 0
    assert capsys.readouterr().out.startswith(f"Usage: hearsim {name} [OPTIONS]")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ru", "plain,run plain,runs"),
        ("human i", "plain,import"),
        ("run p.yaml --pr", "plain,--preset"),
        ("run sp", "file,sp"),
        ("run --preset smoke sp", "file,sp"),
        ("run p.yaml --cache ", "dir,"),
        ("new gap", "plain,gap-detection"),
        ("describe bruce", "plain,bruce2018"),
        ("cache clear responses l", "plain,learned"),
        ("battery --observer temp", "plain,template"),
        ("battery --periphery temp", "file,temp"),
        ("battery --tasks pi", "plain,pitch"),
        ("battery --tasks pitch pa", "plain,pattern"),
        ("battery --tasks pitch --li", "plain,--list"),
    ],
)
def test_the_shell_is_offered_completions(monkeypatch, capsys, line, offered):
    monkeypatch.setenv("_HEARSIM_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"hearsim {line}")
    monkeypatch.setenv("COMP_CWORD", str(line.count(" ") + 1))
    assert main([]) == 0
    assert capsys.readouterr().out.split() == offered.split()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_gets_its_completion_script(monkeypatch, capsys, shell):
    monkeypatch.setenv("_HEARSIM_COMPLETE", f"{shell}_source")
    assert main([]) == 0
    assert f"_HEARSIM_COMPLETE={shell}_complete" in capsys.readouterr().out
