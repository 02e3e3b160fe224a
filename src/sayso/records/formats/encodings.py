"""Which encoding a saved text file has, told without decoding all of it at once."""

import codecs
import re
from itertools import islice

_BOMS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
# What Excel writes in western Europe for "CSV", "CSV (Macintosh)" and "CSV (MS-DOS)".
_CODE_PAGES = ("cp1252", "mac_roman", "cp850")
_STEP = 1 << 20
_SAMPLES = 2000
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]{1,12}")
# No word is spelled so: a capital or a sign inside it, or nothing but accents.
_MISREAD = re.compile(
    r"[a-z][À-ÖØ-ÞŠŽŸŒ]|[A-Z][À-ÖØ-ÞŠŽŸŒ][a-z]|[à-öø-ÿ][A-Z]|[^\0-\x7f\xa0…•–—]{4}"
    r"|[A-Za-z][^\0-\x7fÀ-ÖØ-öø-ÿšžœŠŽŸŒ’‘´–—…·•°ºª\xa0\xad][a-z]"
    r"|[a-z][‚„‘¹¼½¾]|[A-Za-z][ƒ†‡ˆ‰˜¤¦¨¬¯¸]|[ƒ†‡ˆ‰˜¤¦¨¬¯¸£¥][a-z]|[\u2200-\uffff]"
)

AS_WINDOWS_1252 = "sayso.windows-1252"  # For a UTF-8 file to which another program added rows.


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    is_utf8 = error.encoding == "utf-8"
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if is_utf8 else "\ufffd", error.end


codecs.register_error(AS_WINDOWS_1252, _as_windows_1252)


def encoding_of(data: bytes, code_page: str | None) -> str | None:
    """`code_page` is the config's word, for a file that is not Unicode. None if nothing fits."""
    for boms, encoding in _BOMS:
        if data.startswith(boms):
            return encoding
    head = data[:200]
    if head.count(0) > len(head) // 4:
        return "utf-16-be" if head[::2].count(0) > head[1::2].count(0) else "utf-16-le"
    return "utf-8" if _is_utf8(data) else code_page or _likeliest(data)


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _STEP):
            decoder.decode(data[start : start + _STEP])
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _likeliest(data: bytes) -> str | None:
    runs = list(islice(_BEYOND_ASCII.finditer(data), _SAMPLES))
    if 2 * sum(_is_utf8(run[0]) for run in runs) >= len(runs):
        return "utf-8"
    words = {data[max(0, run.start() - 1) : run.end() + 1] for run in runs}
    readings = {page: [word.decode(page, "replace") for word in words] for page in _CODE_PAGES}
    faults = {page: sum(map(bool, map(_MISREAD.search, readings[page]))) for page in readings}
    best = [page for page in _CODE_PAGES if faults[page] == min(faults.values())]
    if best[0] == "cp1252":
        return "cp1252" if 2 * faults["cp1252"] <= len(words) else None
    return best[0] if len(best) == 1 and 10 * faults[best[0]] <= len(words) else None
