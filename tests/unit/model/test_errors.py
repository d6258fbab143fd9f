import pytest

from trimtab.model.errors import first_few, truncate


@pytest.mark.parametrize(("items", "text"), [([], ""), ([1, 2], "1, 2"), ([1, 2, 3, 4], "1, 2 and 2 more")])
def test_a_long_list_is_cut_and_the_rest_is_counted(items, text):
    assert first_few(items, 2) == text


@pytest.mark.parametrize(("text", "shown"), [("abcd", "abcd"), ("abcde", "abc…")])
def test_a_long_text_is_cut_to_the_length_with_its_ellipsis(text, shown):
    assert truncate(text, 4) == shown
