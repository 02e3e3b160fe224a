"""OAuth: the keys of the config, consent, and grants that are kept fresh."""
