import hashlib
import os

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from msod_site.storage import blobs, cache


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
