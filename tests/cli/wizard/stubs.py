"""DNS and the web as discovery meets them, on loopback."""

import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import dns.message
import dns.rcode
import dns.rrset

from tests.support.proxies import ImapProxy, SmtpProxy

SILENCE = object()


class _Stub:
    def __init__(self, server):
        self.asked = []
        self.over = threading.Event()
        self._server = server
        server.stub, server.daemon_threads = self, True
        self.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()

    def close(self):
        self.over.set()
        self._server.shutdown()
        self._server.server_close()


class Dns(_Stub):
    """`records["shop.example MX"] = ["10 mx.shop.example."]`. No other name exists."""

    def __init__(self):
        self.records = {}
        self.is_silent = False
        super().__init__(socketserver.ThreadingUDPServer(("127.0.0.1", 0), _DnsHandler))

    def announce(self, servers, domain="shop.example"):
        self.records[f"_imaps._tcp.{domain} SRV"] = [f"0 1 {servers.imap_port} localhost."]
        self.records[f"_submission._tcp.{domain} SRV"] = [
            f"0 1 {servers.submission_port} localhost."
        ]


class _DnsHandler(socketserver.BaseRequestHandler):
    def handle(self):
        (data, socket), stub = self.request, self.server.stub
        query = dns.message.from_wire(data)
        (question,) = query.question
        stub.asked.append(key := f"{question.name.to_text(True)} {question.rdtype.name}")
        answer = dns.message.make_response(query)
        if texts := stub.records.get(key):
            answer.answer.append(
                dns.rrset.from_text_list(question.name, 60, "IN", question.rdtype, texts)
            )
        else:
            answer.set_rcode(dns.rcode.NXDOMAIN)
        if not stub.is_silent:
            with suppress(OSError):
                socket.sendto(answer.to_wire(), self.client_address)


class Web(_Stub):
    """`pages["host/path"]` is a text, a redirect's URL or SILENCE. As a proxy, it refuses."""

    def __init__(self):
        self.pages = {}
        super().__init__(ThreadingHTTPServer(("127.0.0.1", 0), _WebHandler))
        self.url = f"http://127.0.0.1:{self.port}"


class _WebHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        stub = self.server.stub
        stub.asked.append(place := self.headers["Host"] + self.path)
        page = stub.pages.get(place, "")
        if page is SILENCE:
            stub.over.wait(60)
            return
        is_redirect = page.startswith("http")
        self.send_response(302 if is_redirect else 200 if page else 404)
        if is_redirect:
            self.send_header("Location", page)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(page.encode())

    def log_message(self, *_):
        pass


def autoconfig(*servers, username="%EMAILADDRESS%"):
    """Each server as "imap mail.shop.example 993 SSL"."""
    parts = []
    for kind, host, port, security in map(str.split, servers):
        element = "outgoingServer" if kind == "smtp" else "incomingServer"
        parts.append(
            f'<{element} type="{kind}"><hostname>{host}</hostname><port>{port}</port>'
            f"<socketType>{security}</socketType><username>{username}</username></{element}>"
        )
    return f"<clientConfig><emailProvider>{''.join(parts)}</emailProvider></clientConfig>"


class Fronts:
    """Dovecot and Postfix behind a certificate for other names."""

    def __init__(self, servers, folder, names):
        self.certificate, key = folder / "front.pem", folder / "front.key"
        request = "req -config /dev/null -x509 -noenc -newkey ed25519 -subj /CN=front -addext"
        hosts = "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)
        command = ["openssl", *request.split(), hosts, "-out", self.certificate, "-keyout", key]
        subprocess.run(command, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, key)
        behind = SimpleNamespace(**vars(servers), server_tls=lambda: tls)
        self.imap, self.smtp = ImapProxy(behind), SmtpProxy(behind)

    def close(self):
        self.imap.close()
        self.smtp.close()
