"""The encoding of a text file that a person or a program saved."""

import math

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "gb18030"]


def encoding_of(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    # Among many digits, a name's few accents look like damage. Hence no threshold, and no ranking
    # against UTF-8, which only UTF-16 fits by chance.
    fitting = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    ranked = [name for fit in fitting for name in fit.could_be_from_charset]
    return "utf_8" if "utf_8" in ranked and b"\0" not in data else next(iter(ranked), None)
