"""OAuth: asking for consent, and keeping the tokens fresh."""
