"""Google Sheets' `values.get`, held to Google's discovery document, and service accounts.

sheets = Sheets()
sheets.set_rows([["request_id", "email", "status"], ["1042", "ada@customer.example", "open"]])
settings = sheets.settings(tmp_path) | {"columns": ...}
sheets.go_down(); sheets.throttle(); sheets.recover(); sheets.close()
"""

import base64
import json
import re
import time
from functools import cache
from importlib.metadata import distribution
from urllib.parse import parse_qsl, unquote

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.support.emulators import google_and_microsoft as base
from tests.support.emulators.gmail import CLIENT_ID, CLIENT_SECRET, Gmail
from tests.support.emulators.google_and_microsoft import Grant, Reply

SPREADSHEET = "1BxiSheetOfRequests_0123456789-abcdefghijklm"
TAB = "Open requests"
OWNER, ROBOT = "owner@shop.example", "sayso@shop.iam.gserviceaccount.example"
READ = "GET /v4/"
ALWAYS = 10**9


@cache
def _values_get():
    path = "googleapiclient/discovery_cache/documents/sheets.v4.json"
    text = distribution("google-api-python-client").locate_file(path).read_text("utf-8")
    return json.loads(text)["resources"]["spreadsheets"]["resources"]["values"]["methods"]["get"]


@cache
def _key():
    return rsa.generate_private_key(65537, 2048)


def error(code, status):
    return Reply(code, {"error": {"code": code, "message": "Words of Google's.", "status": status}})


def _decoded(part):
    return base64.urlsafe_b64decode(part + "==")


def _trimmed(items):
    while items and not items[-1]:
        items = items[:-1]
    return items


class Sheets(base.Provider):
    client_is_valid, tokens_for = Gmail.client_is_valid, Gmail.tokens_for

    def __init__(self):
        super().__init__(OWNER)
        self.tabs = {TAB: []}
        self.named_ranges = {}  # Each name with its rows.
        self.shared_with = {OWNER, ROBOT}
        self.key_is_deleted = False

    def settings(self, folder):
        """For a service account, with a quota so large that no test waits for it."""
        pem = _key().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        key_file = folder / "service-account.json"
        key_file.write_text(json.dumps({"client_email": ROBOT, "private_key": pem.decode()}))
        return self._common() | {"service_account_file": str(key_file)}

    def oauth_settings(self):
        client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
        return (
            self._common() | client | {"account": OWNER, "authorize_url": f"{self.url}/authorize"}
        )

    def set_rows(self, rows, tab=TAB):
        """The header first. Each cell is served as the text that the sheet would show."""
        self.tabs[tab] = [["" if cell is None else str(cell) for cell in row] for row in rows]

    def go_down(self, times=ALWAYS):
        self.fail(READ, error(503, "UNAVAILABLE"), times)

    def throttle(self, times=ALWAYS):
        self.fail(READ, error(429, "RESOURCE_EXHAUSTED"), times)

    def recover(self):
        self.faults.clear()

    def api(self, request):
        method = _values_get()
        route = f"{method['httpMethod']} /" + re.sub(r"{\w+}", "([^/]+)", method["path"])
        if (grant := self.grant_of(request)) is None:
            return error(401, "UNAUTHENTICATED")
        if not (match := re.fullmatch(route, str(request))) or match[1] != SPREADSHEET:
            return error(404, "NOT_FOUND")
        if not grant.scopes & set(method["scopes"]) or grant.account not in self.shared_with:
            return error(403, "PERMISSION_DENIED")
        rows = self._rows_at(unquote(match[2]))
        known = method["parameters"]
        if rows is None or any(
            value not in known.get(name, {}).get("enum", ())
            for name, value in request.query.items()
        ):
            return error(400, "INVALID_ARGUMENT")
        values = _trimmed([_trimmed(row) for row in rows])
        answer = {"range": "'A tab'!A1:Z1000", "majorDimension": "ROWS"}
        return Reply(200, answer | ({"values": values} if values else {}))

    def _rows_at(self, notation):
        """As Google reads A1 notation: only quotes make sure that a name is a tab's."""
        first_tab = next(iter(self.tabs.values()), None)
        if quoted := re.fullmatch(r"'((?:[^']|'')+)'(![A-Z0-9:]+)?", notation):
            return self.tabs.get(quoted[1].replace("''", "'"))
        if re.fullmatch(r"[A-Za-z]{1,3}\d+", notation):
            return []
        if re.fullmatch(r"[A-Z]+\d*:[A-Z]+\d*", notation):
            return first_tab
        return self.named_ranges.get(notation) or self.tabs.get(notation.partition("!")[0])

    def _common(self):
        where = {"spreadsheet": SPREADSHEET, "range": TAB, "reads_per_minute": 100_000}
        return {
            "kind": "google_sheet",
            "api_url": self.url,
            "token_url": f"{self.url}/token",
        } | where

    def _route(self, request):
        form = dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        if form.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            return super()._route(request)
        claims = self._claims(form["assertion"])
        if claims is None or form.keys() != {"grant_type", "assertion"}:
            return Reply(400, {"error": "invalid_grant"})
        grant = Grant(claims["iss"], "", frozenset(claims["scope"].split()))
        token = self.new_token(self.access_tokens, grant)
        return Reply(200, {"access_token": token, "expires_in": 3599, "token_type": "Bearer"})

    def _claims(self, assertion):
        signed, _, signature = assertion.rpartition(".")
        head, claims = (json.loads(_decoded(part)) for part in signed.split("."))
        try:
            public = _key().public_key()
            public.verify(_decoded(signature), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            return None
        is_current = claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
        is_ours = (head["alg"], claims["aud"]) == ("RS256", "https://oauth2.googleapis.com/token")
        return claims if is_current and is_ours and not self.key_is_deleted else None
