"""Draws the headline chart: python -m bench.folders.chart RESULTS.json CHART.svg, from tests/"""

import json
import sys
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

JOBS = {"png": "PNG, blur", "jpeg": "JPEG, blur", "bmp": "BMP, blur", "nlm": "PNG, non-local means"}
PROGRAMS = {
    "pipeline cuda": ("pipeline, GPU", "#1f6feb"),
    "pipeline cpu": ("pipeline, CPU", "#8cb8f5"),
    "OpenCV": ("OpenCV", "#a6adb5"),
}
WIDTH, BARS_LEFT, LONGEST_BAR, ROW = 760, 270, 370, 22


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def chart(results: dict[str, Any]) -> str:
    rows = {(row["job"], row["program"]): row for row in results["rows"] if row["program"] in PROGRAMS}
    fastest = max(row["frames_per_second"] for (job, _), row in rows.items() if job in JOBS)
    card = next(name for name in results["devices"] if name.startswith("cuda")).split("(")[1].rstrip(")")
    hardware = (
        f"Whole process on an {card} and {results['cores']} cores; OpenCV {results['opencv']} on every core"
    )
    parts = [
        text(
            20, 32, "A folder of 1080p frames, read, filtered and written: frames a second", ' class="title"'
        ),
        text(20, 53, hardware, ' class="quiet"'),
    ]
    y = 76
    for job, title in JOBS.items():
        parts.append(text(20, y + 14, title, ' font-weight="600"'))
        for program, (label, color) in PROGRAMS.items():
            if row := rows.get((job, program)):
                rate = row["frames_per_second"]
                length = max(LONGEST_BAR * rate / fastest, 1)
                figure = f"{rate:,.0f}" if rate >= 10 else f"{rate:.1f}"
                if times := row["times_peer"]:
                    figure += f" ({times:.{0 if times >= 10 else 1}f}x)"
                parts += [
                    text(BARS_LEFT - 8, y + 14, label, ' class="quiet" text-anchor="end"'),
                    f'<rect x="{BARS_LEFT}" y="{y + 1}" width="{length:.1f}" height="18" fill="{color}"/>',
                    text(BARS_LEFT + length + 6, y + 14, figure),
                ]
                y += ROW
        y += 14
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"',
            ' font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
            "<style>.title { font-size: 17px; font-weight: 600 } .quiet { fill: #59636e }</style>",
            f'<rect width="{WIDTH}" height="{y}" rx="6" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(chart(json.loads(Path(sys.argv[1]).read_text())))
