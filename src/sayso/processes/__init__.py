"""The server, the courier and the agent, which never import each other, and their supervisor."""
