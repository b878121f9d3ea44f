import csv
from collections import defaultdict
from decimal import Decimal

amounts = defaultdict(list)
with open("input/orders.csv", newline="") as source:
    for order in csv.DictReader(source):
        if order["status"] == "paid":
            amounts[order["product"]].append(Decimal(order["amount"]))

with open("output/summary.csv", "w", newline="") as target:
    writer = csv.writer(target, lineterminator="\n")
    writer.writerow(["product", "paid_orders", "revenue"])
    writer.writerows((name, len(paid), sum(paid)) for name, paid in sorted(amounts.items()))
print(f"{sum(map(len, amounts.values()))} orders, {sum(map(sum, amounts.values()))}")
