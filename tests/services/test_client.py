from dataclasses import replace

import locket
import pytest

from gis_gradecross import InputError, load_settings
from gis_gradecross.services import cache as caches
from gis_gradecross.services import client as clients
from gis_gradecross.services.cache import DownloadCache
from gis_gradecross.services.client import Client, ServiceError, beside, json_with
from gis_gradecross.services.ranges import RemoteFile, RemoteStream

CONTENT = bytes(range(256)) * 400


@pytest.fixture
def url(server):
    (server.folder / "file").write_bytes(CONTENT)
    return f"{server.url}/file?sig=secret"


@pytest.mark.parametrize("fault", [429, 500, 503, "cut"])
def test_a_passing_fault_is_waited_out_with_growing_pauses(server, client, url, fault, monkeypatch):
    pauses = []
    monkeypatch.setattr(clients.time, "sleep", pauses.append)
    server.fault = lambda number, path: fault if number <= 4 else None
    assert client.ask(url, bytes) == CONTENT
    assert len(pauses) == 4
    assert pauses[3] > 2 * pauses[0]


@pytest.mark.parametrize(("asked", "wait_s"), [("7", 7), ("600", 60), ("soon", 0)])
def test_a_server_that_asks_for_a_pause_gets_it(server, client, url, asked, wait_s, monkeypatch):
    pauses = []
    monkeypatch.setattr(clients.time, "sleep", pauses.append)
    server.retry_after, server.fault = asked, lambda number, path: 429 if number == 1 else None
    assert client.ask(url, bytes) == CONTENT
    assert pauses == [pytest.approx(wait_s, abs=0.01)]


@pytest.mark.parametrize(("fault", "tries"), [(404, 1), (403, 1), (503, 6), ("stall", 2)])
def test_a_lasting_fault_is_named_without_the_signature(server, client, url, fault, tries):
    server.fault = lambda number, path: fault
    with pytest.raises(ServiceError, match=r"/file: the server") as raised:
        Client(replace(client.services, timeout_s=0.2)).ask(url, bytes)
    assert "secret" not in str(raised.value)
    assert server.asked == tries


def test_a_silent_host_is_left_alone_until_the_next_run(server, client, url):
    services = replace(client.services, timeout_s=0.2)
    server.fault, run = lambda number, path: "stall", Client(services)
    for _ in range(10):
        with pytest.raises(ServiceError):
            run.ask(url, bytes)
    assert server.asked == 3
    server.fault = lambda number, path: None
    assert Client(services).ask(url, bytes) == CONTENT


@pytest.mark.parametrize(
    "body",
    [
        b'{"error":{"code":400,"message":"Unable to complete operation."}}',
        b'{"errorMessage": "timed out", "features": []}',
        b"<html>Down for maintenance</html>",
        b"{}",
        b"",
    ],
)
def test_an_error_with_status_200_is_no_empty_answer(server, client, url, body):
    server.fault = lambda number, path: body
    with pytest.raises(ServiceError):
        client.ask(url, json_with("features"))


def test_runs_share_one_cap_on_connections(server, client, url):
    server.latency_s, services = 0.03, replace(client.services, connections=3)

    def run(_):
        own = Client(services)
        return list(own.each(lambda _: own.ask(url, len), range(4)))

    assert list(client.each(run, range(3))) == [[len(CONTENT)] * 4] * 3
    assert 1 < server.busiest <= 3


def test_an_index_is_fetched_again_only_when_it_has_changed(server, client, url):
    assert client.latest(url, bytes) == client.latest(url, bytes) == CONTENT
    (server.folder / "file").write_bytes(b"new")
    assert client.latest(url, bytes) == b"new"
    assert [size for *_, size in server.sent] == [len(CONTENT), 0, 3]


def test_ranges_are_fetched_once_and_not_kept_past_a_change(server, client, url):
    def read(address):
        stream = RemoteStream(RemoteFile.at(address, client))
        stream.seek(16_000)
        return stream.read(1000) + stream.read(40_000)

    assert read(url) == CONTENT[16_000:57_000]
    asked = server.asked
    assert read(url.replace("secret", "renewed")) == CONTENT[16_000:57_000]
    assert server.asked == asked + 1
    (server.folder / "file").write_bytes(changed := CONTENT[:20_000] + bytes(82_400))
    assert read(url) == changed[16_000:57_000]


def test_a_server_that_ignores_ranges_is_refused(server, client, url):
    file = RemoteFile.at(url, client)
    server.fault = lambda number, path: "whole"
    with pytest.raises(ServiceError, match="ignores HTTP ranges"):
        file.read(20_000, 30_000, bytes)


def test_decoding_holds_no_connection(client, url):
    file = RemoteFile.at(url, Client(replace(client.services, connections=1)))

    def decode(content):
        lock = locket.lock_file(str(client.cache.folder / "connection-0.lock"), timeout=0)
        lock.acquire()
        lock.release()
        return content

    assert file.read(20_000, 10, decode) == CONTENT[20_000:20_010]
    assert file.client.latest(url, decode) == CONTENT


def test_the_cache_drops_what_was_used_least_lately_and_only_its_own(tmp_path):
    (tmp_path / "notes.txt").write_bytes(bytes(5000))
    cache = DownloadCache(tmp_path, 1000)
    for key in range(20):
        cache.put(key, bytes(200))
        clients.time.sleep(0.005)
        assert cache.get(0)
    assert sum(path.stat().st_size for path in tmp_path.glob("*.download")) <= 1000
    assert [key for key in range(20) if key in cache] == [0, 17, 18, 19]
    assert (tmp_path / "notes.txt").exists()


def test_many_small_runs_keep_to_the_limit(tmp_path):
    for key in range(100):
        caches._written.clear()  # As in a new process.
        DownloadCache(tmp_path, 5000).put(key, bytes(90))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 5000


def test_a_damaged_download_is_fetched_again(client, url):
    def read():
        return client.latest(url, bytes), RemoteFile.at(url, client).read(20_000, 10, bytes)

    whole = read()
    for path in client.cache.folder.glob("*.download"):
        if not path.read_bytes().startswith(b'"'):  # The index's version is spared.
            path.write_bytes(bytes(path.stat().st_size))
    assert read() == whole


def test_only_a_relative_link_inherits_a_signature():
    start = "http://127.0.0.1/a/ept.json?sig=1"
    assert beside(start, "ept-data/0.laz") == "http://127.0.0.1/a/ept-data/0.laz?sig=1"
    assert beside(start, "http://localhost/b.tif") == "http://localhost/b.tif"


def test_a_config_file_replaces_addresses(server, tmp_path):
    config = server.write_config(tmp_path / "config.toml", cache_folder="kept")
    assert load_settings(config).services == server.services(cache_folder=str(tmp_path / "kept"))
    for line in ("fra = 'x'", "connections = 0", "lidar_index = 'index.json'"):
        config.write_text(f"[services]\n{line}")
        with pytest.raises(InputError, match="services"):
            load_settings(config)
