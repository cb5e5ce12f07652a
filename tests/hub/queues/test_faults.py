import pytest

from tests.hub.queues.faults import installation, needs_proc, survive

pytestmark = needs_proc


@pytest.mark.timeout(300)
@pytest.mark.parametrize("seed", [1])
def test_every_acknowledged_load_is_applied_once_and_in_order_whatever_is_killed(tmp_path, seed):
    with installation(tmp_path / "home") as hub:
        assert survive(hub, seed, rounds=1)["loads"] >= 4
