"""A document's new content, written with as much of its old text as still holds."""

import copy
import random

import pytest

from trimtab.importing.repository.files import split_documents
from trimtab.importing.repository.outline import comments
from trimtab.importing.repository.rewrite import rewrite
from trimtab.model.encoding.yaml_reader import load_documents

DOCUMENT = """\
# Above.
kind: 'Thing'  # Beside.
spec:
  # Within.
  base: &base
    size: 1
  copy: *base
  script: |
    echo # Not a comment.
  items:
  - a  # The first.
  - {name: b}
  - name: c
    enabled: true
# Below.
"""


def value_of(text):
    return load_documents(text, "test")[0]


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("b: 'x'\na: 1\n", {"a": 2, "b": "x"}, "b: 'x'\na: 2\n"),
        ("a: x  # Why.\n", {"a": "z"}, "a: z  # Why.\n"),
        ("a: 1\nc: 3\n", {"a": 1, "b": 2, "c": 3}, "a: 1\nb: 2\nc: 3\n"),
        ("a: 1\nb: 2 # Gone.\n", {"a": 1}, "# Gone.\na: 1\n"),
        ("a:\n  # Moves.\n  b: [1, 2]\n", {"c": {"b": [1, 2]}}, "c:\n  # Moves.\n  b: [1, 2]\n"),
        ("a: &one 1\nb: *one\n", {"b": 1}, "b: 1\n"),
    ],
)
def test_order_quotes_and_comments_stay(old, new, text):
    assert rewrite(old, value_of(old), new) == text


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_any_edit_reads_back_and_keeps_every_comment():
    chance, old = random.Random(1), value_of(DOCUMENT)
    kept = ["# Above.", "# Below.", "# Beside.", "# The first.", "# Within."]
    for _ in range(200):
        new = copy.deepcopy(old)
        for _ in range(2):
            holder, key = chance.choice(list(places(new)))
            holder[key] = chance.choice([None, 0, "on", "a: b # c", "one\ntwo\n", [], {}, [{"d": [1]}], {"size": 1}])
        text = rewrite(DOCUMENT, old, new)
        assert value_of(text) == new, text
        assert sorted(comments(text).values()) == kept, text


@pytest.mark.parametrize(
    ("text", "values", "lines"),
    [
        ("a: 1\n---\nb: 2\n", [{"a": 1}, {"b": 2}], [1, 3]),
        ("--- # First.\r\na: 1\r\n", [None, {"a": 1}], [1, 2]),
        ("a: [\n---\nb: 2", [None, {"b": 2}], [1, 3]),
        ("a: |\n  ---\n", [{"a": "---\n"}], [1]),
    ],
)
def test_the_documents_of_a_file_add_up_to_it_and_a_broken_one_spoils_no_other(text, values, lines):
    documents = split_documents("a.yaml", text)
    assert [(each.value, each.line) for each in documents] == list(zip(values, lines, strict=True))
    assert "".join(each.new_text() for each in documents) == text
