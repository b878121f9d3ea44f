# needs: pyarrow
"""Take a table through Parquet, then filter and group it."""

import pyarrow as pa
import pyarrow.parquet as pq

table = pa.table({"crop": ["kale", "leek", "kale", "leek", "pea"], "kilos": [3, 5, 4, None, 1]})
pq.write_table(table, "output/crops.parquet", compression="zstd")

loaded = pq.read_table("output/crops.parquet")
print("round trip:", loaded.equals(table))
print("missing:", loaded["kilos"].null_count)
print("over 3:", pq.read_table("output/crops.parquet", filters=[("kilos", ">", 3)]).num_rows)
for row in loaded.group_by("crop").aggregate([("kilos", "sum")]).sort_by("crop").to_pylist():
    print(f"{row['crop']}: {row['kilos_sum']}")
