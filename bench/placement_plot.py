"""Draws the table of bench/placement, from standard input, as SVG."""

import sys
from html import escape

LEFT, WIDTH, BAR, GROUP, TOP = 170, 400, 16, 48, 62
SERIES = [("Berth", 2, "#0b6b68"), ("The same fleet as one island", 3, "#b4bcc6")]


def text(x: float, y: float, words: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def main() -> None:
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in sys.stdin.readlines()[2:]]
    most = max(float(row[column].rstrip("%")) for row in rows for _, column, _ in SERIES)
    width, height = LEFT + WIDTH + 70, TOP + GROUP * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="12">',
        box(0, 0, width, height, "#fff"),
        text(16, 22, "Node-days sold, beyond nodes fixed at booking", 'font-size="14" font-weight="bold"'),
    ]
    for place, (name, column, colour) in enumerate(SERIES):
        parts += [box(LEFT + 70 * place, 36, 10, 10, colour), text(LEFT + 70 * place + 15, 45, name)]
        for number, row in enumerate(rows):
            length = max(1.0, WIDTH * float(row[column].rstrip("%")) / most)
            y = TOP + GROUP * number + BAR * place
            parts += [box(LEFT, y, length, BAR - 1, colour), text(LEFT + length + 6, y + 12, row[column])]
    parts += [
        text(LEFT - 10, TOP + GROUP * n + 20, row[0], 'text-anchor="end"') for n, row in enumerate(rows)
    ]
    print(*parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
