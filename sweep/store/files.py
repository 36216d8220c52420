"""Whole files under a folder or an object store's prefix. A write is atomic in both."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar
from urllib.parse import unquote

from sweep.model.errors import InputError

DRAFTS = "_sweep/drafts"  # The next run clears it of what a killed one left.
T = TypeVar("T")
U = TypeVar("U")


class Files(Protocol):
    url: str

    def read(self, key: str) -> bytes | None:
        """The file's content, or None if there is none."""

    def write(self, key: str, content: bytes, durable: bool = False) -> None:
        """Replaces the file. If `durable`, it then survives a power cut."""

    def copy(self, source: str, key: str) -> None:
        """Durably replaces the file by another's content, without moving the bytes through this process."""

    def create(self, key: str, content: bytes) -> bool:
        """Writes the file only if there is none."""

    def names(self, key: str = "") -> list[str]:
        """What a folder holds."""

    def walk(self, key: str) -> list[str]:
        """The files under a folder, at any depth, by their paths from it."""

    def remove(self, key: str) -> None:
        """Removes a file or a whole folder, if it is there."""

    def stamp(self, key: str) -> object:
        """Something that changes when the file does."""

    def together(self, function: Callable[[T], U], items: Iterable[T]) -> list[U]:
        """A map for requests whose order does not matter. An object store is slow to answer, and gets many at once."""


def in_threads(function: Callable[[T], U], items: Sequence[T], threads: int = 4, fewest: int = 8) -> list[U]:
    """A map for work that mostly waits for storage."""
    if len(items) < fewest:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:  # A few at a time, since a future for each of a million items would take a gigabyte.
        return [found for k in range(0, len(items), 1024) for found in pool.map(function, items[k : k + 1024])]
    finally:
        pool.shutdown(cancel_futures=True)


def connect(location: str | os.PathLike[str]) -> Files:
    """The files at a path or URL. Their `url` is absolute, so it means the same on a worker."""
    text = os.fspath(location)
    scheme, separator, rest = text.partition("://")
    if not separator or scheme == "file":
        return Folder(Path(unquote(rest) if separator else text).expanduser().resolve())
    if "?" in text or "::" in text or ":" in rest.rpartition("@")[0] or "@" in rest.partition("/")[0]:
        raise InputError("a store's URL must hold no credentials or options. Set them in the environment.")
    return Bucket(text.rstrip("/"))


def flush(folder: Path) -> None:
    """Makes the names in a folder survive a power cut. Flushing a file does not do that."""
    with suppress(OSError):  # Some file systems cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Folder:
    def __init__(self, root: Path) -> None:
        self.root, self.url = root, str(root)

    def read(self, key: str) -> bytes | None:
        try:
            return (self.root / key).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, key: str, content: bytes, durable: bool = False) -> None:
        def fill(draft: Path) -> None:
            with draft.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())

        self._replace(key, fill, durable)

    def copy(self, source: str, key: str) -> None:
        try:  # No file is ever changed in place, so two keys can share one.
            self._replace(key, lambda draft: draft.hardlink_to(self.root / source), durable=True)
        except OSError:  # Some file systems have no links.
            self.write(key, (self.root / source).read_bytes(), durable=True)

    def _replace(self, key: str, fill: Callable[[Path], None], durable: bool) -> None:
        path, draft = self.root / key, self.root / DRAFTS / uuid.uuid4().hex
        for folder in (draft.parent, path.parent):
            if not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                for parent in folder.relative_to(self.root).parents if durable else ():
                    flush(self.root / parent)
        try:
            fill(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        if durable:
            flush(path.parent)

    def create(self, key: str, content: bytes) -> bool:
        path = self.root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            file = path.open("xb")
        except FileExistsError:
            return False
        try:
            with file:
                file.write(content)
        except OSError:
            path.unlink()
            raise
        return True

    def names(self, key: str = "") -> list[str]:
        try:
            return os.listdir(self.root / key)  # noqa: PTH208 (a Path for each of a million names is slow)
        except FileNotFoundError:
            return []

    def walk(self, key: str) -> list[str]:
        top = str(self.root / key)
        return [f"{folder}/{name}"[len(top) + 1 :] for folder, _, names in os.walk(top) for name in names]

    def remove(self, key: str) -> None:
        path = self.root / key
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def stamp(self, key: str) -> object:
        with suppress(FileNotFoundError):
            status = (self.root / key).stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None

    def together(self, function: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return list(map(function, items))


def _http_status(error: OSError) -> int | None:
    return getattr(error.__cause__, "response", {}).get("ResponseMetadata", {}).get("HTTPStatusCode")


def _despite_conflicts(write: Callable[[], object]) -> None:
    """S3 answers 409 while another request holds the key, and asks for a retry. s3fs makes none."""
    for pause in (0.1, 0.2, 0.5, 1, 2, 4, None):
        try:
            write()
            return
        except OSError as error:
            if pause is None or _http_status(error) != 409:
                raise
            time.sleep(pause)


class Bucket:
    def __init__(self, url: str) -> None:
        import fsspec

        self.url = url
        # Otherwise s3fs makes a second request for each file that it reads, to learn its size.
        whole = {"max_concurrency": 1} if url.startswith("s3") else {}
        try:
            # A cached listing would hide what workers have written since.
            self.fs, self.root = fsspec.url_to_fs(url, use_listings_cache=False, **whole)
        except (ImportError, ValueError) as error:
            raise InputError(f"cannot use {url}: {error}. For s3://, install the package with its s3 extra.") from None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Bucket, (self.url,)  # A worker brings its own credentials.

    def read(self, key: str) -> bytes | None:
        try:
            return self.fs.cat_file(f"{self.root}/{key}")
        except FileNotFoundError:
            return None

    def write(self, key: str, content: bytes, durable: bool = False) -> None:
        _despite_conflicts(lambda: self.fs.pipe_file(f"{self.root}/{key}", content))

    def copy(self, source: str, key: str) -> None:
        _despite_conflicts(lambda: self.fs.cp_file(f"{self.root}/{source}", f"{self.root}/{key}"))

    def create(self, key: str, content: bytes) -> bool:
        try:
            _despite_conflicts(lambda: self.fs.pipe_file(f"{self.root}/{key}", content, mode="create"))
        except OSError as error:
            if not isinstance(error, FileExistsError) and _http_status(error) != 412:
                raise
            # If the reply to our own write was lost, the client sent it again and was refused.
            return self.read(key) == content
        return True

    def walk(self, key: str) -> list[str]:
        top = f"{self.root}/{key}/"
        return [path.removeprefix(top) for path in self.fs.find(top)]

    def names(self, key: str = "") -> list[str]:
        folder = f"{self.root}/{key}".rstrip("/")
        try:
            paths = [path.rstrip("/") for path in self.fs.ls(folder, detail=False)]
        except FileNotFoundError:
            return []
        return [path.rpartition("/")[2] for path in paths if path != folder or self.fs.isfile(folder)]

    def remove(self, key: str) -> None:
        def remove(path: str) -> None:
            with suppress(FileNotFoundError):
                self.fs.rm_file(path)

        # File by file, since rm would read [ or * in the store's name as a pattern.
        self.together(remove, self.fs.find(f"{self.root}/{key}"))

    def stamp(self, key: str) -> object:
        with suppress(FileNotFoundError):
            return self.fs.ukey(f"{self.root}/{key}")
        return None

    def together(self, function: Callable[[T], U], items: Iterable[T]) -> list[U]:
        return in_threads(function, list(items), threads=10, fewest=2)  # The client keeps ten connections.
