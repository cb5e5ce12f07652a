import pytest

from hub.errors import Refused


def refusal(act, *arguments):
    with pytest.raises(Refused) as raised:
        act(*arguments)
    return raised.value
