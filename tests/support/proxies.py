"""Faults between Sayso and the real mail servers."""

import re
import select
import smtplib
import socket
import ssl
import threading
from contextlib import closing, suppress


class _Proxy:
    def __init__(self, servers):
        self.servers = servers
        self._tls = servers.server_tls()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._run, args=(client,), daemon=True).start()

    def _run(self, plain):
        with suppress(OSError), plain, self._tls.wrap_socket(plain, server_side=True) as client:
            self.serve(client)


class SmtpProxy(_Proxy):
    """Relays to Postfix, with faults.

    `faults` maps a stage to what happens there, once: a reply to give, or DROP.
    The stages are CONNECT, the commands, BODY, DOT (Postfix never sees it) and ACCEPTED (Postfix
    has queued the mail). A callable runs at its stage, and returns one of the above or None.
    """

    DROP = b""

    def __init__(self, servers):
        super().__init__(servers)
        self.faults = {}
        self.accepted = []
        self.attempts = 0
        self.sign_ins = 0

    def serve(self, client):
        if (reply := self.fault_at("CONNECT")) is not None:
            client.sendall(reply)
            return
        upstream = smtplib.SMTP("127.0.0.1", self.servers.submission_port, "proxy.example")
        with closing(upstream), client.makefile("rb") as lines:
            upstream.starttls(context=self.servers.tls)
            client.sendall(b"220 proxy\r\n")
            for line in lines:
                stage = line.split()[0].decode().upper()
                self.attempts += stage == "MAIL"
                self.sign_ins += stage == "AUTH"
                reply = self.fault_at(stage)
                if reply is None:
                    reply = self._relay(upstream, line)
                if reply.startswith(b"354"):
                    client.sendall(reply)
                    reply = self._relay_message(upstream, lines)
                if reply == self.DROP:
                    return
                client.sendall(reply)

    def _relay_message(self, upstream, lines):
        if self.fault_at("BODY") == self.DROP:
            return self.DROP
        body = b""
        for line in lines:
            if line == b".\r\n":
                break
            body += line
        else:
            return self.DROP
        if (reply := self.fault_at("DOT")) is not None:
            return reply
        reply = self._relay(upstream, body + b".\r\n")
        self.accepted.append(re.sub(rb"(?m)^\.", b"", body))
        fault = self.fault_at("ACCEPTED")
        return reply if fault is None else fault

    def fault_at(self, stage):
        fault = self.faults.pop(stage, None)
        return fault() if callable(fault) else fault

    def _relay(self, upstream, data):
        upstream.send(data)
        code, words = upstream.getreply()
        *first, last = words.split(b"\n")
        return b"".join(b"%d-%s\r\n" % (code, line) for line in first) + b"%d %s\r\n" % (code, last)


class ImapProxy(_Proxy):
    """Drops the connection at each command that matches `drop_at`, `drops` times."""

    def __init__(self, servers):
        super().__init__(servers)
        self.drop_at = None
        self.drops = 0
        self.offers_idle = True
        self.source = "127.0.0.1"
        self.commands = []

    def serve(self, client):
        plain = socket.create_connection(
            ("127.0.0.1", self.servers.imap_port), None, (self.source, 0)
        )
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self.servers.tls.wrap_socket(plain, server_hostname="127.0.0.1") as upstream:
            client.setblocking(False)
            upstream.setblocking(False)
            while select.select([client, upstream], [], [], 60)[0]:
                command, answer = _available(client), _available(upstream)
                if command and not self.lets_through(command):
                    return
                _write(upstream, command)
                _write(client, answer if self.offers_idle else answer.replace(b" IDLE", b""))

    def lets_through(self, command):
        self.commands.append(command)
        if self.drops and re.search(self.drop_at, command):
            self.drops -= 1
            return False
        return True


def _available(connection):
    data = b""
    with suppress(ssl.SSLWantReadError):
        while chunk := connection.recv(65536):
            data += chunk
        if not data:
            raise ConnectionResetError
    return data


def _write(connection, data):
    connection.setblocking(True)
    if data:
        connection.sendall(data)
    connection.setblocking(False)
