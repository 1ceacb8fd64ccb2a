# SPDX-License-Identifier: Apache-2.0
"""OTLP/HTTP as it is specified, and on a real receiver."""

import gzip
import sqlite3
import ssl

import pytest
from collector import Collector
from harness import BUILD, PROGRAMS, free_port, lacking, need, wait_for_port
from services import flatten, run_shop
from test_export import decode, export, spans_of

pytestmark = pytest.mark.tools
OK = 200, b""


@pytest.fixture
def post(lab):
    lab.run(PROGRAMS / "annotated")

    def post(*words, status=0, **settings):
        settings = {f"OTEL_EXPORTER_OTLP_{k}": v for k, v in settings.items()}
        words = "export", "-f", "otlp", *words, lab.trace
        return lab.tool(*words, status=status, **settings).stderr

    return post


def sized(key, body):
    return bytes([key << 3 | 2, len(body)]) + body


def test_it_waits_as_long_as_it_is_asked_to(post):
    collector = Collector((429, b"", ("Retry-After", 2)), OK)
    assert "trying again" in post("-o", collector.url)
    first, second = collector.times
    assert second - first >= 2
    collector = Collector((503, b"", ("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT")))
    assert "asks for a wait" in post("-o", collector.url, status=1)


@pytest.mark.parametrize("silence", [0, 60])
def test_it_posts_again_if_there_is_no_answer(post, silence):
    collector = Collector((None, silence), OK)
    post("-o", collector.url, TRACES_TIMEOUT=" 700 ", TIMEOUT="999999")
    assert collector.posts[0][2] == collector.posts[-1][2] and len(collector.posts) > 1


@pytest.mark.parametrize("status", [400, 401, 413, 500])
@pytest.mark.parametrize(
    "body", [b"no \x1b[2Jway", b"\x08\x03" + sized(2, b"no \x1b[2Jway")]
)
def test_a_refusal_is_final_and_has_its_reason(post, status, body):
    collector = Collector((status, body))
    error = post("-o", collector.url, status=1)
    assert f"status {status}: no \\x1b[2Jway" in error and len(collector.posts) == 1


def test_it_goes_on_after_a_partial_success(lab, post):
    lab.run(BUILD / "tests/bench/mutex", 20000, EEG_DETAIL="all")
    whole = export(lab, "otlp", "--table=events").read_bytes()
    partial = 200, sized(1, sized(2, b"too old") + b"\x08\x03")
    collector = Collector(partial, partial, OK)
    error = post("-o", collector.url, "--table=events", status=1)
    assert error.count("too old") == 1 and "rejected 6" in error
    assert b"".join(body for *_, body in collector.posts) == whole
    assert "upgrade" in post("-o", Collector((200, sized(1, sized(2, b"upgrade")))).url)


@pytest.mark.parametrize(
    ("variable", "given", "path"),
    [
        ("ENDPOINT", "", "/v1/traces"),
        ("ENDPOINT", "/base/ ", "/base/v1/traces"),
        ("ENDPOINT", "/base", "/base/v1/traces"),
        ("TRACES_ENDPOINT", "", "/"),
        ("TRACES_ENDPOINT", "/own", "/own"),
    ],
)
def test_the_endpoint_may_come_from_the_environment(post, variable, given, path):
    collector = Collector(OK)
    post(**{"ENDPOINT": collector.url + "/general", variable: collector.url + given})
    post("-o", "file", **{variable: collector.url})
    assert "PROTOCOL is grpc" in post(
        status=2, PROTOCOL="grpc", **{variable: collector.url}
    )
    assert [each[0] for each in collector.posts] == [path]


def test_it_compresses_if_asked_and_warns_of_what_it_cannot_read(lab, post):
    collector = Collector(OK)
    post("-o", collector.url, COMPRESSION="GZIP")
    error = post("-o", collector.url, COMPRESSION="zip", TIMEOUT="10s")
    (_, headers, packed), (_, plain_headers, plain) = collector.posts
    assert (
        headers["Content-Encoding"] == "gzip"
        and "Content-Encoding" not in plain_headers
    )
    assert gzip.decompress(packed) == plain
    assert "COMPRESSION: zip" in error and "TIMEOUT: 10s" in error


@pytest.mark.slow
def test_both_sides_show_their_certificates(lab, post):
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout key -out cert"
    words += " -addext subjectAltName=IP:127.0.0.1"
    lab.run(need("openssl"), *words.split(), traced=False)
    tls = ssl.create_default_context(
        ssl.Purpose.CLIENT_AUTH, cafile=lab.folder / "cert"
    )
    tls.load_cert_chain(lab.folder / "cert", lab.folder / "key")
    tls.verify_mode = ssl.CERT_REQUIRED
    collector = Collector(OK, tls=tls)
    assert "certificate" in post("-o", collector.url, status=1)
    post(
        "-o",
        collector.url,
        CERTIFICATE="cert",
        CLIENT_CERTIFICATE="cert",
        CLIENT_KEY="key",
    )
    assert len(collector.posts) == 1


@pytest.mark.slow
def test_resource_attributes_add_to_those_of_each_process(lab, post):
    given = "zone = eu%2Cwest, service.name=other"
    lab.tool(
        "export", "-f", "otlp", "-o", "out", lab.trace, OTEL_RESOURCE_ATTRIBUTES=given
    )
    spans = list(spans_of(decode(lab, "otlp", lab.folder / "out")))
    assert {(s["zone"], s["service.name"].split(":")[0]) for s in spans} == {
        ("eu,west", "annotated")
    }


@pytest.mark.slow
def test_mlflow_stores_every_span_under_its_parent(lab):
    server = BUILD / "mlflow/bin/mlflow"
    if not server.exists():
        lacking("MLflow (sh tests/consumers/install.sh build)")
    port = free_port()
    lab.start(
        *(server, "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"),
        *("--backend-store-uri=sqlite:///store.db", "--uvicorn-opts=--log-level error"),
        traced=False,
        HOME=lab.folder,
        MLFLOW_DISABLE_TELEMETRY="true",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    run_shop(lab, count=16, EEG_ENABLE="protocols")
    wait_for_port(port)
    lab.tool(
        *("export", "-f", "otlp", lab.trace),
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{port}",
        OTEL_EXPORTER_OTLP_TRACES_HEADERS="x-mlflow-experiment-id = 0",
        OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
        OTEL_EXPORTER_OTLP_TIMEOUT="120000",
    )
    trees = lab.section("requests")["requests"]
    stored = sqlite3.connect(lab.folder / "store.db")
    parents = dict(stored.execute("SELECT span_id, parent_span_id FROM spans"))
    assert len(parents) == 2 * len(list(flatten(trees)))
    assert sum(parent not in parents for parent in parents.values()) == len(trees)
