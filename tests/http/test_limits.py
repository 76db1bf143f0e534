"""Limits on what clients may hold, and what those past them are told."""

import contextlib
import re
import resource
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.server import until
from tests.http.common import ROLES, problem, stored_chunks, writes_blocked

MIB = 2**20


@pytest.fixture
def send():
    """Opens a connection, sends some bytes, and leaves it open."""
    with contextlib.ExitStack() as stack:

        def sender(server, text=b""):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 120))
            client.sendall(text)
            return client

        yield sender


def head(method, path, *headers):
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def status_of(client):
    return int(client.makefile("rb").readline().split()[1])


def is_closed(client):
    try:
        return bool(select.select([client], [], [], 0.02)[0]) and client.recv(1) == b""
    except ConnectionError:
        return True


def in_use(server, resource):
    return server.metrics()[f'http_in_use{{resource="{resource}"}}']


def begin_upload(send, server):
    """Returns once the server has admitted it."""
    client = send(server, head("POST", "/v1/datasets", "Content-Length: 4", "Expect: 100-continue"))
    assert status_of(client) == 100
    return client


def queued_job(server, table):
    return "/v1/jobs/" + server.submit(server.upload(table), **ROLES)["id"]


def test_past_the_connection_limit_requests_get_503_and_probes_get_through(start, send):
    server = start("--max-connections", 3)
    uploads = [begin_upload(send, server) for _ in range(3)]
    reply = server.call("GET", "/v1/jobs")
    problem(reply, 503, "too_many_connections")
    assert reply.headers["Connection"] == "close"
    server.get("/healthz")
    for upload in uploads:
        upload.sendall(b"a\n1\n")
        assert status_of(upload) == 201
        upload.close()
    metrics = until(lambda: (reply := server.call("GET", "/metrics")).status == 200 and reply.body)
    assert re.search(rb'refusals_total{resource="connections"} [1-9]', metrics)


def test_idle_and_unauthorised_clients_give_up_their_connections(start, send):
    server = start("--max-connections", 2, "--max-request-seconds", 9999, DLRCE_TOKEN="sesame")
    squatters = [send(server, b"GET /v1/jo"), send(server, head("POST", "/", "Content-Length: 9"))]
    request = head("GET", "/v1/jobs", "Authorization: Bearer sesame")
    until(lambda: status_of(send(server, request)) and all(map(is_closed, squatters)))
    until(lambda: status_of(send(server, request)) == 200)


def test_a_trickling_client_is_cut_off(start, send):
    server = start("--max-request-seconds", 0.5)
    for opening in (b"GET /", head("POST", "/v1/datasets", "Content-Length: 99999") + b"a\n"):
        client = send(server, opening)
        with contextlib.suppress(ConnectionError):
            until(lambda: is_closed(client) or client.sendall(b"1"), seconds=60)
    until(lambda: any(line.get("code") == "too_slow" for line in server.log()))


def test_a_client_that_does_not_read_is_cut_off(start, send):
    server = start()
    dataset = server.upload(b"a\n" + (b"x" * 999 + b"\n") * 16_000)
    server.stop()
    server.flags = ["--max-request-seconds", "0.5", "--min-bytes-per-second", "1e12"]
    server.start()
    send(server, head("GET", f"/v1/datasets/{dataset['id']}/source"))
    until(lambda: any(line.get("code") == "too_slow" for line in server.log()))


def test_neither_steady_progress_nor_the_servers_time_counts_against_a_client(start, send, table):
    server = start("--max-request-seconds", 1, "--min-bytes-per-second", 1, "--workers", 0)
    job = queued_job(server, table)
    upload = send(server, head("POST", "/v1/datasets", "Content-Length: 202") + b"a\n" * 100)
    assert server.get(job + "?wait=1.6")["status"] == "queued"
    upload.sendall(b"b\n")
    assert status_of(upload) == 201


