"""Draws memory.py's JSON as a picture beside it: python bench/memory_plot.py docs/constant-memory.json"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

STYLES = {
    "books": {"color": "#0072b2", "marker": "o"},
    "ever-new names": {"color": "#009e73", "marker": "x", "ls": ":"},
}
FCOREF_COLOUR = "#d55e00"


def line(axes, records, field, scale=1, **style):
    records = [record for record in records if record.get(field)]
    axes.plot([record["words"] for record in records], [record[field] * scale for record in records], ms=5, **style)


def plot(path):
    report = json.loads(path.read_text())
    figure = Figure((10, 4.4), dpi=130, layout="constrained")
    panels = figure.subplot_mosaic([["memory", "time"], ["memory", "snapshot"]], width_ratios=(3, 2))
    memory, time, snapshot = panels.values()

    last = report["fcoref"][-1]
    label = "F-coref, untrained head" if "untrained" in report["fcoref_weights"] else "F-coref"
    line(memory, report["fcoref"], "peak_mib", 1 / 1024, color=FCOREF_COLOUR, marker="s", label=label)
    if last["seconds"] is None:
        place = last["words"], last["peak_mib"] / 1024
        memory.annotate("stopped at the cap", place, (8, -3), textcoords="offset points", color=FCOREF_COLOUR)
    for text, records in report["streams"].items():
        line(memory, records, "peak_mib", 1 / 1024, label=f"streamcoref, {text}", **STYLES[text])
        line(time, records, "time_ratio", 100, **STYLES[text])
        line(snapshot, records, "snapshot_kib", **STYLES[text])
    end = report["streams"]["books"][-1]
    place = end["words"], end["peak_mib"] / 1024
    memory.annotate(f"{place[1]:.2f} GiB", place, (0, 8), textcoords="offset points", ha="center")
    memory.legend(frameon=False, loc="center right")

    baseline = next(record["words"] for record in report["streams"]["books"] if "time_ratio" in record)
    titles = "Peak resident memory, GiB", f"Time per segment, % of that at {baseline:,} words", "Snapshot, KiB"
    time.sharex(snapshot)
    for axes, title in zip(panels.values(), titles, strict=True):
        axes.set_title(title, loc="left", fontsize=11)
        axes.set(xscale="log", ylim=(0, 1.12 * axes.dataLim.ymax))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in (memory, snapshot):
        axes.set_xlabel("words in one document")
    figure.savefig(path.with_suffix(".png"))


if __name__ == "__main__":
    plot(Path(sys.argv[1]))
