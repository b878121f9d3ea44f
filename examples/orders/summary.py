"""Sums up the paid orders of input/orders.csv by product, into output/summary.csv."""

import csv
from collections import defaultdict
from decimal import Decimal

# Money is Decimal because a float cannot hold most amounts exactly.
amounts: dict[str, list[Decimal]] = defaultdict(list)
with open("input/orders.csv", newline="", encoding="utf-8") as source:
    for order in csv.DictReader(source):
        if order["status"] == "paid":
            amounts[order["product"]].append(Decimal(order["amount"]))

with open("output/summary.csv", "w", newline="", encoding="utf-8") as target:
    writer = csv.writer(target, lineterminator="\n")
    writer.writerow(["product", "paid_orders", "revenue"])
    for product, paid in sorted(amounts.items()):
        writer.writerow([product, len(paid), f"{sum(paid):.2f}"])

all_paid = [amount for paid in amounts.values() for amount in paid]
print(f"TOTAL: {len(all_paid)} orders, {sum(all_paid):.2f}")
