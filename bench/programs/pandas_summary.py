import pandas as pd

orders = pd.read_csv("input/orders.csv")
paid = orders[orders["status"] == "paid"]
summary = paid.groupby("product")["amount"].agg(paid_orders="count", revenue="sum")
summary.to_csv("output/summary.csv", float_format="%.2f")
print(f"{len(paid)} orders, {paid['amount'].sum():.2f}")
