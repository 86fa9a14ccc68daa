"""What a check finds in the user's files."""

_LISTED = 5


class Findings:
    """Names of images or boxes, under a heading for each kind of finding."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def note(self, heading: str, name: str) -> None:
        self._names.setdefault(heading, {})[name] = None

    def by_heading(self) -> dict[str, list[str]]:
        return {heading: list(names) for heading, names in self._names.items()}

    def lines(self, whole: bool = False) -> list[str]:
        """Unless `whole`, with only the first names under each heading."""
        most = None if whole else _LISTED
        lines = []
        for heading, names in self.by_heading().items():
            lines += [f"{heading} ({len(names):,}):", *(f"  {name}" for name in names[:most])]
            if most is not None and len(names) > most:
                lines.append(f"  and {len(names) - most:,} more")
        return lines
