"""What a check finds in the user's files."""

_LISTED = 5


class Findings:
    """Names of images or boxes, under a heading for each kind of finding."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def note(self, heading: str, name: str) -> None:
        self._names.setdefault(heading, {})[name] = None

    def lines(self) -> list[str]:
        lines = []
        for heading, names in self._names.items():
            lines += [f"{heading} ({len(names):,}):", *(f"  {name}" for name in list(names)[:_LISTED])]
            if len(names) > _LISTED:
                lines.append(f"  and {len(names) - _LISTED:,} more")
        return lines
