import hashlib
import os
import shutil

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from msod_site.errors import UserError
from msod_site.storage import blobs, cache, files


def test_a_file_is_named_by_its_content_and_its_source_is_left_alone(tmp_path):
    (tmp_path / "file").write_bytes(b"pixels")
    sha256 = blobs.put_file(tmp_path / "file")
    assert sha256 == blobs.put_bytes(b"pixels") == hashlib.sha256(b"pixels").hexdigest()
    assert blobs.read_bytes(sha256) == (tmp_path / "file").read_bytes()


def test_a_write_that_fails_leaves_no_file():
    class FullDisk(ContentFile):
        def chunks(self, chunk_size=None):
            yield b"half"
            raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        default_storage.save("broken/file", FullDisk(b""))
    assert default_storage.listdir("broken") == ([], [])


def test_the_cache_drops_what_was_used_longest_ago(settings, tmp_path):
    settings.HOME, settings.CACHE_BYTES = tmp_path, 25
    for key in "abc":
        cache.put(key, b"0123456789")
    for path in cache.folder().rglob("*"):
        os.utime(path, (0, 0))
    assert cache.get("a") and cache.get("c")
    cache.trim()
    assert [bool(cache.get(key)) for key in "abc"] == [True, False, True]
    assert cache.fetch("b", lambda: b"again") == b"again"


@pytest.mark.parametrize("size", [100, 9 * 2**20])
def test_a_damaged_file_is_refused_until_it_is_stored_again(tmp_path, size):
    (tmp_path / "file").write_bytes(data := os.urandom(size))
    sha256 = blobs.put_file(tmp_path / "file")
    assert blobs.local_path(sha256).read_bytes() == data
    harms = {
        "corrupt": lambda name: files.store().save(name, ContentFile(data[::-1])),
        "missing": files.store().delete,
    }
    for how, harm in harms.items():
        harm(blobs.name_of(sha256))
        shutil.rmtree(cache.folder() / "copies", ignore_errors=True)
        for read in (blobs.read_bytes, blobs.local_path):
            with pytest.raises(UserError, match=f"{sha256} is {how}"):
                read(sha256)
    assert blobs.read_bytes(blobs.put_bytes(data)) == data
    blobs.delete(sha256)


def test_local_copies_of_a_bucket_are_capped_and_mended(servers, settings, tmp_path, monkeypatch):
    settings.HOME, settings.CACHE_BYTES = tmp_path, 2500
    monkeypatch.setattr(cache, "IN_USE_SECONDS", 0)
    stored = [blobs.put_bytes(bytes([number]) * 1000) for number in range(6)]
    copies = [blobs.local_path(sha256) for sha256 in stored]
    assert sum(path.exists() for path in copies) == 2
    blobs.local_path(stored[0]).write_bytes(b"rotten")
    assert blobs.local_path(stored[0]).read_bytes() == bytes(1000)
