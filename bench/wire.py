"""A caller that costs little. It shares the cores with what it measures, and http.client would take
a tenth of them.
"""

import re
import socket

from jobs import BenchError

TIMEOUT_S = 120
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)")


class Wire:
    """Posts one request again and again, on a connection that it keeps if the server lets it."""

    def __init__(self, port: int, path: str, body: bytes) -> None:
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n"
        head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        self._port, self._request = port, head.encode() + body
        self._socket: socket.socket | None = None

    def post(self) -> bytes:
        if self._socket is None:
            self._socket = socket.create_connection(("127.0.0.1", self._port), TIMEOUT_S)
        self._socket.sendall(self._request)

        reply = bytearray()
        while (end := reply.find(b"\r\n\r\n")) < 0:
            reply += self._receive(self._socket)
        head = reply[:end].lower()
        length = LENGTH.search(head)
        while length and len(reply) < end + 4 + int(length[1]):
            reply += self._receive(self._socket)

        if not length or not head.startswith(b"http/1.1 200"):
            raise BenchError(f"a run was answered with {reply!r:.2000}")
        if b"connection: close" in head:
            self.close()
        return bytes(reply[end + 4 :])

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    @staticmethod
    def _receive(connection: socket.socket) -> bytes:
        if piece := connection.recv(65536):
            return piece
        raise BenchError("the server hung up")
