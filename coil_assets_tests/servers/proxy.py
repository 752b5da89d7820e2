"""A TCP proxy on loopback that can cut or stall the connections through it."""

import socket
from contextlib import suppress
from dataclasses import replace
from threading import Event, Lock, Thread


class Proxy:
    """A context manager. An injected fault lasts until `clear_faults`."""

    def __init__(self, target_port):
        self._target_port = target_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        # The number of connections accepted.
        self.accepted = 0
        self._sockets = set()
        self._lock = Lock()
        self._forwarding = Event()
        self._refusal_count = 0
        self.clear_faults()

    def __enter__(self):
        Thread(target=self._accept_connections, daemon=True).start()
        return self

    def __exit__(self, *_):
        _close_sockets(self._listener)
        self.close_connections()
        self.clear_faults()

    def wrap_database(self, database):
        """`database` with connection strings that go through here. `execute` bypasses it."""
        old, new = str(self._target_port), str(self.port)
        return replace(
            database,
            connection_string=database.connection_string.replace(old, new),
            url=database.url.replace(old, new),
        )

    def close_connections(self):
        """Close every open connection now."""
        with self._lock:
            open_sockets, self._sockets = self._sockets, set()
        _close_sockets(*open_sockets)

    def close_after_bytes(self, size):
        """Close each connection once the server has sent `size` bytes on it."""
        self._limit, self._stalls = size, False

    def stall_connections(self):
        """Forward nothing, in either direction, and close nothing."""
        self._forwarding.clear()

    def stall_after_bytes(self, size):
        """Stall all connections once the server has sent `size` bytes on one."""
        self._limit, self._stalls = size, True

    def refuse_connections(self, count):
        """Close the next `count` connections as soon as they are made."""
        self._refusal_count = count

    def clear_faults(self):
        self._limit, self._stalls, self._refusal_count = None, False, 0
        self._forwarding.set()

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.accepted += 1
                if self._refusal_count:
                    self._refusal_count -= 1
                    _close_sockets(client)
                else:
                    self._connect_client(client)

    def _connect_client(self, client):
        try:
            server = socket.create_connection(("127.0.0.1", self._target_port))
        except OSError:
            _close_sockets(client)
            return
        # Before `cut` can close them: a failure here would end the accepting thread.
        for connection in (client, server):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            self._sockets |= {client, server}
        for source, destination in ((client, server), (server, client)):
            Thread(
                target=self._forward_bytes,
                args=(source, destination, source is server),
                daemon=True,
            ).start()

    def _forward_bytes(self, source, destination, is_from_server):
        sent_size = 0
        with suppress(OSError):
            while (data := source.recv(2**16)) and self._forwarding.wait():
                limit = self._limit if is_from_server else None
                remaining_size = len(data) if limit is None else max(limit - sent_size, 0)
                destination.sendall(data[:remaining_size])
                sent_size += len(data)
                if remaining_size < len(data):
                    if not self._stalls:
                        break
                    self.stall_connections()
                    self._forwarding.wait()
                    destination.sendall(data[remaining_size:])
        # While stalled, one side does not learn that the other has disconnected.
        self._forwarding.wait()
        _close_sockets(source, destination)
        with self._lock:
            self._sockets -= {source, destination}


def _close_sockets(*sockets):
    for connection in sockets:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
        connection.close()
