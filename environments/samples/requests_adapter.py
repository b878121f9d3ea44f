# needs: requests
"""Send a request through a transport that answers by itself, with no network."""

import io
import json
from typing import Any

import requests


class Adder(requests.adapters.BaseAdapter):
    def send(self, request: requests.PreparedRequest, **_: Any) -> requests.Response:
        response = requests.Response()
        response.status_code, response.request, response.url = 200, request, request.url
        response.raw = io.BytesIO(json.dumps({"sum": sum(json.loads(request.body))}).encode())
        return response


client = requests.Session()
client.trust_env = False  # Proxy settings play no part.
client.mount("https://", Adder())
reply = client.post("https://example.invalid/sum", params={"note": "café & tea"}, json=[1, 2, 39])
print(reply.request.method, reply.request.path_url, reply.request.headers["Content-Type"])
print(reply.status_code, reply.json()["sum"])
