"""The examples on pages that cannot be followed from top to bottom, each checked by itself."""

import ast
import re
import shlex
import shutil
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import soundfile

from hearsim.analysis import Analysis, ThresholdRule
from hearsim.analysis.measure.measure import Measure
from hearsim.cli import main
from hearsim.commands.parsing import Command
from hearsim.commands.program import program
from hearsim.engine.executors.job_queue import JobQueue
from hearsim.observers import Observer
from hearsim.observers.cnn_networks import Network
from hearsim.periphery import Periphery
from hearsim.periphery.listener import Listener
from hearsim.procedures import Procedure
from hearsim.protocol.protocol import load
from hearsim.protocol.reading.document import Document
from hearsim.protocol.reading.outline import Outline
from hearsim.stimuli import Stimulus
from tests.examples import ROOT, write
from tests.test_docs import ALL_PAGES, PAGES, blocks

SINGLE = {"stimulus": Stimulus, "periphery": Periphery, "procedure": Procedure, "network": Network}
NAMED = {
    "listeners": Listener,
    "observers": Observer,
    "thresholds": ThresholdRule,
    "measures": Measure,
    "analyses": Analysis,
}
ONLY_IMPORTED = {"fitting.md"}
"""Its fit takes minutes."""


def pages_with(*languages):
    found = [page for page in ALL_PAGES if any(info in languages for info, _, _ in blocks(page))]
    return [pytest.param(page, id=str(page.relative_to(ROOT))) for page in found]


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A folder with the files that the pages take a reader to have."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    shutil.copy(ROOT / "specs" / "gap-detection.yaml", tmp_path)
    syllables = 0.1 * random.normal(size=12_000) * np.sin(np.arange(12_000) / 1000)
    soundfile.write("sentence.wav", syllables, 16_000)
    factors = {"listener": ["a", "b"], "level_db_spl": [30, 70], "subject": range(3)}
    table = pd.MultiIndex.from_product(factors.values(), names=list(factors)).to_frame()
    table.assign(threshold=random.random(12)).to_csv("thresholds.csv", index=False)
    write(tmp_path / "clinic.csv", "level_db_spl,threshold_ms\n30,6\n70,3\n")
    write(tmp_path / "trials.csv", "gap_ms,correct\n" + "1,0\n1,1\n8,1\n8,1\n" * 5)
    write(tmp_path / "ears.csv", "frequency_hz,threshold_db_hl\n500,20\n4000,50\n")
    return tmp_path


def is_complete(data):
    """Whether a component stands by itself: no `$name`, and no file or plugin of the reader's."""
    return not re.search(r"'\$|\.xlsx|'(each|corpus)':|'denoise'", repr(data))


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_the_yaml_is_valid(page, files):
    for info, code, _ in blocks(page):
        if info != "yaml":
            continue
        data = Document.read(path := write(files / "block.yaml", code)).data
        if "name" in data:
            load(path)
            continue
        if "system" in data:
            assert set(data) <= set(JobQueue.model_fields)  # its values need a real cluster
            continue
        assert set(data) <= {*Outline.model_fields, "aid", "corpus", "free", "network"}
        parts = [(family, data[key]) for key, family in SINGLE.items() if key in data]
        parts += [(family, v) for key, family in NAMED.items() for v in data.get(key, {}).values()]
        for family, part in parts:
            if is_complete(part):
                built = family.model_validate(
                    {k: v for k, v in part.items() if k not in ("training", "central")}
                )
                if family is Stimulus:
                    built.check(100_000)


@pytest.mark.parametrize(
    "page", [each for each in pages_with("python") if each.values[0] not in PAGES]
)
def test_the_python_runs(page, files):
    variables = {"__name__": __name__}
    for info, code, lines_before in blocks(page):
        if info == "python":
            tree = ast.parse("\n" * lines_before + code)
            if page.name in ONLY_IMPORTED:
                tree.body = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
            exec(compile(tree, page, "exec"), variables)


@pytest.mark.parametrize("page", pages_with("sh", "console", "text", ""))
def test_the_commands_parse(page, monkeypatch):
    monkeypatch.setattr(Command, "invoke", lambda command, context: None)
    for _, code, _ in blocks(page):
        joined = re.sub(r"\\\n|\n(?=    FROM )", " ", code)
        for line in re.findall(r"(?:^|^\$ |&& )hearsim ([^&\n]*)", joined, re.MULTILINE):
            without_optional = re.sub(r"\[--[^]]*\]", "", line)
            assert main(shlex.split(without_optional, comments=True)) == 0, line


def test_the_modules_and_paths_that_are_named_exist():
    text = "\n".join(page.read_text(encoding="utf-8") for page in ALL_PAGES)
    modules = re.findall(r"python -m (tools\.\w+)", text)
    modules += map(".".join, re.findall(r"python -m (benchmarks|replications) ([a-z]\w*)", text))
    paths = re.findall(r"\b(?:specs|tests|benchmarks)/[\w/-]+\.(?:py|yaml)", text)
    assert modules
    assert paths
    assert not [name for name in modules if not find_spec(name)]
    assert not [path for path in paths if not (ROOT / path).exists()]


def test_every_command_is_listed():
    text = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `hearsim (\w+)", text, re.MULTILINE)) == set(program.commands)


def test_the_readme_shows_the_protocol_that_the_demo_runs(tmp_path):
    code = next(code for info, code, _ in blocks(ROOT / "README.md") if info == "yaml")
    shown, run = load(write(tmp_path / "shown.yaml", code)), load(ROOT / "specs/gap-detection.yaml")
    assert [c.at(4).content_key for c in shown.cells] == [c.at(4).content_key for c in run.cells]
