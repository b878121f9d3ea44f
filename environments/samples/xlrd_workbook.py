# needs: xlrd
"""Assemble an old Excel workbook (a bare BIFF8 stream), and read it."""

import struct

import xlrd


def record(kind: int, layout: str = "", *fields: object) -> bytes:
    body = struct.pack("<" + layout, *fields)
    return struct.pack("<HH", kind, len(body)) + body


BEGIN, END, SHEET, LABEL, NUMBER = 0x809, 0x0A, 0x85, 0x204, 0x203
head = record(BEGIN, "HH12x", 0x600, 0x05)
# The sheet's entry says where its records start: after the entry (19 bytes) and END (4).
head += record(SHEET, "I2xBx7s", len(head) + 19 + 4, 7, b"Harvest") + record(END)
cells = record(BEGIN, "HH12x", 0x600, 0x10)
for row, (crop, kilos) in enumerate([(b"kale", 12.5), (b"leek", 30.25)]):
    cells += record(LABEL, "HH2xHx4s", row, 0, 4, crop) + record(NUMBER, "HH2xd", row, 1, kilos)

sheet = xlrd.open_workbook(file_contents=head + cells + record(END)).sheet_by_index(0)
print(f"{sheet.name}:", *sheet.col_values(0))
print(f"total: {sum(sheet.col_values(1)):.2f}")
