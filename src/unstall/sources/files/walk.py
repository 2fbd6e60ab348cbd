"""Finds the plain files within folders and archives. Nothing is unpacked to disk."""

import io
import os
import stat
import sys
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from unstall.model.errors import InputError
from unstall.sources.files.streams import (
    MeteredStream,
    OverBudgetError,
    ReadBudget,
    check_file_size,
    reason,
)
from unstall.sources.parse import limits
from unstall.sources.parse.sniff import DATA_SUFFIXES

_TAR_BLOCK = 512
_LONGEST_NAME = 1024
_UNSUPPORTED = {
    b"\xfd7zXZ\0": "xz",
    b"BZh91AY": "bzip2",
    b"(\xb5/\xfd": "zstd",
    b"7z\xbc\xaf": "7z",
}


class InputPath(NamedTuple):
    """Where a file was found."""

    name: str  # for people: "bundle.tgz!default/pods.json"
    path: str  # for layouts: absolute, with each archive as a folder
    named: bool = False  # by the user, rather than found in a folder or archive
    depth: int = 0


class FileVisitor(Protocol):
    """Is given the files that a walk finds."""

    def wants(self, relative_path: str) -> bool:
        """Whether to open a file, or with a final "/" a folder, within what the user named."""

    def read(self, source: InputPath, stream: io.BufferedReader) -> object:
        """Take a plain file. Raises InputError if it is of no use."""

    def fail(self, source: InputPath, error: InputError) -> None:
        """Note a file within a folder or archive that could not be read, or not in full."""


def display_name(path: str) -> str:
    """Return what messages call an argument of `-f`."""
    return "standard input" if path == "-" else path


def walk_path(path: str, visitor: FileVisitor, *, stdin: BinaryIO | None = None) -> None:
    """Visit each file under an argument of `-f`. Raises InputError if that cannot be read."""
    if not path:
        raise InputError("-f", "the path is empty")
    if path == "-":
        source = InputPath(display_name(path), "/-", named=True)
        if not (stdin or sys.stdin):
            raise InputError(source.name, "closed")
        walk_stream(source, stdin or sys.stdin.buffer, visitor, seekable=False)
        return
    source = InputPath(path, Path(path).absolute().as_posix(), named=True)
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        _walk_folder(source, visitor)
    else:
        _walk_file(source, visitor)


def walk_stream(
    source: InputPath, stream: BinaryIO, visitor: FileVisitor, *, seekable: bool
) -> None:
    """Visit a stream, or each file in it if it is an archive. Raises InputError."""
    budget = ReadBudget()
    try:
        _Unpacker(visitor, budget).unpack(
            source, MeteredStream(stream, budget.store, seekable=seekable)
        )
    except OverBudgetError as error:
        raise TooLargeError(source.name, str(error)) from None


class TooLargeError(InputError):
    """Input that is past a limit. Unlike damage, this spoils what was read before it."""


def _walk_file(source: InputPath, visitor: FileVisitor) -> None:
    try:
        with Path(source.name).open("rb") as stream:
            status = os.fstat(stream.fileno())
            check_file_size(status.st_size)
            walk_stream(source, stream, visitor, seekable=stat.S_ISREG(status.st_mode))
    except OverBudgetError as error:
        raise TooLargeError(source.name, str(error)) from None
    except OSError as error:
        raise InputError(source.name, reason(error)) from None


def _walk_folder(top: InputPath, visitor: FileVisitor) -> None:
    def inside(name: str) -> InputPath:
        return InputPath(name, Path(os.path.abspath(name)).as_posix())  # noqa: PTH100

    def unlisted(error: OSError) -> None:
        if error.filename == top.name:
            raise InputError(top.name, reason(error))
        visitor.fail(inside(error.filename), InputError(error.filename, reason(error)))

    found: list[InputPath] = []
    # Links to folders are not followed, so there are no loops.
    for folder, subfolders, files in os.walk(top.name, onerror=unlisted):
        subfolders[:] = sorted(name for name in subfolders if visitor.wants(f"/{name}/"))
        for link in (str(Path(folder, name)) for name in subfolders):
            if _leads_out_to_data(link, top.name):
                why = (
                    "it links to another folder, which is not read; give -f the folders one by one"
                )
                visitor.fail(inside(link), InputError(link, why))
        found += (inside(str(Path(folder, name))) for name in sorted(files))
        if len(found) > limits.MEMBERS:
            raise TooLargeError(top.name, f"holds more than the limit of {limits.MEMBERS:,} files")
    root = inside(top.name).path
    for source in found:
        # Opening a FIFO would block, and a device never ends.
        is_file = os.path.isfile(source.name) or _is_broken_link_to_data(source.name)  # noqa: PTH113
        if visitor.wants(source.path.removeprefix(root)) and is_file:
            try:
                _walk_file(source, visitor)
            except InputError as error:
                visitor.fail(source, error)


