# needs: orjson
"""Write and read JSON with a date in it, and refuse broken JSON."""

from datetime import datetime, timezone

import orjson

reading = {"values": [1.5, 2.25, None], "at": datetime(2024, 2, 29, 12, 30, tzinfo=timezone.utc)}
encoded = orjson.dumps(reading, option=orjson.OPT_SORT_KEYS | orjson.OPT_UTC_Z)
print(encoded.decode())
print("sum:", sum(value for value in orjson.loads(encoded)["values"] if value is not None))
try:
    orjson.loads(encoded[:-1])
except orjson.JSONDecodeError:
    print("truncated: refused")
