"""Finds the versions that scripts and configuration files ask for.

`code` cuts a file down to the lines that can pin a version, `variables` expands the references in
them, and `find` matches images, variables, flags and pairs of fields. It knows no advisory, so it
yields every image and every `NAME_VERSION`. The check picks its own.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from unstall.model.meta import Location
from unstall.model.plan import Pin
from unstall.sources.pins import code, variables
from unstall.sources.pins.code import CodeLine
from unstall.sources.pins.variables import Assignment, LocatedText, Variables
from unstall.systems import versions

_PROSE_FILE = re.compile(
    r"(?i)\.(?:md|mdx|markdown|rst|adoc|html?|log|patch|diff|sum)$"
    r"|(?:^|[/\\])(?:change(?:s|log)|readme|news|history|notes|release.?notes)[^/\\.]*(?:\.txt)?$"
)
# Here `kubernetes` is a library, and `kubeVersion` is what a chart puts up with.
_DEPENDENCIES = re.compile(
    r"(?:^|[/\\])(?:(?:package|composer)\.json|(?:pyproject|Cargo)\.toml|Pipfile|setup\.cfg"
    r"|Chart\.yaml)$|[.-]lock(?:\.\w+)?$"
)
# What a cluster reports is no pin: a node also lists the images that it merely has cached.
_DUMP = re.compile(
    r"""(?m)\b(?:resourceVersion|kubeletVersion)"?: ?"?v?\d|^Events:|^System Info:"""
)
# Most files of a repository have none of this, and are spared the search.
_ANY_PIN = re.compile(r"""\.\d{1,4}\.[\dx]|[\s:=\["'v]\d\.\d|/[\w.-]++:[\w$]|@sha256:|[tT]ag"?: """)
_IMAGE = re.compile(
    r"(?:docker://)?((?:[\w.${}()-]++(?::\d++)?/)*+[a-z][\w.-]*+)"
    r"(?::((?![.+-])(?:\$\{[^{}/]*+\}|\$\(\w++\)|[\w.+$-])++)|(@sha256:\w++))(?:[@<>`\\}].*)?",
    re.ASCII,
)
_VERSION = re.compile(r"v?\d{1,4}\.\d{1,4}(?:\.(?:\d{1,4}|x))?(?:[-+][\w.+-]*)?(?:@sha256:\w+)?")
_SETTER = re.compile(r"^(?:[\w.-]++(?::?=|\?=))++")
_REFUSED = re.compile(
    r"(?:^|-)(?:bad|broken|buggy|affected|den(?:y|ied)(?:list)?|block(?:ed|list)|unsupported"
    r"|refused?|forbidden|skip|min|minimum|max|maximum)(?:-|$)"
)
_FOR_A_CLIENT = re.compile(r"(?i)kubectl|envtest|kubeconform|kubeval|helm template|kubebuilder")
_SUBJECTS = (
    (
        r"(?:.*-)?kind(?:est)?-(?:(?:node|image|k8s|kubernetes)-)+(?:version|tag|image)",
        "kindest/node",
    ),
    (r"(?:.*-)?k3s-(?:image-)?(?:version|tag)s?|k3s", "rancher/k3s"),
    (r"(?:.*-)?(?:k8s|kube|kubernetes|kubelet|rke2)-(?:version|ver)s?|k8s|kubernetes", "kubelet"),
)
_FLAG = re.compile(r"--(?:kubernetes|k8s)-version\s++(\S++)")
_CHART = re.compile(r"\b(?:helm (?:install|upgrade)\b.*?\s[\w-]++/([\w-]++)|(cilium) install)\s")
_CHART_VERSION = re.compile(r"--version[=\s]\s*+(\S++)")

_Fields = dict[str, LocatedText]
_INLINE = re.compile(r"(?<![${])\{([^{}]*+)\}")
_FIELD = re.compile(r"""\b(\w++)["']?\s*+[:=]\s*+["']?([^\s,"']++)""")


def find(text: str, file: str) -> Iterator[Pin]:
    """Yield a file's pins, each at the line to edit, which may be that of a variable."""
    if _PROSE_FILE.search(file) or not _ANY_PIN.search(text) or _DUMP.search(text):
        return
    lines = [
        line._replace(text=variables.normalize_references(line.text)) for line in code.lines(text)
    ]
    assigned = list(variables.assignments(line for line in lines if line.can_pin))
    refused = {
        value.line
        for name, value in assigned
        if versions.parse(value.text) and _REFUSED.search(_kebab_case(name))
    }
    inputs = {line.number for line in lines if line.is_input}
    known = Variables(each for each in assigned if each.value.line not in inputs)
    pinning = [line for line in lines if line.can_pin]
    images = list(_image_pins(pinning, known))
    for name, value in _sibling_pins(pinning, assigned):
        images += ((name, each) for each in known.expand(value))
    named = () if _DEPENDENCIES.search(file) else _variable_pins(assigned, lines, known)
    taken = {(value.line, value.text.lstrip("v")) for _, value in images}
    others = (
        (name, value)
        for name, value in (*named, *_flag_pins(pinning, known))
        if _VERSION.fullmatch(value.text) and (value.line, value.text.lstrip("v")) not in taken
    )
    for name, value in sorted(dict.fromkeys((*images, *others)), key=lambda pin: pin[1].line):
        if value.line not in refused:
            yield Pin(name, value.text, Location(file, value.line))


@lru_cache(maxsize=4096)
def _kebab_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z])|_", "-", name).lower()


