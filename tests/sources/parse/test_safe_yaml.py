import pytest

from unstall.sources.parse import safe_yaml


def chain(link, length):
    return "a0: &a0 [x]\n" + "".join(
        f"a{i + 1}: &a{i + 1} {link.replace('*', f'*a{i}')}\n" for i in range(length)
    )


HOSTILE = {
    "sequences": "- " * 50_000,
    "keys": "? " * 50_000,
    "values": ": " * 50_000,
    "tabs": "-\t" * 50_000,
    "after a mark": "\ufeff" + "- " * 50_000,
    "indentation": "".join(" " * i + "a:\n" for i in range(2000)),
    "flow": "[" * 50_000,
    "flow with an alias": "a: &a 1\nb: *a\nc: " + "[" * 50_000,
    "depth through aliases": chain("[" * 200 + "*" + "]" * 200, 10),
    "billion laughs": chain("[*,*,*,*,*,*,*,*,*]", 12),
    "one long string, often": f"a: &a {'x' * 50_000}\nb: [{'*a,' * 5000}]",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_what_would_end_the_process_is_refused(name):
    with pytest.raises(safe_yaml.YamlLimitError):
        safe_yaml.parse(HOSTILE[name])


def test_aliases_and_merge_keys_work():
    text = "a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: [*b, {x: 3, z: 3}]}"
    assert safe_yaml.parse(text)["c"] == {"x": 1, "y": 2, "z": 3}


def test_shell_commands_are_not_aliases():
    assert safe_yaml.parse("run: ls *1 2>&1 && echo **") == {"run": "ls *1 2>&1 && echo **"}


@pytest.mark.parametrize("first", ["a: 1\nb: 1\n", "a: &a 1\nb: *a\n"])
def test_an_error_has_its_line(first):
    with pytest.raises(safe_yaml.YamlError) as raised:
        safe_yaml.parse(first + "c: d: e\n")
    assert raised.value.line == 3
