"""Draws docs/performance.svg from the table in docs/performance.md that has a column "COLMAP".

A row is drawn if that column holds seconds, as "53.4 s" or "over 319 s".
"""

import argparse
import math
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
WIDTH, LEFT, RIGHT, TOP, ROW = 760, 190, 670, 62, 32
# Each has a contrast of 4 or more with white, and with a dark page.
INK, OURS, THEIRS = "#767d86", "#2f7fdc", "#c9631a"


@dataclass(frozen=True)
class Race:
    name: str
    ours: float
    theirs: float
    is_lower_bound: bool  # COLMAP was stopped.


def read_races(page: str) -> list[Race]:
    races = []
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        head, _, *rows = (re.split(r"\s*\|\s*", line)[1:-1] for line in table.splitlines())
        if not {"set", "photos", "time", "COLMAP"} <= set(head):
            continue
        for row in (dict(zip(head, cells, strict=True)) for cells in rows):
            if theirs := re.fullmatch(r"(over )?([\d.]+) s", row["COLMAP"]):
                name, ours = f"{row['set']} ({row['photos']})", row["time"].removesuffix(" s")
                races.append(Race(name, float(ours), float(theirs[2]), bool(theirs[1])))
    return races


def text(x: float, y: float, words: str, anchor: str = "start", color: str = INK) -> str:
    place = f'x="{x:.0f}" y="{y + 5:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{color}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, opacity: float) -> str:
    path = f"M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}"
    return f'<path d="{path}" stroke="{INK}" opacity="{opacity}"/>'


def marks(our_x: float, their_x: float, y: float) -> str:
    """They differ in shape as well as in colour."""
    return (
        f'<circle cx="{our_x:.0f}" cy="{y}" r="6" fill="{OURS}"/>'
        f'<rect x="{their_x - 5:.0f}" y="{y - 5}" width="10" height="10" fill="{THEIRS}"/>'
    )


def draw(races: list[Race]) -> str:
    low = math.floor(math.log10(min(race.ours for race in races) / 2))
    high = math.ceil(math.log10(max(race.theirs for race in races)))
    bottom = TOP + ROW * len(races)

    def x_of(seconds: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(seconds) - low) / (high - low)

    title = "Photos to model on an H100, whole process"
    parts = [
        f"<title>{title}</title>",
        f'<g font-weight="bold">{text(8, 16, title)}</g>',
        marks(RIGHT - 180, RIGHT - 70, 16),
        text(RIGHT - 168, 16, "Tiepoint", color=OURS),
        text(RIGHT - 58, 16, "COLMAP", color=THEIRS),
        text(LEFT - 14, TOP - 14, "set (photos)", "end"),
        text(WIDTH - 8, TOP - 14, "ratio", "end"),
    ]
    for seconds in (10.0**power for power in range(low, high + 1)):
        x = x_of(seconds)
        parts += [line(x, TOP, x, bottom, 0.25), text(x, bottom + 14, f"{seconds:g} s", "middle")]
    for index, race in enumerate(races):
        y, start, end = TOP + ROW * index + ROW // 2, x_of(race.ours), x_of(race.theirs)
        over = ">" if race.is_lower_bound else ""
        parts += [
            text(LEFT - 14, y, race.name, "end"),
            line(start, y, end, y, 0.7),
            marks(start, end, y),
            text(start - 11, y, f"{race.ours:g} s", "end", OURS),
            text(end + 10, y, f"{over}{race.theirs:g} s", color=THEIRS),
            text(
                WIDTH - 8, y, f"{over}{int(race.theirs / race.ours)}\N{MULTIPLICATION SIGN}", "end"
            ),
        ]
    size = f'width="{WIDTH}" height="{bottom + 30}" viewBox="0 0 {WIDTH} {bottom + 30}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    return "\n".join([svg, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    races = read_races((DOCS / "performance.md").read_text(encoding="utf-8"))
    if not races:
        parser.error('no table has times in the columns "set", "photos", "time" and "COLMAP"')
    (DOCS / "performance.svg").write_text(draw(races), encoding="utf-8")


if __name__ == "__main__":
    main()
