"""Shows the orders of input/orders.csv as a matplotlib figure."""

import csv

import matplotlib.pyplot as plt

with open("input/orders.csv", newline="", encoding="utf-8") as source:
    orders = list(csv.DictReader(source))

plt.figure(figsize=(6.4, 3.2), layout="constrained")
plt.bar(
    [order["order_id"] for order in orders],
    [float(order["amount"]) for order in orders],
    color=["teal" if order["status"] == "paid" else "silver" for order in orders],
)
plt.title("Orders, with the refund in grey")
plt.show()
