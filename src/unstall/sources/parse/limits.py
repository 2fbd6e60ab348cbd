"""Limits on input. A dump of 150,000 pods is about 3 GB, and stays far below each of them."""

MIB = 2**20
GIB = 2**30
BUFFER_BYTES = 64 * 1024  # also the most that a peek can show

# The limits on YAML's depth and aliases are with its parser, in `safe_yaml`.
FILE_BYTES = 32 * GIB  # one file as stored, and again all that it expands to
OBJECTS = 10_000_000  # in one file
STRAY_VALUES = 200_000  # JSON or YAML values in one file that are no Kubernetes objects
OBJECT_CHARS = 64 * MIB  # one object, or one YAML document that cannot be split by item
TEXT_CHARS = 64 * MIB  # whatever a file holds besides objects and container logs
JOURNAL_CHARS = 16 * MIB  # the end of a kubelet journal in a folder or archive
PARSE_FAILURES = 100  # broken places in one file, after which the rest of it is given up

MEMBERS = 1_000_000  # in one folder, or in one archive and those within it
ARCHIVE_DEPTH = 6  # layers of gzip, tar and zip
BUFFERED_ZIP_BYTES = GIB  # a zip that arrives by pipe or within an archive is held in memory

# Deflate reaches 1,030 to 1 on one repeated byte, and under 300 to 1 on copies of one pod.
EXPANSION_RATIO = 600
FREE_EXPANSION_BYTES = 64 * MIB


def format_size(amount: int) -> str:
    """Return a limit in whole GiB or MiB, for a message."""
    return f"{amount // GIB} GiB" if amount >= GIB else f"{amount // MIB} MiB"