def test_slow_clients_hold_no_thread(start, send, table):
    server = start()
    stalled = [begin_upload(send, server) for _ in range(100)]
    assert server.upload(table)["rows"] == 600
    for client in stalled:
        client.close()


def test_long_polls_and_streams_share_a_limit(start, send, table):
    server = start("--max-waiters", 2, "--workers", 0)
    job = queued_job(server, table)
    events = {"Accept": "text/event-stream"}
    waiters = [
        send(server, head("GET", job + "?wait=50")),
        send(server, head("GET", job + "/events", "Accept: text/event-stream")),
    ]
    until(lambda: in_use(server, "waiters") == 2)
    problem(server.call("GET", job + "?wait=50"), 429, "too_many_waiters")
    problem(server.call("GET", job + "/events", headers=events), 429, "too_many_waiters")
    server.get(job)
    server.call("POST", job + "/cancel").expect(200)
    assert [status_of(waiter) for waiter in waiters] == [200, 200]
    until(lambda: in_use(server, "waiters") == 0)


def test_heavy_requests_wait_their_turn_and_hold_up_no_light_one(start, table):
    server = start("--heavy-threads", 1, "--max-heavy-requests", 30, "--workers", 0)
    job = queued_job(server, table)
    dataset = server.upload(table)
    # Submitting a job is heavy, and cannot finish while the database is locked.
    with ThreadPoolExecutor(30) as clients:
        with writes_blocked(server):
            waiting = [clients.submit(server.submit, dataset, **ROLES) for _ in range(30)]
            until(lambda: in_use(server, "heavy_requests") == 30, seconds=30)
            refused = server.post_job(dataset, **ROLES)
            problem(refused, 503, "too_many_heavy_requests")
            server.get("/readyz")
            server.get(job)
            assert not any(future.done() for future in waiting)
        assert {future.result()["status"] for future in waiting} == {"queued"}
    assert in_use(server, "heavy_requests") == 0


def test_bodies_are_limited_each_and_together(start, send, table):
    server = start("--max-body-bytes", 3 * MIB, "--max-buffered-bytes", 8 * MIB)
    for body in (bytes(3 * MIB + 1), iter([bytes(MIB)] * 4)):
        refusal = problem(server.call("POST", "/v1/models", body), 413, "body_too_large")
        assert str(3 * MIB) in refusal["detail"]
    assert server.upload(b"a\n" + b"1234567\n" * 700_000)["rows"] == 700_000

    opening = head("POST", "/v1/models", f"Content-Length: {3 * MIB}")
    holders = [send(server, opening + bytes(3 * MIB - 1)) for _ in range(2)]
    until(lambda: in_use(server, "buffered_bytes") > 5.8 * MIB)
    problem(server.call("POST", "/v1/models", bytes(3 * MIB)), 503, "too_many_bodies")
    server.upload(table)
    for holder in holders:
        holder.close()
    until(lambda: in_use(server, "buffered_bytes") == 0)


def test_a_body_whose_end_is_in_doubt_is_refused(start, send):
    server = start()
    for headers in (
        ["Transfer-Encoding: gzip, chunked"],
        ["Transfer-Encoding: chunked", "Content-Length: 5"],
    ):
        assert status_of(send(server, head("POST", "/v1/datasets", *headers))) == 400
    # The damage comes just where a piece is handed to another thread.
    chunk = b"%x\r\n%s\r\n" % (4 * MIB, b"1\n" * (2 * MIB))
    opening = head("POST", "/v1/datasets", "Transfer-Encoding: chunked")
    assert status_of(send(server, opening + chunk + b"nonsense\r\n")) == 400
    assert stored_chunks(server) == 0


def test_connections_leave_descriptors_for_the_database(start):
    hard = min(4000, resource.getrlimit(resource.RLIMIT_NOFILE)[1])  # a container may allow fewer
    for limit, connections in (("600", 216), (f"600:{hard}", min(1000, hard - 384))):
        server = start(wrapper=["prlimit", "--nofile=" + limit])
        assert server.metrics()['http_limit{resource="connections"}'] == connections
