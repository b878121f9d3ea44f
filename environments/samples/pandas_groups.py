# needs: pandas
"""Group a table of orders, one of which has no quantity, by region and by month."""

import io

import pandas as pd

ORDERS = """day,region,units,price
2024-01-05,north,3,2.50
2024-01-20,south,4,10.00
2024-02-02,north,5,1.50
2024-02-14,south,,10.00
2024-02-29,south,2,7.25
"""
orders = pd.read_csv(io.StringIO(ORDERS), parse_dates=["day"])
print("missing:", orders["units"].isna().sum())
orders["revenue"] = orders["units"].fillna(0) * orders["price"]
for key in (orders["region"], orders["day"].dt.strftime("%Y-%m")):
    for name, total in orders.groupby(key)["revenue"].sum().items():
        print(f"{name}: {total:.2f}")
