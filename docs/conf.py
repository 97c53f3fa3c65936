"""The settings with which Sphinx builds the manual as a website (`make site`).

The source folder is the top of the repository, so that links between pages are the same on the
website as on a Git host. README.md is the home page, and its tables of pages make the sidebar.
"""

import re
import shutil
import sys
from pathlib import Path

from pygments.lexers.special import TextLexer

import hearsim

sys.path.append(str(Path(__file__).parents[1] / "tools"))

project = "hearsim"
release = hearsim.__version__
extensions = ["myst_parser", "api_reference"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "db", "db/*.md", "docs", "docs/**"]
exclude_patterns = [".*", "build"]
myst_heading_anchors = 6

html_theme = "furo"
html_title = f"hearsim {release}"
html_theme_options = {"light_css_variables": {"code-font-size": "72%"}}  # fits 100 columns
html_copy_source = False
html_show_copyright = False

default_role = "literal"  # Docstrings put code in single backticks, as Markdown does.
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
add_module_names = False
python_maximum_signature_line_length = 90
toc_object_entries_show_parents = "hide"
# A type of hearsim's in a public signature must be public too, unless its name starts with `_`.
# Other libraries' types stay unlinked, since linking them would need the internet.
nitpick_ignore_regex = [("py:.*", r"(?!hearsim\.).*|.*\._\w+")]

_TABLE = re.compile(r"^\| *(.+?) *\|.*\n((?:\|.*\n?)+)", re.MULTILINE)
_PAGE = re.compile(r"\]\(([\w/.-]+)\.md\)")


def _toctree(entries, option):
    return "\n".join(["", "```{toctree}", ":hidden:", option, "", *entries, "```", ""])


def _add_sidebar(app, page, source):
    """List the pages in README.md's tables, and below each page those in a folder of its name."""
    if page == root_doc:
        section = source[0].partition("\n## Documentation\n")[2]
        opening, listed = section.partition("\n|")[0], set()
        for heading, text in [("Start here", opening), *_TABLE.findall(section)]:
            pages = [each for each in dict.fromkeys(_PAGE.findall(text)) if each not in listed]
            listed.update(pages)
            source[0] += _toctree(pages, f":caption: {heading}")
    elif (folder := Path(app.srcdir, page)).is_dir():
        source[0] += _toctree([f"{folder.name}/*"], ":glob:")


def _copy_home_page(app, error):
    if not error:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", _add_sidebar)
    app.add_lexer("csv", TextLexer)
    app.connect("build-finished", _copy_home_page)
