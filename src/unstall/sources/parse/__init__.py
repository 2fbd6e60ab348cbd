"""Turns bytes and text into plain values, for the readers of files, manifests and pastes.

- `sniff` opens a stream as text, and tells what a file is without parsing it.
- `markup` strips what Markdown, terminals and log viewers put around copied text.
- `cursor` slides a window over text that is too large to hold, within `limits`.

There are three parsers, for three needs:

- `safe_yaml` is fast, and refuses YAML that would crash its library. `files` streams dumps through
  it.
- `documents` parses manifests as kubectl does, and keeps the line of each field.
- `loose` takes pasted JSON and YAML that may begin or end anywhere.
"""
