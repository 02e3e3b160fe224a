"""The server: the API, the web pages, and the desk's decisions. It has no code that sends."""
