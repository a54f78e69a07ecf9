"""A proxy on loopback that speaks HTTP and SOCKS 5. Whatever host is asked for, it connects to one port here."""

import contextlib
import socket
import socketserver
import threading

HOST = "model.invalid"  # no name server knows it, so only the proxy leads there


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(self, target_port, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.target_port, self.port = target_port, self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        self.asked = []  # how each connection began
        self.refusal = b""  # to answer in place of connecting
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        client, first = self.request, self.request.recv(65536)
        self.server.asked.append(first)
        if self.server.refusal:
            client.sendall(self.server.refusal)
            client.shutdown(socket.SHUT_WR)
            while client.recv(65536):
                pass
            return
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            if first.startswith(b"\x05"):
                client.sendall(b"\x05\x00")
                client.recv(512)
                client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            elif first.startswith(b"CONNECT"):
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                target.sendall(first.replace(f"http://{HOST}".encode(), b"", 1))
            threading.Thread(target=_copy, args=(client, target), daemon=True).start()
            _copy(target, client)


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
