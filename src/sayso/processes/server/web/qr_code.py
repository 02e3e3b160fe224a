"""Draws a QR code for a page."""


def qr_path(text: str) -> tuple[int, str]:
    """Return the code's width in modules, and an SVG path that fills the dark ones."""
    import segno

    rows = segno.make_qr(text).matrix
    dark = ((x, y) for y, row in enumerate(rows) for x, is_dark in enumerate(row) if is_dark)
    return len(rows), "".join(f"M{x} {y}h1v1h-1z" for x, y in dark)
