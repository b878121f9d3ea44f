"""Writes three charts of input/orders.csv for a browser to draw. It needs no library."""

import csv
import json
from pathlib import Path

with open("input/orders.csv", newline="", encoding="utf-8") as source:
    orders = [{**order, "amount": float(order["amount"])} for order in csv.DictReader(source)]

# The end of a file's name says what kind of chart it is.
pie = [{"name": order["order_id"], "value": order["amount"]} for order in orders]
echarts = {
    "title": {"text": "Orders by amount"},
    "legend": {},
    "series": [{"type": "pie", "radius": ["35%", "60%"], "data": pie}],
}
Path("output/orders.echarts.json").write_text(json.dumps(echarts))

vega_lite = {
    "title": "Amount by product",
    "data": {"values": orders},
    "mark": "bar",
    "height": 110,
    "encoding": {
        "y": {"field": "product"},
        "x": {"field": "amount", "aggregate": "sum"},
        "color": {"field": "status"},
    },
}
Path("output/products.vl.json").write_text(json.dumps(vega_lite))

paid = sum(order["status"] == "paid" for order in orders)
Path("output/flow.mmd").write_text(
    f"flowchart LR\n  All[{len(orders)} orders] --> Paid[{paid} paid]\n"
    f"  All --> Refunded[{len(orders) - paid} refunded]\n  Paid --> Revenue\n"
)
