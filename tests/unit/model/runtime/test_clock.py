import pytest

from trimtab.model.runtime.clock import duration_seconds, timestamp


@pytest.mark.parametrize(("duration", "seconds"), [("0s", 0), ("250ms", 0.25), ("1.5h30m", 7200)])
def test_a_duration_is_read_as_go_reads_it(duration, seconds):
    assert duration_seconds(duration) == seconds


@pytest.mark.parametrize("duration", ["99999999h", "9" * 31 + "h"])
def test_any_duration_that_the_crds_accept_ends_at_a_time_that_can_be_written(duration):
    assert timestamp(duration_seconds(duration)) == "2262-04-11T23:47:16Z"


def test_other_text_is_no_duration():
    with pytest.raises(ValueError, match="soon"):
        duration_seconds("soon")
