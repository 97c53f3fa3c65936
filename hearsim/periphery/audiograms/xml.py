"""The XML that an Interacoustics audiometer's software (Equinox Suite) exports."""

from xml.etree import ElementTree

from hearsim.base.errors import InputError
from hearsim.base.files import InputFile
from hearsim.base.tables.cells import Table

# Spelled as in the files. Other curves are of bone conduction, aided hearing or discomfort.
_WANTED = {"ConductionTypes": "AC", "Measurementtype": "HL", "THCondidtion": "Unaided"}


def read_export(file: InputFile) -> Table:
    """Unaided air-conduction thresholds, with a row for each point."""
    import pandas as pd

    try:
        root = ElementTree.fromstring(file.read())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file.path} is not XML that can be read: {error}") from None
    rows = [
        (_text(curve, "Earside"), _text(point, "Frequency"), _threshold(point))
        for curve in root.iterfind(".//{*}Measured/{*}Tone")
        if all(_text(curve, name) == value for name, value in _WANTED.items())
        for point in curve.iterfind("{*}TonePoint")
    ]
    if not rows:
        raise InputError(
            f"{file.path} has no unaided air-conduction thresholds as Equinox Suite exports them; "
            "give the audiogram as CSV or xlsx"
        )
    cells = pd.DataFrame(rows, range(1, len(rows) + 1), ["ear", "frequency_hz", "dB HL"], object)
    return Table(f"{file.path}, tone points", cells)


def _threshold(point: ElementTree.Element) -> str:
    """The masked one if there is one, since the other ear may have heard the unmasked tone."""
    for way in ("MT", "UT"):
        status, level = _text(point, f"Status{way}"), _text(point, f"Intensity{way}")
        if status not in ("", "Undefined"):
            return {"Heard": level, "NotHeard": f">{level}"}.get(status, status)
    return ""


def _text(element: ElementTree.Element, name: str) -> str:
    return element.findtext(f"{{*}}{name}", "").strip()
