"""What must hold of any Methods: no empty slots, and citations that match the references."""

import re

YEAR = r"(?:(?:19|20)\d\d|n\.d\.)"
NAMES = r"(?:de |van de )?[A-Z][\w-]+(?: and [A-Z][\w-]+| et al\.)?"


def check_prose(text, references):
    bare = re.sub(r"“[^”]*”", "NAME", text)
    slips = r"  | [,.;)]|\( ?\)|[,;]{2}|(?<!n\.d)\.\.|\bNone\b|\bnan\b|\binf\b|[{}$_\[]|“”"
    assert not re.search(slips + r"|\b(?!NAME)([a-z]+) \1\b", bare), text
    assert not re.search(r"In some cases|function of [a-z] in |of the kind", text), text
    cited = re.findall(rf"({NAMES})(?:, | \()({YEAR})(?=[);])", bare)
    entries = [re.match(rf"([^,]+),.*? \(({YEAR})\)\. \S.+\. \S.+\.$", each) for each in references]
    assert all(entries), references
    first_authors = {(re.split(" and | et al", names)[0], year) for names, year in cited}
    assert first_authors == {each.groups() for each in entries}
