"""The HTTP API. It takes bearer tokens only, never a browser's cookie."""
