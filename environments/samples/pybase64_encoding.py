# needs: pybase64
"""Encode and decode, with enough data to reach the vector instructions."""

import base64

import pybase64

print("standard:", pybase64.b64encode(b"\xfb\xff\xfe").decode())
print("for URLs:", pybase64.urlsafe_b64encode(b"\xfb\xff\xfe").decode())

data = bytes(range(256)) * 300
encoded = pybase64.b64encode(data)
print("length:", len(encoded))
print("base64 agrees:", encoded == base64.b64encode(data))
print("round trip:", pybase64.b64decode(encoded, validate=True) == data)
