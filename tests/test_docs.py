"""Follows each page of the docs that writes a file, as a reader would.

From top to bottom, in an empty folder: a block whose info line ends in `file=NAME` is saved under
that name, and blocks marked just `sh` or `python` are run. A page's Python blocks share their
variables. Any other block, such as `text`, `console` or a plain `yaml`, is only shown.

The pages about Python and plugins are followed even if they write no file. There, a block marked
`py` holds signatures, which are compared with the code.
"""

import ast
import inspect
import os
import re
import shlex
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FENCED = re.compile(r"^ *(`{3,})([^`\n]*)\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)
_FILE = re.compile(r"\bfile=(\S+)$")


def blocks(page):
    """The info line, the code, and the number of lines before the code."""
    text = page.read_text(encoding="utf-8")
    for block in FENCED.finditer(text):
        yield block[2].strip(), textwrap.dedent(block[3]), text.count("\n", 0, block.start(3))


def follow(page):
    sys.path.insert(0, "")  # as in a Python that the reader starts in this folder
    variables = {"__name__": "__main__"}
    for info, code, lines_before in blocks(page):
        placed = "\n" * lines_before + code  # so that an error names the page's own line
        if named := _FILE.search(info):
            (path := Path(named[1])).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code, encoding="utf-8")
        elif info == "sh":
            subprocess.run(["bash", "-euxo", "pipefail", "-c", placed, page], check=True)
        elif info == "python":
            exec(compile(placed, page, "exec"), variables)


@pytest.fixture
def reader(tmp_path):
    """Follows a page in a process of its own, where `hearsim` is this checkout's."""
    (commands := tmp_path / "bin").mkdir()
    (folder := tmp_path / "reader").mkdir()
    python = shlex.quote(sys.executable)
    for name, command in {"hearsim": f"{python} -m hearsim", "python": python}.items():
        (commands / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (commands / name).chmod(0o755)
    paths = {"PATH": f"{commands}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}

    def read(page):
        command = [sys.executable, "-Pu", __file__, page]
        options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, cwd=folder, env=os.environ | paths, **options)

    return read


ALL_PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("db/*.md"), *ROOT.glob("docs/**/*.md")])
PYTHON_PAGES = [ROOT / "docs/python.md", ROOT / "docs/plugins.md", *ROOT.glob("docs/plugins/*.md")]
PAGES = [
    page
    for page in ALL_PAGES
    if page in PYTHON_PAGES or any(_FILE.search(info) for info, _, _ in blocks(page))
]
PACKAGES = ["stimuli", "periphery", "central", "observers", "procedures", "analysis"]


def python_nodes(language):
    """Every syntax node in the blocks of this language on the pages about Python."""
    for page in PYTHON_PAGES:
        for info, code, _ in blocks(page):
            if info.split()[:1] == [language]:
                yield from ast.walk(ast.parse(code))


def test_the_pages_are_found():
    assert {"classify.md", "plugins.md"} <= {page.name for page in PAGES}


def test_examples_import_only_public_names():
    imports = [node for node in python_nodes("python") if isinstance(node, ast.ImportFrom)]
    own = [node for node in imports if node.module.startswith("hearsim")]
    assert own
    for node in own:
        assert node.module.removeprefix("hearsim.") in ("hearsim", *PACKAGES)
        assert {name.name for name in node.names} <= set(import_module(node.module).__all__)


def test_signatures_are_those_of_the_code():
    packages = [import_module(f"hearsim.{name}") for name in PACKAGES]
    public = {name: getattr(package, name) for package in packages for name in package.__all__}
    shown = {node.name: node for node in python_nodes("py") if isinstance(node, ast.ClassDef)}
    assert {"Periphery", "CentralStage", "ScoringObserver", "Analysis"} <= shown.keys()
    for name, node in shown.items():
        bodies = [node.body, *(shown[base.id].body for base in node.bases)]
        methods = [each for body in bodies for each in body if isinstance(each, ast.FunctionDef)]
        assert public[name].__abstractmethods__ <= {method.name for method in methods}, name
        for method in methods:
            real = getattr(public[name], method.name)
            source = textwrap.dedent(inspect.getsource(getattr(real, "fget", real)))
            written = ast.parse(source).body[0]
            assert isinstance(real, property) == bool(method.decorator_list), (name, method.name)
            assert ast.unparse(method.args) == ast.unparse(written.args)
            assert ast.unparse(method.returns) == ast.unparse(written.returns)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reader_can_follow_the_page(reader, page):
    done = reader(page)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("language", "failing"), [("sh", "false | cat\ntrue"), ("python", "assert not saved")]
)
def test_blocks_run_in_order_until_one_fails(reader, tmp_path, language, failing):
    steps = [
        ("python file=in/a.py", "print(6 * 7)"),
        ("text", "exit 1"),
        ("sh", "python in/a.py > b.txt"),
        ("python", "saved = open('b.txt').read()"),
        ("python", "print(saved, end='')"),
        (language, failing),
        ("sh", "echo too far"),
    ]
    page = tmp_path / "page.md"
    page.write_text("".join(f"```{info}\n{code}\n```\n" for info, code in steps))
    done = reader(page)
    assert (done.returncode, done.stdout) == (1, "42\n")


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
