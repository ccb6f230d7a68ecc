"""Counting how often things happen, by what was tried and in which corpus."""

from collections import defaultdict


class Tally:
    """Rows and columns appear in the order in which they are first used."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, row: str, corpus: str, value: float) -> None:
        """Note one trial. True and False are shown as a percentage, and numbers as their mean."""
        self._values[row][corpus].append(100 * value if isinstance(value, bool) else value)

    def table(self) -> str:
        """Return Markdown, with the number of trials in brackets."""
        corpora = list(dict.fromkeys(corpus for row in self._values.values() for corpus in row))
        lines = [["", *corpora], ["---"] * (len(corpora) + 1)]
        for name, row in self._values.items():
            cells = (row.get(corpus) for corpus in corpora)
            lines.append([name, *(f"{sum(c) / len(c):.1f} ({len(c)})" if c else "" for c in cells)])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
