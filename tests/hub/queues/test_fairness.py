from portal.workers.fairness import Fairness, Work


def queues(tenant, count):
    return [Work("queue", tenant * 100 + number, tenant) for number in range(count)]


def test_the_last_free_worker_is_kept_for_a_tenant_that_has_none():
    fairness, busy, running = Fairness(), queues(1, 9), []
    while work := fairness.choose(busy, running, 4 - len(running)):
        running.append(work)
    assert running == busy[:3]
    [other] = queues(2, 1)
    assert fairness.choose([*busy, other], running, 1) == other


def test_with_one_worker_tenants_take_turns_and_so_do_their_queues():
    fairness, (a, b), [other] = Fairness(), queues(1, 2), queues(2, 1)
    assert [fairness.choose([a, b, other], [], 1) for _ in range(5)] == [a, other, b, other, a]


def test_work_that_could_not_be_done_is_not_tried_again_at_once():
    fairness, [work] = Fairness(), queues(1, 1)
    fairness.rest(work)
    assert fairness.choose([work], [], 4) is None


def test_a_tenant_that_was_just_served_does_not_wait_for_those_who_come_later():
    fairness, [regular] = Fairness(), queues(1, 1)
    [first], [second] = queues(2, 1), queues(3, 1)
    assert fairness.choose([regular], [], 1) == regular
    assert fairness.choose([first], [], 1) == first
    assert fairness.choose([regular, second], [], 1) == regular
