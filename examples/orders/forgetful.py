"""summary.py with one mistake: it counts the refunded order too. expect.json catches that."""

import csv
from collections import defaultdict
from decimal import Decimal

amounts: dict[str, list[Decimal]] = defaultdict(list)
with open("input/orders.csv", newline="", encoding="utf-8") as source:
    for order in csv.DictReader(source):
        amounts[order["product"]].append(Decimal(order["amount"]))

with open("output/summary.csv", "w", newline="", encoding="utf-8") as target:
    writer = csv.writer(target, lineterminator="\n")
    writer.writerow(["product", "paid_orders", "revenue"])
    for product, paid in sorted(amounts.items()):
        writer.writerow([product, len(paid), f"{sum(paid):.2f}"])

all_paid = [amount for paid in amounts.values() for amount in paid]
print(f"TOTAL: {len(all_paid)} orders, {sum(all_paid):.2f}")
