"""Text files that a person or a program saved."""

from msod_site.errors import UserError

# A short file fits many code pages, so only the two that most spreadsheets write are considered.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "gb18030"]


def encoding_of(data: bytes) -> str | None:
    """None if it is not text. ASCII counts as UTF-8, since `data` may be only a file's opening."""
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)
    return "utf-8" if found["encoding"] == "ascii" else found["encoding"]


def text_of(data: bytes) -> str:
    """Without a byte-order mark. Line ends stay as they are."""
    if not (encoding := encoding_of(data)):
        raise UserError("It is not text in a known encoding. Save it as UTF-8.")
    return data.decode(encoding, errors="replace")
