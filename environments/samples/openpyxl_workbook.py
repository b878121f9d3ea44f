# needs: openpyxl
"""Write a workbook with dates, a formula and a style, and read it back."""

from datetime import date

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font

book = Workbook()
sheet = book.active
sheet.title = "Harvest"
sheet.append(["day", "kilos"])
sheet.append([date(2024, 2, 28), 12.5])
sheet.append([date(2024, 2, 29), 30])
sheet.append(["total", "=SUM(B2:B3)"])
sheet["A1"].font = Font(bold=True)
book.save("output/harvest.xlsx")

sheet = load_workbook("output/harvest.xlsx")["Harvest"]
for day, kilos in sheet.iter_rows(min_row=2, max_row=3, values_only=True):
    print(f"{day:%Y-%m-%d}: {kilos:.1f}")
print("formula:", sheet["B4"].value)
print("bold:", sheet["A1"].font.bold)
