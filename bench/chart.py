"""The figures as a picture: a panel for each measure, and in it a group of bars for each job."""

from collections.abc import Mapping
from pathlib import Path

COLORS = {"Cloche": "#0b7285", "ipykernel": "#e8a33d", "Flask": "#adb5bd", "bubblewrap": "#495057"}

# By job, and then by side.
Figures = Mapping[str, Mapping[str, float]]


def draw(panels: Mapping[str, Figures], path: Path) -> None:
    # Not before: it would slow each of the benchmark's own forks.
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5 * len(panels), 4.6), layout="constrained")
    for axes, (title, jobs) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for place, (side, color) in enumerate(COLORS.items()):
            rows = {row: sides[side] for row, sides in enumerate(jobs.values()) if side in sides}
            middles = [row + (place - 1.5) / 5 for row in rows]
            bars = axes.barh(middles, list(rows.values()), 0.18, color=color, label=side, log=True)
            labels = [f"{value:.{1 if value < 100 else 0}f}" for value in rows.values()]
            axes.bar_label(bars, labels, padding=3, fontsize=8)
        axes.set_yticks(range(len(jobs)), list(jobs))
        axes.set_title(title, loc="left", fontsize=10)
        axes.set_xlim(1, 2 * max(max(sides.values()) for sides in jobs.values()))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    handles = axes.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(COLORS), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
