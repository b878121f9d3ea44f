# needs: mgzip
"""Compress in several blocks on two threads, and read back with mgzip and with gzip."""

import gzip
import tempfile
from pathlib import Path

import mgzip

data = "".join(f"{number}\n" for number in range(1, 50_001)).encode()
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "numbers.txt.gz")
    with mgzip.open(str(path), "wb", thread=2, blocksize=65_536) as file:
        file.write(data)
    with mgzip.open(str(path), "rb", thread=2) as file:
        print("sum:", sum(map(int, file.read().split())))
    print("gzip agrees:", gzip.decompress(path.read_bytes()) == data)
    print("smaller:", path.stat().st_size < len(data))
