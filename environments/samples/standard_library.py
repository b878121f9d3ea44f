# needs:
"""Use the parts of Python that depend on how it was built and on the system around it."""

import csv
import math
import multiprocessing
import sqlite3
import ssl
from datetime import datetime, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

if __name__ == "__main__":
    rows = list(csv.reader(['"kale, curly",0.10', "leek,0.20", "leek,1.05"]))
    print("total:", sum(Decimal(price) for _, price in rows))

    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE sales (crop, price)")
    database.executemany("INSERT INTO sales VALUES (?, ?)", rows)
    for crop, count in database.execute("SELECT crop, count(*) FROM sales GROUP BY 1 ORDER BY 1"):
        print(f"{crop}: {count}")
    database.close()

    for month in (1, 7):
        noon = datetime(2024, month, 1, 12, tzinfo=timezone.utc)
        print("Paris:", noon.astimezone(ZoneInfo("Europe/Paris")).isoformat())
    print("TLS checks names:", ssl.create_default_context().check_hostname)
    with multiprocessing.Pool(2) as pool:
        print("factorials:", *pool.map(math.factorial, range(3, 7)))
