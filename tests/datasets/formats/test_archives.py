import io
import tarfile
import zipfile

import pytest

from datasets.formats import limits
from datasets.formats.archives import unpack
from msod_site.errors import UserError
from msod_site.reporting import Reporter


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def unpacked(archive):
    folder = archive.parent / "out"
    unpack(archive, folder, Reporter())
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.png"))


def refused(archive, cause):
    with pytest.raises(UserError, match=cause):
        unpacked(archive)
    assert list(archive.parent.iterdir()) == [archive]


def test_windows_separators_and_macos_litter_are_understood(tmp_path):
    archive = zipped(tmp_path / "a.zip", {"rgb\\café.png": "1", "__MACOSX/rgb/._café.png": "2"})
    assert unpacked(archive) == ["rgb/café.png"]


@pytest.mark.parametrize(
    ("folder", "page"), [("søndag", "cp850"), ("µm", "cp850"), ("衆果", "gbk")]
)
def test_names_in_a_windows_code_page_are_understood(tmp_path, folder, page):
    stand_in = "Q" * len(folder.encode(page))
    archive = zipped(tmp_path / "a.zip", {f"{stand_in}/a.png": "1"})
    data = archive.read_bytes().replace(f"{stand_in}/".encode(), f"{folder}/".encode(page))
    archive.write_bytes(data)
    assert unpacked(archive) == [f"{folder}/a.png"]


@pytest.mark.parametrize("name", ["../out.png", "a/../../out.png", "/out.png", "C:\\out.png"])
def test_a_path_that_escapes_refuses_the_whole_archive(tmp_path, name):
    refused(zipped(tmp_path / "a.zip", {"fine.png": "1", name: "2"}), "leads outside its folder")


def test_an_archive_past_the_limit_is_refused_from_its_listing(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    refused(zipped(tmp_path / "a.zip", {"a.png": bytes(600), "b.png": bytes(600)}), "the limit is")


def test_a_damaged_member_is_named_and_nothing_is_left(tmp_path):
    archive = zipped(tmp_path / "a.zip", {"a.png": "1", "b.png": bytes(range(256)) * 9})
    data = bytearray(archive.read_bytes())
    data[150] ^= 0xFF
    archive.write_bytes(data)
    refused(archive, r"a\.zip: b\.png: The archive is truncated or damaged")


def test_a_tar_file_gives_its_files_and_none_of_its_links(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("./rgb/a.png"), io.BytesIO())
        link = tarfile.TarInfo("link.png")
        link.type, link.linkname = tarfile.SYMTYPE, "rgb/a.png"
        archive.addfile(link)
    assert unpacked(tmp_path / "a.tar.gz") == ["rgb/a.png"]
