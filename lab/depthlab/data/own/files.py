"""The files of an import, whether they lie in a folder, in a zip, or under gzip."""

import contextlib
import gzip
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from depthlab.data.manifest import PoolName
from depthlab.data.own.limits import check_limit
from depthlab.data.own.options import quoted
from depthlab.errors import LabError

GZIP_MAGIC = b"\x1f\x8b"
UTF8_NAME_FLAG = 0x800
CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "icon\r"}
SPLIT_WORDS: dict[str, PoolName] = {
    **dict.fromkeys(("train", "training", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "testset", "t10k"), "test"),
}
# RuntimeError is zipfile's word for a password, or a method of compression that it lacks.
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


@dataclass(frozen=True)
class File:
    path: PurePosixPath  # as the user would know it
    size: int
    opener: Callable[[], IO[bytes]]
    pool: PoolName | None = None  # set where the user gave the file as one split

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path.name.lower().removesuffix(".gz")).suffix

    def __str__(self) -> str:
        return str(self.path) if str(self.path).isprintable() else quoted(str(self.path))

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, unpacked if it is gzipped."""
        try:
            with self.opener() as stream:
                packed = stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC
                stream.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if packed else stream
        except DAMAGE as error:
            raise LabError(f"{self} cannot be read: {error}") from None

    def head(self, count: int) -> bytes:
        with self.open() as stream:
            return stream.read(count)


def local_files(source: Path, pool: PoolName | None = None) -> list[File]:
    if not source.exists():
        raise LabError(f"{source} does not exist")
    paths = _walk(source, frozenset()) if source.is_dir() else [source]
    top = PurePosixPath(source.resolve().name if source.is_dir() else source.name)
    return [
        File(
            top.joinpath(*p.relative_to(source).parts),
            p.stat().st_size,
            partial(_open_binary, p),
            pool,
        )
        for p in paths
    ]


def unpack(files: Sequence[File], archives: contextlib.ExitStack) -> list[File]:
    """Replace each zip by its members, and leave out what operating systems add."""
    files = [
        file
        for file in files
        if len(files) == 1 or not _is_clutter(file.path.parts[1:] or file.path.parts)
    ]
    check_limit("the files", sum(file.size for file in files), "bytes")
    for _ in range(2):  # an NPZ file is a zip, and may itself lie in one
        files = [member for file in files for member in _members(file, archives)]
        check_limit("the files", sum(file.size for file in files), "unpacked bytes")
    files = [
        replace(f, path=PurePosixPath(unicodedata.normalize("NFC", str(f.path)))) for f in files
    ]
    # torchvision keeps each download beside its unpacked copy.
    packed_twins = {f"{file.path}.gz" for file in files}
    files = [file for file in files if str(file.path) not in packed_twins]
    return sorted(files, key=lambda file: file.path.parts)


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|^[xXyY](?=train|test|val)", r"\g<0> ", name)
    return re.findall(r"t10k|[a-z]+", spaced.lower())


def pool_in_name(name: str) -> PoolName | None:
    pools = {SPLIT_WORDS[word] for word in words(name) if word in SPLIT_WORDS}
    return pools.pop() if len(pools) == 1 else None


def pool_of_file(file: File) -> PoolName | None:
    return file.pool or next(filter(None, map(pool_in_name, reversed(file.path.parts))), None)


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_clutter(parts: Iterable[str]) -> bool:
    return any(part.startswith((".", "~$")) or part.lower() in CLUTTER for part in parts)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Follows links, as splits are often made of them, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for path in folder.iterdir():
        if path.is_dir() and not _is_clutter([path.name]):
            yield from _walk(path, above | {real})
        elif path.is_file():
            yield path


def _members(file: File, archives: contextlib.ExitStack) -> list[File]:
    if file.suffix not in (".zip", ".npz"):
        return [file]
    try:
        archive = archives.enter_context(zipfile.ZipFile(archives.enter_context(file.opener())))
    except (*DAMAGE, ValueError) as error:
        raise LabError(f"{file} is not a whole zip file: {error}") from None
    members = []
    for entry in archive.infolist():
        if entry.flag_bits & 1:
            raise LabError(f"{file} is protected by a password; unpack it first")
        name = _member_name(entry).replace("\\", "/")
        path = PurePosixPath(name.lstrip("/"))
        if not name.endswith("/") and not _is_clutter(path.parts):
            opener = partial(archive.open, entry)
            members.append(File(file.path / path, entry.file_size, opener, file.pool))
    return members


def _member_name(entry: zipfile.ZipInfo) -> str:
    # macOS writes UTF-8 names without the flag that says so.
    if not entry.flag_bits & UTF8_NAME_FLAG:
        with contextlib.suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename
