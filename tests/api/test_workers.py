import asyncio
import threading

from tutee.api.workers import MAX_VIEWING, FairExecutor, JobSource, source


def test_keys_take_turns_and_an_operator_waits_for_no_viewer():
    order, gates = [], [threading.Event() for _ in range(MAX_VIEWING)]

    def submit(key, connection, job, *arguments, only_views=True):
        token = source.set(JobSource(key, connection, "method", only_views))
        try:
            return asyncio.wrap_future(executor.submit(job, *arguments))
        finally:
            source.reset(token)

    async def scenario():
        blockers = [submit("many", i, gate.wait, 30) for i, gate in enumerate(gates)]
        jobs = [submit("many", 10 + i, order.append, "many") for i in range(4)]
        jobs += [submit("one", 0, order.append, "one") for _ in range(2)]
        assert submit("gone", 0, order.append, "gone").cancel()
        await submit("operator", 0, order.append, "operator", only_views=False)
        gates[0].set()
        await asyncio.gather(*jobs)
        for gate in gates:
            gate.set()
        await asyncio.gather(*blockers)

    with FairExecutor() as executor:
        asyncio.run(scenario())
    assert order == ["operator", "many", "one", "many", "one", "many", "many"]
