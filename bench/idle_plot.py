"""Draws the first table of bench/idle, from standard input, as SVG."""

import sys

from placement_plot import box, text

LEFT, WIDTH, BAR, TOP = 150, 170, 16, 44
COLOURS = ["#59636e", "#9ccfcb", "#63aeaa", "#2f8c88", "#0b6b68", "#d5dae0", "#b4bcc6"]
ARMS = slice(2, 2 + len(COLOURS))
PANELS_IN_A_ROW, PANEL_WIDTH, PANEL_HEIGHT = 3, WIDTH + 65, BAR * len(COLOURS) + 44


def panel(left: float, top: float, row: list[str]) -> list[str]:
    hours = [int(cell) for cell in row[ARMS]]
    won_back = row[ARMS.stop].split()[0]
    parts = [text(left, top + 14, f"{row[0]}: {won_back} won back", 'font-weight="bold"')]
    for place, (useful, colour) in enumerate(zip(hours, COLOURS, strict=True)):
        length, y = WIDTH * useful / max(hours), top + 24 + BAR * place
        parts += [box(left, y, length, BAR - 1, colour), text(left + length + 6, y + 12, f"{useful:,}")]
    return parts


def main() -> None:
    lines = sys.stdin.read().split("\n\n")[0].splitlines()
    heading, _, *traces, in_all = ([cell.strip() for cell in line.split("|")[1:]] for line in lines)
    rows = [in_all, *traces]
    width = LEFT + PANEL_WIDTH * PANELS_IN_A_ROW
    height = TOP + PANEL_HEIGHT * ((len(rows) - 1) // PANELS_IN_A_ROW + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="12">',
        box(0, 0, width, height, "#fff"),
        text(
            16,
            22,
            "Useful GPU-hours with careless bookers, as each remedy is added, and with perfect ones",
            'font-size="14" font-weight="bold"',
        ),
    ]
    for number, row in enumerate(rows):
        down, across = divmod(number, PANELS_IN_A_ROW)
        top = TOP + PANEL_HEIGHT * down
        parts += panel(LEFT + PANEL_WIDTH * across, top, row)
        if across == 0:
            parts += [
                text(LEFT - 10, top + 36 + BAR * place, name, 'text-anchor="end"')
                for place, name in enumerate(heading[ARMS])
            ]
    print(*parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
