"""The queue, with a worker that the test holds up."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from nmt_gru.server.pool import Abandoned, Pool, Ticket
from nmt_gru.translation.batching import Work


class Clients:
    def __init__(self, threads):
        self.pool, self.threads, self.batches = Pool(1), threads, []
        self.go = threading.Event()

    def work(self, sources):
        self.batches.append([source[0] for source in sources])
        self.go.wait()
        return [1 // source[0] + source[0] for source in sources]

    def send(self, name, count, ticket=None):
        """Returns once its sentences are in the queue, or in a batch."""

        def request():
            with self.pool.holding(ticket or Ticket()):
                return self.pool.run(Work(self.work, 32), [([name] * 20,)] * count)

        future = self.threads.submit(request)
        while not self.batches or not (
            name in self.batches[-1]
            or any(task.pair[0][0] == name for task in list(self.pool.queue))
        ):
            time.sleep(0.001)
        return future


@pytest.fixture
def clients(monkeypatch):
    monkeypatch.setattr("nmt_gru.server.pool.time", type("Clock", (), {"monotonic": lambda: 0}))
    with ThreadPoolExecutor(8) as threads:
        yield (made := Clients(threads))
        made.go.set()


def test_short_requests_share_a_batch_and_pass_a_long_one(clients):
    long = clients.send(2, 500)
    short = [clients.send(name, 1) for name in (3, 4, 5)]
    clients.go.set()
    assert [future.result() for future in short] == [[3], [4], [5]]
    assert long.result() == [2] * 500 and clients.batches[1][:3] == [3, 4, 5]


def test_an_abandoned_request_gets_no_more_work(clients):
    long = clients.send(2, 500, ticket := Ticket())
    short = clients.send(3, 1)
    ticket.fail(Abandoned())
    assert isinstance(long.exception(), Abandoned)
    clients.go.set()
    assert short.result() == [3] and clients.batches[1:] == [[3]]


def test_a_failed_batch_does_not_end_its_worker(clients):
    failing, other = clients.send(0, 1), clients.send(3, 1)
    clients.go.set()
    assert isinstance(failing.exception(), ZeroDivisionError) and other.result() == [3]
