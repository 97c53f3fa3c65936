"""Print pip constraints that hold each dependency at its lower bound in pyproject.toml."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    project = tomllib.loads(text)["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name != "dev"]
    for requirements in (project["dependencies"], *extras):
        for requirement in requirements:
            bound = re.match(r"([\w.-]+)[>=]=([\w.]+)", requirement)
            assert bound, f"{requirement} needs a lower bound"
            print(f"{bound[1]}=={bound[2]}")