def _leads_out_to_data(name: str, top: str) -> bool:
    """Whether it is a link to a folder of YAML or JSON that the walk from `top` will not reach."""
    path = Path(name)
    try:
        leads_out = path.is_symlink() and not path.resolve().is_relative_to(Path(top).resolve())
        return leads_out and any(each.name.endswith(DATA_SUFFIXES) for each in path.iterdir())
    except OSError:
        return True


def _is_broken_link_to_data(name: str) -> bool:
    """Whether it is a dangling link to YAML or JSON, which is worth reporting."""
    return name.endswith(DATA_SUFFIXES) and not os.path.exists(name)  # noqa: PTH110


class _Unpacker:
    """Opens gzip, tar and zip, layer by layer, and visits the plain files within."""

    def __init__(self, visitor: FileVisitor, budget: ReadBudget) -> None:
        self._visitor = visitor
        self._budget = budget

    def unpack(self, source: InputPath, meter: MeteredStream) -> None:
        try:
            self._dispatch(source, io.BufferedReader(meter, limits.BUFFER_BYTES))
        except InputError:
            # Damage to the bytes is the cause of whatever then looked wrong in them.
            if not meter.damage:
                raise
        if meter.damage:
            raise InputError(source.name, meter.damage)

    def _dispatch(self, source: InputPath, stream: io.BufferedReader) -> None:
        if source.depth > limits.ARCHIVE_DEPTH:
            raise OverBudgetError(f"archives nest past the limit of {limits.ARCHIVE_DEPTH} layers")
        head = stream.peek(_TAR_BLOCK)
        if head.startswith(b"\x1f\x8b"):
            import gzip

            inner = MeteredStream(gzip.GzipFile(fileobj=stream), self._budget.expand)
            self.unpack(source._replace(depth=source.depth + 1), inner)
        elif head.startswith((b"PK\3\4", b"PK\5\6")):
            self._unzip(source, stream)
        elif head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
            self._untar(source, stream)
        elif format_ := next((f for m, f in _UNSUPPORTED.items() if head.startswith(m)), None):
            raise InputError(source.name, f"compressed with {format_}; decompress it first")
        else:
            self._visitor.read(source, stream)

    def _untar(self, source: InputPath, stream: io.BufferedReader) -> None:
        import tarfile

        try:
            with tarfile.open(fileobj=stream, mode="r|") as archive:
                for entry in archive:
                    member = self._member(source, entry.name)
                    if member and entry.isreg() and not entry.issparse():
                        content = archive.extractfile(entry)
                        self._read(member, MeteredStream(content, errors=(tarfile.TarError,)))
                # tarfile takes a bad header for the end. The real end has a second empty block.
                if archive.fileobj.read(_TAR_BLOCK) != bytes(_TAR_BLOCK):
                    raise tarfile.ReadError("it stops before its end mark")
        except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(source.name, f"corrupt tar archive: {error}") from None
        stream.read(limits.BUFFER_BYTES)  # past the padding lies gzip's checksum

    def _unzip(self, source: InputPath, stream: io.BufferedReader) -> None:
        import zipfile

        errors = (zipfile.BadZipFile, OSError, ValueError, NotImplementedError, OverflowError)
        try:
            archive = zipfile.ZipFile(stream if stream.seekable() else _in_memory(source, stream))
        except errors as error:
            raise InputError(source.name, f"corrupt zip archive: {reason(error)}") from None
        for entry in archive.infolist():
            member = self._member(source, entry.filename)
            if not member or entry.filename.endswith(("/", "\\")):
                continue
            if stat.S_ISLNK(entry.external_attr >> 16):
                continue
            try:
                # The other methods expand a whole block at once, which no meter could stop.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise NotImplementedError("compressed with a method other than deflate")
                if entry.flag_bits & 1:
                    raise NotImplementedError("encrypted")
                content = archive.open(entry)
            except errors as error:
                self._visitor.fail(member, InputError(member.name, reason(error)))
            else:
                self._read(member, MeteredStream(content, self._budget.expand, errors=errors))

    def _member(self, archive: InputPath, name: str) -> InputPath | None:
        self._budget.count_member()
        # Windows PowerShell writes backslashes into a zip.
        name = name[-_LONGEST_NAME:].replace("\\", "/").removeprefix("./")
        source = InputPath(
            f"{archive.name}!{name}", f"{archive.path}/{name}", depth=archive.depth + 1
        )
        return source if self._visitor.wants(f"/{name}") else None

    def _read(self, member: InputPath, meter: MeteredStream) -> None:
        try:
            self.unpack(member, meter)
        except InputError as error:
            self._visitor.fail(member, error)


def _in_memory(source: InputPath, stream: io.BufferedReader) -> io.BytesIO:
    """Read a zip into memory. Its index is at its end, so it cannot be streamed."""
    held = io.BytesIO()
    while block := stream.read(limits.MIB):
        held.write(block)
        if held.tell() > limits.BUFFERED_ZIP_BYTES:
            limit = limits.format_size(limits.BUFFERED_ZIP_BYTES)
            raise InputError(source.name, f"a zip over {limit} must be a file of its own")
    return held
