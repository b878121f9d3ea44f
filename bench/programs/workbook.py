import io

import pandas as pd

workbook = io.BytesIO()
pd.read_csv("input/orders.csv").to_excel(workbook, index=False)
paid = pd.read_excel(workbook).query("status == 'paid'")
print(f"{len(paid)} orders, {paid['amount'].sum():.2f}")
