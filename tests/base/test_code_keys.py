"""What a key covers, against grimp's graph of imports and against what Python really imports."""

import os
import shutil
import sys
from importlib import import_module, invalidate_caches
from types import ModuleType

import grimp
import pytest

from hearsim.base.code import keys as code_keys
from hearsim.base.code import libraries, memo, syntax, user_modules
from hearsim.base.code.keys import code_key, dependencies
from hearsim.base.code.syntax import summarise
from hearsim.base.errors import InputError
from hearsim.observers import Cnn, Energy
from hearsim.periphery import Bruce2018
from tests.examples import write


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("hearsim", include_external_packages=True, cache_dir=None)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Writes modules to a folder on the path, and keys `plugin` as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def reset():
        names = {path.stem for path in tmp_path.iterdir()}
        user_modules.unload(names)
        for name in [each for each in user_modules.known if each.partition(".")[0] in names]:
            del user_modules.known[name]
        for clear in (code_keys.forget, libraries.version.cache_clear, invalidate_caches):
            clear()
        os.utime(tmp_path, (0, next(ticks)))  # importlib.metadata remembers a folder by its time

    def key(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            write(tmp_path / name, text)
        reset()
        import_module("plugin")
        return code_key("plugin")

    ticks = iter(range(1000))
    yield key
    reset()


def test_every_import_that_grimp_finds_is_seen(graph):
    for module in (each for each in graph.modules if each.startswith("hearsim.")):
        summary = code_keys._own_summary(module)
        seen = [*summary.imports, *summary.exports.values()]  # Exports include wording's imports.
        for imported in graph.find_modules_directly_imported_by(module) - {"hearsim"}:
            assert any(f"{each}.".startswith(f"{imported}.") for each in seen), (module, imported)


def test_each_library_of_the_science_and_the_engine_is_listed_or_is_known_not_to_compute(graph):
    plumbing = "cachetools dask_jobqueue distributed loky platformdirs psutil threadpoolctl"
    tables = "charset_normalizer pandas python_calamine safetensors"
    packages = "base stimuli periphery observers procedures analysis engine"
    used = {
        imported
        for package in packages.split()
        for module in graph.find_descendants(f"hearsim.{package}")
        for imported in graph.find_modules_directly_imported_by(module)
        if not imported.startswith("hearsim") and imported not in sys.stdlib_module_names
    }
    known = {*libraries.LIBRARIES, *libraries.NOT_COMPUTING, *plumbing.split(), *tables.split()}
    assert used <= known


def test_a_component_depends_on_the_libraries_that_it_uses():
    nerve, network = (dependencies(each.__module__).libraries for each in (Bruce2018, Cnn))
    assert {"numpy", "numba", "llvmlite", "soxr"} <= nerve
    assert nerve.isdisjoint({"torch", "scikit-learn", "matplotlib", "duckdb"})
    assert "torch" in network


PACKAGE = {
    "pack/__init__.py": "A = 1",
    "pack/part/__init__.py": "B = 1",
    "pack/part/leaf.py": "from .. import other\nfrom ..third import *\nC = 1",
    "pack/other.py": "import helper",
    "pack/third.py": "def f():\n    from .bare.deep import D",
    "pack/bare/deep.py": "D = 1",
    "pack/unused.py": "E = 1",
    "helper.py": "F = 1",
    "bystander.py": "G = 1",
}


@pytest.mark.parametrize(
    "statement",
    [
        "import os, helper",
        "x = 1; import pack.part.leaf as leaf",
        "from pack.part import leaf",
        "from pack.part.leaf import *",
        "from pack import (\n    other,  # )\n    third,\n)",
        "if True: import pack.other",
        "def f():\n    try:\n        import pack.part\n    except ImportError:\n        pass",
        "import importlib\ndef f(): importlib.import_module('pack.part.leaf')",
        "from importlib import import_module\nimport_module('.other', package='pack')",
        "f = lambda: __import__('helper')",
    ],
)
def test_a_key_changes_with_exactly_the_files_that_python_imports(lab, statement):
    first = lab(PACKAGE | {"plugin.py": statement})
    for name in ("plugin", "pack.third"):
        getattr(sys.modules.get(name), "f", lambda: None)()
    paths = [str(getattr(module, "__file__", "")) for module in list(sys.modules.values())]
    home = os.path.dirname(sys.modules["plugin"].__file__)  # noqa: PTH120
    imported = {name for name in PACKAGE if os.path.join(home, *name.split("/")) in paths}  # noqa: PTH118
    changing = {n for n, text in PACKAGE.items() if lab(PACKAGE | {n: f"{text}\nZ = 2"}) != first}
    assert changing == imported != set()


def test_an_import_by_a_computed_name_or_through_a_changed_path_is_covered(lab, tmp_path):
    by_name = "from importlib import import_module\ndef f(name): import_module(name)"
    assert lab({"plugin.py": by_name, "helper.py": "F = 1"}) != lab({"helper.py": "F = 2"})
    by_path = f"import sys\nsys.path.append({str(tmp_path / 'lib')!r})\nimport aside"
    try:
        assert lab({"plugin.py": by_path, "lib/aside.py": "", "aside.txt": ""}) != lab(
            {"lib/aside.py": "F = 2"}
        )
    finally:
        sys.path[:] = [each for each in sys.path if each != str(tmp_path / "lib")]


def test_a_module_that_hides_one_of_the_standard_library_is_covered(lab):
    assert lab({"plugin.py": "import this", "this.py": "F = 1"}) != lab({"this.py": "F = 2"})


def installed(name, version, requires=""):
    text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
    return {f"{name}-1.dist-info/METADATA": text}


def test_a_plugins_library_counts_by_its_version_unless_it_was_installed_from_a_folder(lab):
    front = installed("front", "1.0", "Requires-Dist: back>=1\n")
    keys = [
        lab({"plugin.py": "import front", "front.py": ""} | front | installed("back", "1.0")),
        lab(installed("back", "1.1")),
        lab(installed("front", "2.0")),
        lab({"front-1.dist-info/direct_url.json": "{}"}),
        lab({"front.py": "F = 1"}),
    ]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize(
    "statement",
    [
        "from hearsim.observers import Energy",
        "import hearsim.observers.detectors.energy",
        "import hearsim\ndef f(): hearsim.observers.Energy",
    ],
)
def test_a_plugin_depends_on_the_part_of_hearsim_that_it_uses(lab, statement):
    lab({"plugin.py": statement})
    code = dependencies("plugin").code
    assert dependencies(Energy.__module__).code.keys() <= code.keys()
    assert Cnn.__module__ not in code


@pytest.mark.parametrize(
    "statement", ["from hearsim.observers import *", "from hearsim import observers"]
)
def test_a_plugin_that_takes_a_whole_package_depends_on_all_of_it(lab, statement):
    lab({"plugin.py": statement})
    assert {Cnn.__module__, Energy.__module__} <= dependencies("plugin").code.keys()


CODE = """
class Ear:
    width: int = 3
    def respond(self, x):
        return f(x, 'a') * 2
"""
REWORDED = '''"""A module."""
from hearsim.base.methods import Citation, number

PAPER = Citation("Somebody, 2000")

class Ear:
    """An ear."""
    width: int = (3)  # bins
    """Its width."""

    def methods_text(self):
        return f"{number(self.width)} bins ({PAPER})"

    def respond(self, x):
        return f(
            x, "a",
        ) * 2
'''


def test_comments_docstrings_layout_and_the_wording_of_methods_do_not_count():
    assert summarise(REWORDED.encode(), "")[:2] == summarise(CODE.encode(), "")[:2]


def test_all_that_can_change_a_result_counts():
    values = ["2", "3", "2.0", "'2'", "-2", "None", "True", "0", "''", "()", "[]", "x[:1]", "x[1:]"]
    sources = [CODE.replace("* 2", f"* {value}") for value in values]
    calling = REWORDED.replace("* 2", "* len(self.methods_text())")
    sources += [calling, calling.replace(" bins (", " steps ("), calling.replace("2000", "200")]
    assert len({summarise(each.encode(), "").code for each in sources}) == len(sources)


def test_a_stored_summary_serves_only_the_same_source_and_may_be_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(memo, "_folder", lambda: tmp_path / "memo")
    for source in (b"A = 1", b"A = 1", b"A = 2"):
        assert syntax.remembered_summary("m", source, "") == summarise(source, "")
    for damage in (b"", b"[]", b"\xff", b"7"):
        (tmp_path / "memo" / "m.json").write_bytes(damage)
        assert syntax.remembered_summary("m", b"A = 2", "") == summarise(b"A = 2", "")
    shutil.rmtree(tmp_path / "memo")
    write(tmp_path / "memo", "a file, so that nothing can be stored")
    assert syntax.remembered_summary("m", b"A = 2", "") == summarise(b"A = 2", "")


def test_a_module_without_source_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "no_file", ModuleType("no_file"))
    with pytest.raises(InputError, match="the module no_file has no source"):
        code_key("no_file")
