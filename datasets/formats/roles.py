"""What a file's path says about it: its role, its sample's name, and which folder that is in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from datasets.names import fold

ROLES = {"rgb": "RGB image", "nir": "NIR or thermal image", "mask": "Mask", "ignore": "Leave out"}

_WORDS = {
    "rgb": "rgb vis visible color colour",
    "nir": "nir ir t tir lwir thermal infrared nearinfrared",
    "mask": "gt gts mask masks label labels groundtruth groundtruths annotation annotations "
    "segmentationclass segmentationobject",
    # These say "the picture" without saying which view, so a more telling word overrules them.
    "image": "image images img imgs jpegimages photos rgbn cube cubes hsi hyperspectral",
}
_ROLE_OF = {word: role for role, words in _WORDS.items() for word in words.split()}
_NOISE = {"reg", "registered", "aligned"}
_QUALIFIER = re.compile(r"train(ing)?|test(ing)?|val(id|idation)?|tr|te|raw|binary|\d+")
_SEPARATORS = "-_. "


class Placed(NamedTuple):
    role: str
    stem: str
    """The file's name without extension and role word."""
    folder: str
    """Its path without the parts that only give a role."""
    folder_role: str
    """What its folders say, if anything. Its name may have overruled that."""


class _Folder(NamedTuple):
    role: str
    firm: bool
    """A person gave the role, or a folder beside it has another, so it is no mere name."""
    rest: str


class Roles:
    """Reads roles from the paths of one import.

    `words` is a person's correction: a role for a folder's name, or for the end of files' names.
    """

    def __init__(self, root_name: str, paths: Iterable[str], words: Mapping[str, str]) -> None:
        cleaned = {fold(word).strip(_SEPARATORS): role for word, role in words.items()}
        self._words = {word: role for word, role in cleaned.items() if word}
        self._root_name = root_name
        self._sibling_roles: dict[tuple[str, str], set[str]] = defaultdict(set)
        for folder in {path.rpartition("/")[0] for path in paths}:
            parts = folder.split("/")
            for depth, part in enumerate(parts):
                role, rest = _split_folder(part)
                self._sibling_roles["/".join(parts[:depth]), fold(rest)].add(role)
        self._folders: dict[str, _Folder] = {}

    def place(self, folder: str, stem: str) -> Placed:
        if folder not in self._folders:
            self._folders[folder] = self._read_folder(folder)
        folder_role, firm, group = self._folders[folder]
        name_role, stem = self._read_name(stem)
        if not stem:  # scene-1/rgb.png
            group, _, stem = group.rpartition("/")
        # gt/01_rgb.png is a mask, and NIR/01_rgb.png beside RGB/ is NIR.
        overrules = folder_role in ("mask", "ignore") or (firm and folder_role == "nir")
        if name_role in ("", "image") or (overrules and name_role != "mask"):
            name_role = folder_role
        role = "ignore" if folder_role == "ignore" else name_role
        plain = {"": "rgb", "image": "rgb"}
        said = folder_role and plain.get(folder_role, folder_role)
        return Placed(plain.get(role, role), stem or self._root_name, group, said)

    def folder_role(self, folder: str) -> str:
        """The role of a file in it whose name says nothing."""
        return self.place(folder, "0").role

    def _read_folder(self, folder: str) -> _Folder:
        given = self._words.get(fold(self._root_name))
        role, firm = given or root_role(self._root_name), given == "ignore"
        kept = []
        parts = folder.split("/") if folder else []
        for depth, part in enumerate(parts):
            inner = self._read_part("/".join(parts[:depth]), part)
            # The innermost decides, except that masks/rgb holds masks and nir/images NIR.
            stands = firm and (role in ("mask", "ignore") or inner.role == "image")
            if inner.role == "ignore" or (inner.role and not stands):
                role, firm = inner.role, inner.firm
            kept += [inner.rest] if inner.rest else []
        return _Folder(role, firm, "/".join(kept))

    def _read_part(self, parent: str, part: str) -> _Folder:
        if given := self._words.get(fold(part).strip(_SEPARATORS)):
            return _Folder(given, True, "")
        role, rest = _split_folder(part)
        # "face-mask" is only a name, but "DUTS-Mask" beside "DUTS-Image" holds masks.
        firm = len(self._sibling_roles[parent, fold(rest)] - {""}) > 1
        if role and (firm or _only_qualifies(rest)):
            return _Folder(role, firm, rest)
        return _Folder("", False, part)

    def _read_name(self, stem: str) -> tuple[str, str]:
        for word, role in self._words.items():
            either = "|".join(re.escape(unicodedata.normalize(to, word)) for to in ("NFC", "NFD"))
            if match := re.search(rf"(^|[-_. ]+|(?<=\d)(?=\D))({either})$", stem, re.IGNORECASE):
                return role, stem[: match.start()]
        role, rest = _strip_suffix(stem)
        if role == "mask":  # 0001_rgb_mask
            return role, _strip_suffix(rest)[1] or rest
        # mask_01 and nir_pond, but not label_maker.
        prefixed = re.fullmatch(r"(rgb|nir|gt|[a-z]{2,}(?=[-_. ]+\d))[-_. ]+(.+)", stem, re.I)
        if prefixed and not role and _ROLE_OF.get(prefixed[1].lower()) in ROLES:
            return _ROLE_OF[prefixed[1].lower()], prefixed[2]
        return role, rest


def root_role(name: str) -> str:
    """The role that a folder's name gives by itself, or ""."""
    role, rest = _split_folder(name)
    return role if _only_qualifies(rest) else ""


def _tokens(name: str) -> list[str]:
    joined = re.sub(r"(ground|near)[-_. ](truth|infrared)", r"\1\2", name, flags=re.IGNORECASE)
    return [token for token in re.split(r"[-_. ]+", joined) if token]


@cache
def _split_folder(name: str) -> tuple[str, str]:
    """Its one role, and the rest of its name. "rgb-nir" has no one role."""
    tokens = [token for token in _tokens(name) if token.lower() not in _NOISE]
    roles = {_ROLE_OF[token.lower()] for token in tokens if token.lower() in _ROLE_OF}
    roles = roles - {"image"} or roles
    if len(roles) != 1:
        return "", name
    return roles.pop(), "_".join(token for token in tokens if token.lower() not in _ROLE_OF)


def _only_qualifies(rest: str) -> bool:
    return all(_QUALIFIER.fullmatch(token.lower()) for token in _tokens(rest))


_SUFFIX = re.compile(
    rf"(?:^|[-_. ]+|(?<=\d)(?=\w\w))({'|'.join(_ROLE_OF)}|ground[-_ ]truth)"
    rf"(?:[-_. ](?:{'|'.join(_NOISE)}))?$",
    re.IGNORECASE | re.ASCII,
)


def _strip_suffix(stem: str) -> tuple[str, str]:
    match = _SUFFIX.search(stem)
    if not match:
        return "", stem
    return _ROLE_OF[_tokens(match[1])[0].lower()], stem[: match.start()]
