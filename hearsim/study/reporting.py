"""`hearsim report`, and the report and plot that are written at the end of a run."""

import warnings
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from hearsim.base.drafts import replacing
from hearsim.base.errors import InputError
from hearsim.base.version import __version__
from hearsim.store.database import Database
from hearsim.store.excerpts import run_header, table_checksum
from hearsim.study.run.stored_methods import METHODS

if TYPE_CHECKING:
    from hearsim.engine.cache.cache import Cache
    from hearsim.report.figures.gallery import Gallery
    from hearsim.study.experiment import Experiment

FORMATS = ("svg", "pdf", "png")
_HEAD_BYTES = 300

# Matplotlib and Jinja are imported inside the functions, so an unchanged rerun loads neither.


def write_reports(
    experiment: "Experiment", run: str, database: Database, cache: "Cache"
) -> dict[str, Path]:
    def prepare() -> None:
        from hearsim.study.run.report_inputs import store_report_inputs

        store_report_inputs(experiment, run, database, cache)

    protocol = experiment.protocol
    return write_files(database, run, protocol.schema, bool(protocol.cells), prepare)


def write_files(
    database: Database,
    run: str,
    schema: str,
    has_plot: bool = True,
    prepare: Callable[[], None] = lambda: None,
) -> dict[str, Path]:
    """Write a run's report and plot beside the database, unless they are up to date.

    The paths are returned under the names of their fields in `Results`.
    """
    folder = database.path.with_name(f"{database.path.stem}-reports")
    stem = f"{schema}-{run}"
    html, plot = folder / f"{stem}.html", folder / f"{stem}.png"
    try:
        stamp = _stamp(database, run)
        if not _has_stamp(html, stamp) or (has_plot and not plot.exists()):
            from hearsim.report.figures.canvas import encoded

            prepare()
            folder.mkdir(exist_ok=True)
            text, gallery = _page(database, run)
            if leading := next((name for name in gallery if not name.startswith("stimuli")), None):
                _write(plot, encoded(gallery[leading], "png"))
            _write(html, text)
    except Exception as error:  # A failed figure must not hide the results of a long run.
        reason = f"{type(error).__name__}: {error}"
        warnings.warn(f"the results are stored, but no report was written: {reason}", stacklevel=4)
        return {}
    return {"report": html, **({"plot": plot} if plot.exists() else {})}


def report(
    name: str,
    db: str | PathLike[str] | None = None,
    output: str | PathLike[str] | None = None,
    figures: str | PathLike[str] | None = None,
    formats: Sequence[str] = ("svg", "pdf"),
) -> list[Path]:
    """Write the report of an experiment or a run id, and its figures if a folder is named.

    The report is `SCHEMA.html` in the working directory, unless `output` says otherwise.
    """
    from hearsim.report.figures.canvas import encoded
    from hearsim.study.run.report_data import run_named

    database = Database.at(db)
    run = run_named(database, name)
    with database.reading() as connection:
        schema = run_header(connection, run)["schema_name"]
    html = Path(output or f"{schema}.html").expanduser()
    folder = None if figures is None else Path(figures).expanduser()
    formats = [formats] if isinstance(formats, str) else formats
    _check(database, html, folder, formats)
    text, gallery = _page(database, run)
    written = [_write(html, text)]
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        for picture in (each for pictures in gallery.topics.values() for each in pictures):
            figure = picture.draw()  # Figures are not kept, so memory use stays constant.
            for format in formats:
                written.append(_write(folder / f"{picture.name}.{format}", encoded(figure, format)))
    return written


def _check(database: Database, html: Path, folder: Path | None, formats: Sequence[str]) -> None:
    if html.suffix.lower() not in (".html", ".htm") or html.resolve() == database.path.resolve():
        raise InputError(f"the report is HTML, so it cannot be {html}; name a file FILE.html")
    if not html.parent.is_dir() or html.is_dir():
        raise InputError(f"cannot write {html}: it must be a file in an existing folder")
    if folder and folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; the figures need a folder")
    for format in set(formats) - set(FORMATS):
        raise InputError(f"figures cannot be '{format}'; choose from {', '.join(FORMATS)}")


def _page(database: Database, run: str) -> tuple[bytes, "Gallery"]:
    from hearsim.report.contents import Contents
    from hearsim.report.page import page
    from hearsim.study.run.report_data import gather

    stamp, contents = _stamp(database, run), Contents(gather(database, run))
    return page(contents, stamp).encode(), contents.gallery


def _stamp(database: Database, run: str) -> str:
    """Return a text that changes whenever the run finishes again, as after a retry of failed
    cells, and whenever its Methods are reworded."""
    with database.reading() as connection:
        finished = run_header(connection, run)["finished_utc"]
        return f"{run} {finished} {__version__} {table_checksum(connection, run, METHODS)}"


def _has_stamp(html: Path, stamp: str) -> bool:
    if not html.exists():
        return False
    with html.open("rb") as file:
        return stamp.encode() in file.read(_HEAD_BYTES)


def _write(path: Path, content: bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path
