# needs: plotly
"""Take a figure through JSON, and make a page of it that holds its own script."""

from pathlib import Path

import plotly.graph_objects as go
import plotly.io as pio

figure = go.Figure(go.Bar(x=["kale", "leek", "pea"], y=[3, 5, 4]))
figure.update_layout(title_text="Harvest by crop")
figure.write_json("output/figure.json")

loaded = pio.from_json(Path("output/figure.json").read_text(encoding="utf-8"))
bars = loaded.data[0]
print(f"{loaded.layout.title.text}: {bars.type}")
print(*(f"{crop}={kilos}" for crop, kilos in zip(bars.x, bars.y, strict=True)))

page = loaded.to_html(include_plotlyjs=True)
print("page has the figure:", "Harvest by crop" in page)
print("page has the library:", len(page) > len(loaded.to_html(include_plotlyjs=False)) + 100_000)
