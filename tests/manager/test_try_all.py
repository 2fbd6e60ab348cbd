from functools import partial

import pytest

from unstall.manager.reconcile import try_all
from unstall.model.errors import UnstallError


def attempt(tried, refusing, number):
    tried.append(number)
    if number in refusing:
        raise UnstallError(f"{number} refuses")


@pytest.mark.parametrize(("refusing", "count"), [({2, 50}, 100), (range(2, 100), 12)])
def test_a_few_failures_stop_nothing_and_many_cause_no_storm(refusing, count):
    tried = []
    with pytest.raises(UnstallError, match=r"^2 refuses"):
        try_all(partial(attempt, tried, refusing, number) for number in range(100))
    assert (tried[:3], len(tried), len(set(tried))) == ([0, 1, 2], count, count)
