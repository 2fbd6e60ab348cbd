"""Adds to the built-in table of EC2 instance types.

aws ec2 describe-instance-types --output json | .venv/bin/python tools/instance_types.py
"""

import json
import sys

from unstall.model.plan import InstanceType
from unstall.sources import aws
from unstall.systems.aws import instances


def main() -> None:
    try:
        listing = aws.read(json.load(sys.stdin)) or []
    except ValueError as error:
        sys.exit(f"standard input: {error}")
    added = [each for each in listing if isinstance(each, InstanceType)]
    if not added:
        sys.exit("standard input lists no instance types")
    old = instances.TABLE.read_text(encoding="utf-8").splitlines()
    header = [line for line in old if line.startswith("#")]
    rows = instances.table_lines(instances.known_types(added).values())
    instances.TABLE.write_text("\n".join((*header, *rows, "")), encoding="utf-8")


if __name__ == "__main__":
    main()
