from queue import Empty

import pytest
from kombu import Connection

from msod_site import services
from msod_site.jobs.broker import Transport


def test_each_message_reaches_one_reader_in_order_and_outlasts_its_sender(monkeypatch, tmp_path):
    monkeypatch.setattr(services, "BROKER_FILE", tmp_path / "broker")
    with Connection(transport=Transport) as sender:
        for number, queue in enumerate(["short", "long", "short"]):
            sender.Producer().publish(number, routing_key=queue)
    with Connection(transport=Transport) as first, Connection(transport=Transport) as second:
        readers = [each.SimpleQueue("short", no_ack=True) for each in (first, second)]
        assert [reader.get_nowait().payload for reader in readers] == [0, 2]
        with pytest.raises(Empty):
            readers[0].get_nowait()
