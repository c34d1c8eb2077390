"""The store in an S3 bucket. Its failures are OSErrors, as a disk's are."""

import errno
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from msod_site.storage.disk import Stored

CLIENT = Config(
    connect_timeout=5,
    retries={"mode": "standard", "max_attempts": 4},
    max_pool_connections=32,
    # Not every compatible server takes the newer checksums, and each file has its SHA-256.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
ONE_REQUEST_BYTES = 8 * 2**20


class BucketStorage(S3Storage):
    def __init__(self, **options: str) -> None:
        super().__init__(client_config=CLIENT, **options)

    def __str__(self) -> str:
        return f"s3://{self.bucket_name}/{self.location}".rstrip("/")

    def _save(self, name: str, content: File) -> str:
        with self._client() as client:
            if content.size > ONE_REQUEST_BYTES:
                return super()._save(name, content)
            client.put_object(**self._address(name), Body=b"".join(content.chunks()))
        return name

    def delete(self, name: str) -> None:
        with self._client():
            super().delete(name)

    def make_bucket(self) -> None:
        """Unless it is there, or another process that starts at this moment makes it."""
        with self._client() as client:
            if self._has_bucket(client):
                return
            place = {"CreateBucketConfiguration": {"LocationConstraint": self.region_name}}
            elsewhere = self.region_name not in (None, "us-east-1")
            try:
                client.create_bucket(Bucket=self.bucket_name, **(place if elsewhere else {}))
            except ClientError:
                if not self._has_bucket(client):
                    raise

    def _has_bucket(self, client: Any) -> bool:
        try:
            client.head_bucket(Bucket=self.bucket_name)
        except ClientError as error:
            if error.response["Error"]["Code"] != "404":
                raise
            return False
        return True

    @contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        """Streams, where `open` would first read the whole file into memory."""
        with self._client() as client:
            body = client.get_object(**self._address(name))["Body"]
            with closing(body):
                yield body

    def listing(self, prefix: str) -> Iterator[Stored]:
        """The files whose names start so."""
        root = self.location and f"{self.location}/"
        with self._client() as client:
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self.bucket_name, Prefix=root + prefix):
                for file in page.get("Contents", ()):
                    name = file["Key"].removeprefix(root)
                    yield Stored(name, file["Size"], file["LastModified"].timestamp())

    def _address(self, name: str) -> dict[str, str]:
        return {"Bucket": self.bucket_name, "Key": self._normalize_name(name)}

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            yield self.bucket.meta.client
        except (BotoCoreError, ClientError) as error:
            code = error.response["Error"]["Code"] if isinstance(error, ClientError) else ""
            number = errno.ENOENT if code == "NoSuchKey" else errno.EIO
            raise OSError(number, str(error), str(self)) from error
