"""A OneDrive file behind Microsoft Graph's sharing links."""

import re
from datetime import UTC, datetime

from tests.support.emulators import google_and_microsoft as base
from tests.support.emulators.google_and_microsoft import Reply, unpadded
from tests.support.emulators.graph import READ_APP, Graph, error

OWNER = "owner@shop.example"
LINK = "https://shop.sharepoint.example/:x:/s/Support/EaB?e=4%3aZ>>>???"
LOOK, CONTENT, DOWNLOAD = "GET /v1.0/shares/.*/driveItem$", "/driveItem/content", "GET /download"


class Downloads(base.Provider):
    def __init__(self):
        super().__init__(OWNER)
        self.content = b""

    def api(self, request):
        if request.path == "/download":
            if "tempauth" not in request.query:
                return Reply(401)
            return Reply(302, headers={"Location": "/nearer"})
        return Reply(200, self.content)


class Drive(base.Provider):
    client_is_valid, tokens_for = Graph.client_is_valid, Graph.tokens_for

    def __init__(self):
        super().__init__(OWNER)
        self.consented = {READ_APP: set()}
        self.downloads = Downloads()
        self.item = {"name": "Requests.xlsx", "file": {}}
        # None as from April 2027: the file's own address then wants a token for SharePoint.
        self.proven_address = f"{self.downloads.url}/download?tempauth=proof"
        self._version = 0
        self.save(b"")

    def settings(self):
        urls = {f"{name}_url": f"{self.url}/{name}" for name in ("authorize", "token")}
        urls |= {"device_url": f"{self.url}/devicecode", "api_url": f"{self.url}/v1.0"}
        return {"kind": "file", "link": LINK, "account": OWNER, "client_id": READ_APP} | urls

    def save(self, content, at=None):
        self.downloads.content = content
        self._version += 1
        self.item |= {"eTag": f'"{{2246BD2D}},{self._version}"', "size": len(content)}
        self.item["lastModifiedDateTime"] = f"{at or datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"

    def api(self, request):
        if (grant := self.grant_of(request)) is None:
            return error(401, "InvalidAuthenticationToken")
        if not any(scope.endswith("Files.Read.All") for scope in grant.scopes):
            return error(403, "accessDenied")
        match = re.fullmatch(r"GET /v1\.0/shares/u!([\w-]+)/driveItem(/content)?", str(request))
        if match is None:
            return error(400, "invalidRequest")
        if match[1] != unpadded(LINK.encode()):
            return error(404, "itemNotFound")
        if not match[2]:
            address = self.proven_address or f"{self.downloads.url}/download"
            return Reply(200, self.item | {"@microsoft.graph.downloadUrl": address})
        if self.proven_address:
            return Reply(302, headers={"Location": self.proven_address})
        return Reply(200, self.downloads.content)

    def close(self):
        self.downloads.close()
        super().close()
