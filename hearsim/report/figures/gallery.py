"""The collection of a run's figures."""

from collections.abc import Iterator, Mapping

from matplotlib.figure import Figure

from hearsim.base.errors import suggest
from hearsim.report.figures.canvas import Picture


class Gallery(Mapping[str, Figure]):
    """A run's Matplotlib figures by name. Each is drawn when it is first asked for."""

    def __init__(self, topics: dict[str, list[Picture]]) -> None:
        self.topics = topics
        self._pictures = {each.name: each for pictures in topics.values() for each in pictures}
        self._drawn: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> Figure:
        if name not in self._pictures:
            raise KeyError(f"the run has no figure '{name}'; {suggest(name, self._pictures)}")
        if name not in self._drawn:
            self._drawn[name] = self._pictures[name].draw()
        return self._drawn[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._pictures)

    def __len__(self) -> int:
        return len(self._pictures)

    def __contains__(self, name: object) -> bool:
        return name in self._pictures

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self)}>"
