"""A file in OneDrive or SharePoint, found by its link and downloaded only when it has changed."""

import base64
from contextlib import closing
from urllib.parse import urljoin

import httpx2
from pydantic import AwareDatetime

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.net import http
from sayso.net.api import Api, ApiResponse, Refused
from sayso.net.oauth.app import OAuthApp, TokenStore
from sayso.records.errors import Interrupted, copy_of
from sayso.records.tables.parser import MAX_BYTES, ParsedFile, Parser, refuse_if_large
from sayso.records.tables.source import Snapshot
from sayso.text import one_line, visible

_MAX_REDIRECTS = 3
_COPY_AGAIN = "Copy the file's link again, and put it in `link`."
_FIXES = {
    "itemNotFound": f"The file was deleted or its link withdrawn. {_COPY_AGAIN}",
    "invalidRequest": _COPY_AGAIN,
    "accessDenied": "Share the file with `account`, allow downloads, and open the link once as "
    "that person.",
}


class _Item(ApiResponse):
    name: str
    e_tag: str
    size: int
    last_modified_date_time: AwareDatetime
    folder: object = None


class DriveFile:
    def __init__(
        self,
        link: str,
        parser: Parser,
        api_url: str,
        app: OAuthApp,
        token_store: TokenStore,
        timeout: float,
    ) -> None:
        share = base64.urlsafe_b64encode(link.encode()).decode().rstrip("=")
        self._api = Api(
            "OneDrive",
            f"{api_url}/shares/u!{share}",
            app,
            token_store,
            timeout=timeout,
            fixes=_FIXES,
            headers={"Prefer": "redeemSharingLinkIfNecessary"},
        )
        self._is_local = http.is_loopback(api_url)
        self._parser = parser
        self._timeout = timeout
        self._good: ParsedFile | None = None
        self._last: tuple[str, ParsedFile | SourceUnavailable] | None = None  # With its eTag.

    def read(self) -> Snapshot:
        item = self._item()
        if self._last is None or self._last[0] != item.e_tag:
            self._last = item.e_tag, self._load(item)
        outcome = self._last[1]
        if isinstance(outcome, SourceUnavailable):
            raise copy_of(outcome)
        self._good = outcome
        return Snapshot(outcome.table, item.last_modified_date_time)

    def _item(self) -> _Item:
        try:
            with closing(self._api) as api:
                return api.get(_Item, "driveItem")
        except Refused as error:
            raise _as_our_error(error) from None

    def _load(self, item: _Item) -> ParsedFile | SourceUnavailable:
        """Download and parse the file. A fault in it is returned, since a retry cannot mend it."""
        where = f"{visible(one_line(item.name))[:200]} in OneDrive"
        if item.folder is not None:
            raise SourceMisconfigured(f"{where} is a folder. Give `link` a link to one file.")
        refuse_if_large(item.size, where)
        data = self._content(where)
        try:
            refuse_if_large(len(data), where)
            return self._parser.parse(data, where, self._good)
        except Interrupted:
            raise
        except SourceUnavailable as error:
            return copy_of(error)

    def _content(self, where: str) -> bytes:
        """Download the file, which Graph either sends or redirects to."""
        try:
            with closing(self._api) as api:
                return api.download("driveItem/content", None, MAX_BYTES + 1)
        except Refused as error:
            if not error.location:
                raise _as_our_error(error) from None
            location = error.location
        return self._download(location, where)

    def _download(self, url: str, where: str) -> bytes:
        """Fetch a signed address on another host, without sending our token there."""
        cause = "too many redirects"
        try:
            for _ in range(_MAX_REDIRECTS + 1):
                if not self._is_private(url):
                    cause = "its address is not https"
                    break
                with (
                    http.new_client(url, self._timeout) as client,
                    client.stream("GET", url) as got,
                ):
                    if got.status_code == 200:
                        return http.read_at_most(got, MAX_BYTES)
                    if not got.has_redirect_location:
                        cause = f"HTTP {got.status_code}"
                        break
                    url = urljoin(url, got.headers["Location"])
        except httpx2.HTTPError as error:
            cause = http.cause_of(error)
        except (httpx2.InvalidURL, ValueError):
            cause = "its address is malformed"
        raise SourceUnavailable(f"Cannot download {where} ({cause}). Sayso keeps trying.")

    def _is_private(self, url: str) -> bool:
        stays_here = self._is_local and url.startswith("http://") and http.is_loopback(url)
        return stays_here or url.startswith("https://")


def _as_our_error(error: Refused) -> SourceUnavailable:
    return (SourceMisconfigured if error.code in _FIXES else SourceUnavailable)(str(error))
