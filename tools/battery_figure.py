"""The picture of docs/battery.md, from a database in which that page's commands have run."""

import sys
from pathlib import Path

from hearsim.report.figures.gallery import Gallery
from hearsim.store.database import Database
from hearsim.study.run.report_data import gather, run_named

PICTURE = Path(__file__).parents[1] / "docs" / "figures" / "battery.png"

if __name__ == "__main__":
    database = Database.at(*sys.argv[1:2])
    gallery = Gallery(gather(database, run_named(database, "battery__quick")))
    gallery["thresholds"].savefig(PICTURE, dpi=100)
