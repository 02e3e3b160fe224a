"""The review pages. A GET only ever shows; each decision is a POST with its CSRF value."""