def _image_pins(lines: Sequence[CodeLine], known: Variables) -> Iterator[tuple[str, LocatedText]]:
    for line in lines:
        for word in variables.words(line.text):
            if ":" not in word and "$" not in word:
                continue
            for text, number in known.expand(LocatedText(_SETTER.sub("", word), line.number)):
                image = _IMAGE.fullmatch(text)
                if image and ("/" in image[1] or _VERSION.fullmatch(image[2] or "")):
                    yield image[1], LocatedText(image[2] or image[3], number)


def _variable_pins(
    assigned: Sequence[Assignment], lines: Sequence[CodeLine], known: Variables
) -> Iterator[tuple[str, LocatedText]]:
    """Yield variables named for what they are a version of, unless only a client uses them."""
    used_by_client: dict[str, bool] = {}
    for line in lines:
        if line.can_pin and "$" in line.text:
            client = bool(_FOR_A_CLIENT.search(line.command))
            for name in variables.references(line.text):
                used_by_client[name] = client and used_by_client.get(name, True)
    commands: dict[int, list[CodeLine]] = defaultdict(list)
    for line in lines:
        commands[line.number].append(line)
    for name, value in assigned:
        subject = "" if used_by_client.get(name) else _subject(_kebab_case(name))
        if subject and not any(_FOR_A_CLIENT.search(each.command) for each in commands[value.line]):
            yield from ((subject, each) for each in known.expand(value))


@lru_cache(maxsize=4096)
def _subject(name: str) -> str:
    for pattern, subject in _SUBJECTS:
        if re.fullmatch(pattern, name):
            return subject
    return name.removesuffix("-version") if name.endswith("-version") else ""


def _flag_pins(lines: Sequence[CodeLine], known: Variables) -> Iterator[tuple[str, LocatedText]]:
    for line in lines:
        command = line.command
        if "--" not in command or _FOR_A_CLIENT.search(command):
            continue
        given = [("kubelet", flag) for flag in _FLAG.finditer(command)]
        if (version := _CHART_VERSION.search(command)) and (chart := _CHART.search(command)):
            given.append((chart[1] or chart[2], version))
        for name, flag in given:
            if flag.start(1) >= len(line.lead):
                value = LocatedText(flag[1].strip("\"'"), line.number)
                yield from ((name, each) for each in known.expand(value))


def _sibling_pins(
    lines: Sequence[CodeLine], assigned: Sequence[Assignment]
) -> Iterator[tuple[str, LocatedText]]:
    """Yield pins whose name and version are two fields of one mapping, as in Helm values."""
    for fields in _mappings(lines, assigned):
        image = _first(fields, "newName", "repository", "image", "name")
        if image and (tag := _first(fields, "newTag", "tag")):
            if ":" not in image.text.rpartition("/")[2]:
                yield image.text, tag
            continue
        chart = fields.get("chart") or (fields.get("name") if "repository" in fields else None)
        if chart and (version := _first(fields, "version", "targetRevision")):
            yield chart.text.rpartition("/")[2], version


def _first(fields: _Fields, *names: str) -> LocatedText | None:
    return next((fields[name] for name in names if name in fields), None)


def _mappings(lines: Sequence[CodeLine], assigned: Sequence[Assignment]) -> Iterator[_Fields]:
    """Yield the fields of each mapping, found by indentation, since a template does not parse."""
    by_line = defaultdict(list)
    for each in assigned:
        by_line[each.value.line].append(each)
    open_: list[tuple[int, _Fields]] = []
    last = 0
    for line in lines:
        if line.number == last:
            continue
        last = line.number
        column = len(line.text) - len(line.text.lstrip(" \t-"))
        is_item = "-" in line.text[:column]
        while open_ and open_[-1][0] >= column + (not is_item):
            yield open_.pop()[1]
        if inline := _INLINE.findall(line.text):
            for each in inline:
                yield {name: LocatedText(text, line.number) for name, text in _FIELD.findall(each)}
            continue
        if not open_ or open_[-1][0] < column:
            open_.append((column, {}))
        for name, value in by_line.get(line.number, ()):
            if name in open_[-1][1]:
                yield open_[-1][1]
                open_[-1] = (open_[-1][0], {})
            open_[-1][1][name] = value
    yield from (fields for _, fields in open_)
