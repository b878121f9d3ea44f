# needs: python-calamine openpyxl
"""Write a workbook, and read its cells back with their types."""

import datetime
import io

import openpyxl
import python_calamine

book, saved = openpyxl.Workbook(), io.BytesIO()
book.active.title = "Harvest"
book.active.append(["kale", 12.5, datetime.date(2025, 3, 4)])
book.save(saved)
saved.seek(0)

read = python_calamine.CalamineWorkbook.from_filelike(saved)
sheet = read.get_sheet_by_index(0, load_merged_cells=False)
print(f"{sheet.name}:", *sheet.to_python()[0])
