"""How a system would spell an id of which we may have only the letters and digits."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from sayso.desk.ids import id_key

LONGEST_ID = 80
MAX_SPELLINGS = 5

_RUN = re.compile(r"\d+|[^\W\d_]+|[\W_]+")
_JOINERS = ("-", "/", "_", ".", " ", "")


class Spellings:
    def __init__(self, ids: Iterable[str], pattern: re.Pattern[str] | None = None) -> None:
        known = [each for each in ids if id_key(each) and len(each) <= LONGEST_ID]
        self._known = {id_key(each): each for each in known}
        masks = Counter(re.sub(r"\d", "0", each) for each in known)
        self._masks = [mask for mask, _ in masks.most_common()]
        self._pattern = pattern

    def knows(self, key: str) -> bool:
        return key in self._known

    def of(self, given: str, found_as: str = "") -> list[str]:
        """List the spellings to ask for, the likeliest first. Each has the `id_key` of `given`."""
        key, given = id_key(given), given.strip()
        is_askable = given.isprintable() and len(given) <= LONGEST_ID
        derived = self._by_masks(key) or self._by_pattern(key)
        spellings = (found_as or self._known.get(key, ""), *derived[: MAX_SPELLINGS - 2])
        spellings += (given if is_askable else key,)
        return [each for each in dict.fromkeys(spellings) if id_key(each) == key]

    def _by_masks(self, key: str) -> list[str]:
        # SO-20417 says more about SO20418 than PO/20417 does.
        kin = [mask for mask in self._masks if _letters(mask) == _letters(key)]
        fitting = (
            _filled(fitted, key) for mask in kin or self._masks for fitted in _fitted(mask, key)
        )
        return list(dict.fromkeys(fitting))

    def _by_pattern(self, key: str) -> list[str]:
        if self._pattern is None:
            return []
        joined = (joiner.join(_RUN.findall(key)) for joiner in _JOINERS)
        matches = (self._pattern.fullmatch(sign + each) for each in joined for sign in ("", "#"))
        return list(dict.fromkeys(match[0] for match in matches if match))


def _letters(text: str) -> str:
    return re.sub(r"\d", "", id_key(text))


def _classes(text: str) -> list[bool]:
    return [each.isdigit() for each in text if each.isalnum()]


def _fitted(mask: str, key: str) -> Iterator[str]:
    """Yield the mask, with one run resized to fit the key: SO-99999 is followed by SO-100000."""
    growth = len(key) - len(_classes(mask))
    is_random_code = bool(re.search(r"0.*[^\W\d_]", mask)) and not key.isdigit()
    if growth == 0:
        if is_random_code or _classes(mask) == _classes(key):
            yield mask
        return
    for run in reversed(list(_RUN.finditer(mask))):
        if run[0].isalnum() and (length := len(run[0]) + growth) > 0:
            resized = mask[: run.start()] + run[0][-1] * length + mask[run.end() :]
            if _classes(resized) == _classes(key):
                yield resized


def _filled(mask: str, key: str) -> str:
    characters = iter(key.lower() if mask.islower() else key)
    return "".join(
        (next(characters).lower() if each.islower() else next(characters))
        if each.isalnum()
        else each
        for each in mask
    )
