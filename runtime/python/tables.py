"""Gives the table helper the cells of a Parquet, .xls, .xlsb or .ods file, in the helper's sandbox.

Usage: tables.py FORMAT START+SIZE [PATH]. With no path, the bytes are in the file that is stdout.

It prints items, each a letter, a text and a NUL: S starts the sheet of that name, t, n and d are
cells of text, of a number and of a duration in days, R ends a row, W is a warning, and E says why
the file can't be read.
"""

from __future__ import annotations

import datetime
import io
import json
import mmap
import os
import sys
from collections.abc import Iterator
from typing import Any

BATCH_CELLS = 200_000
DOUBLE_DIGITS = 15


def item(tag: str, text: str = "") -> bytes:
    return (tag + text.replace("\0", "") + "\0").encode(errors="replace")


def parquet_texts(column: Any) -> Any:
    import pyarrow
    import pyarrow.compute

    try:
        texts = column.cast(pyarrow.string())
    except pyarrow.ArrowException:
        texts = pyarrow.array(
            [None if v is None else json.dumps(v, default=str) for v in column.to_pylist()],
            pyarrow.string(),
        )
    return pyarrow.compute.replace_substring(texts.fill_null(""), "\0", "")


def parquet_items(data: memoryview) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.compute
    import pyarrow.parquet

    types = pyarrow.types
    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), pre_buffer=False)
    fields = list(file.schema_arrow)
    yield item("S") + b"".join(item("t", field.name) for field in fields) + item("R")
    rows = BATCH_CELLS // (len(fields) + 1) + 1
    for batch in file.iter_batches(rows, use_threads=False):
        parts = []
        for column in batch.columns:
            kind = column.type
            is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)
            parts += ["n" if is_number else "t", parquet_texts(column), "\0"]
        lines = pyarrow.compute.binary_join_element_wise(*parts, "R\0", "")
        yield "".join(lines.to_pylist()).encode()


def sheet_cell(value: object) -> bytes:
    if isinstance(value, bool):
        return item("t", str(value).upper())
    if isinstance(value, datetime.timedelta):
        return item("d", f"{value / datetime.timedelta(days=1):.{DOUBLE_DIGITS}g}")
    if isinstance(value, (int, float)):
        # A spreadsheet shows no more digits, and so hides the noise of its doubles.
        is_whole = abs(value) < 2**63 and value == int(value)
        return item("n", str(int(value)) if is_whole else f"{value:.{DOUBLE_DIGITS}g}")
    return item("t", str(value))


def repeat_merged_labels(sheet: Any, rows: list[list[object]]) -> None:
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        label = rows[top][column] if top < len(rows) and column < len(rows[top]) else None
        for row in rows[top : bottom + 1] if isinstance(label, str) else ():
            if any(cell != "" for cell in row):
                row[column] = label


def workbook_items(data: memoryview, kind: str) -> Iterator[bytes]:
    import python_calamine

    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    # Only newer versions take this, and they are about to need it.
    has_option = hasattr(python_calamine, "MergedCellsNotLoaded")
    options = {"load_merged_cells": kind != "ods"} if has_option else {}
    for index, about in enumerate(book.sheets_metadata):
        if about.typ != python_calamine.SheetTypeEnum.WorkSheet:
            continue
        if about.visible != python_calamine.SheetVisibleEnum.Visible:
            yield item("W", f"the sheet {about.name} is hidden")
        sheet = book.get_sheet_by_index(index, **options)
        rows = sheet.to_python(skip_empty_area=False)
        if kind != "ods":
            repeat_merged_labels(sheet, rows)
        yield item("S", about.name)
        for row in rows:
            yield b"".join(map(sheet_cell, row)) + item("R")


def main(kind: str, extent: str, path: str | None = None) -> None:
    start, size = map(int, extent.split("+"))
    fd = os.open(path, os.O_RDONLY) if path else sys.stdout.fileno()
    data = memoryview(mmap.mmap(fd, start + size, access=mmap.ACCESS_READ))[start:]
    package = "pyarrow" if kind == "parquet" else "python-calamine"
    out = sys.stdout.buffer
    try:
        out.writelines(parquet_items(data) if kind == "parquet" else workbook_items(data, kind))
    except ImportError:
        out.write(item("E", f"reading {kind} takes {package}, which the environment lacks"))
    except MemoryError:
        raise
    except Exception as error:
        out.write(item("E", f"{package} says: {error}"))


if __name__ == "__main__":
    main(*sys.argv[1:])
