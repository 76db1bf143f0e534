"""Opening a database from the command line, copying into one, and backing one up."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.cluster.common import LARGE_TABLE, LONG, fit_steps
from tests.harness import postgres as pg
from tests.harness.cluster import Cluster
from tests.harness.docs import blocks_of
from tests.harness.server import BINARY, Server, clean_environment, free_port, run, until
from tests.http.common import QUICK, ROLES, events_of


def refusal(*words, **environment):
    result = run(*words, **environment)
    assert result.returncode in (1, 2) and result.stdout == ""
    return result.stderr


@pytest.mark.parametrize(
    "url, complaint",
    [
        ("postgresql://dlrce:hush-hush@{place}/postgres", "password authentication failed"),
        ("postgresql://{place}/postgres?user=dlrce&password=hush", "authentication failed"),
        ("postgresql://dlrce:hush@127.0.0.1:{closed}/postgres", "Connection refused"),
        ("postgresql://dlrce:hush@hush@{place}/postgres", "%40"),
        ("postgresql://dlrce:hush/hush@{place}/postgres", "%2F"),
        ("postgresql://dlrce:hush%zz@{place}/postgres", "%25"),
        ("postgresql://{place}/postgres?password=hush&hush", "%26"),
        ("postgresql://{place}?password=hush@hush", "%40"),
        ("postgresql://127.0.0.1:hush/postgres", "must be a URL"),
        ("postgresql://dlrce:hush@[::1/postgres", "must be a URL"),
        ("mysql://dlrce:hush@{place}/postgres", "must be a URL"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(postgres, url, complaint):
    url = url.format(place=f"127.0.0.1:{postgres.port}", closed=free_port())
    said = refusal("worker", "--database", url)
    assert complaint in said and "hush" not in said


def test_the_commands_in_the_docs_start_a_replica_and_a_worker(cluster, table):
    api, port = cluster.api(), free_port()
    script = re.sub(r"postgresql://\S+", cluster.url, blocks_of("docs/cluster.md", "sh")[0])
    script = script.replace("--workers 0", f"--workers 0 --listen 127.0.0.1:{port}")
    with subprocess.Popen(
        [
            "bash",
            "-ec",
            script + "both=$(jobs -p); read -r || kill $both; for p in $both; do wait $p; done",
        ],
        stdin=subprocess.PIPE,
        env=clean_environment(PATH=f"{Path(BINARY).parent}:{os.environ['PATH']}"),
    ) as shell:
        api.train(table, **QUICK)
    assert shell.returncode == 0


def test_commands_say_which_database_they_need(cluster, tmp_path):
    assert "needs --database" in refusal("worker")
    assert "would do nothing" in refusal("worker", DLRCE_DATABASE=cluster.url, DLRCE_WORKERS="0")
    assert "pg_dump" in refusal("backup", tmp_path / "copy", DLRCE_DATABASE=cluster.url)
    assert "Give --database" in refusal("copy", "--data-dir", tmp_path)
    said = refusal("copy", "--data-dir", cluster.url)
    assert "Give a URL to --database" in said and "127.0.0.1" not in said
    missing = tmp_path / "missing"
    assert "No such file" in refusal("copy", "--data-dir", missing, "--database", cluster.url)
    assert not missing.exists() and not (tmp_path / "copy").exists()


def test_a_database_that_cannot_be_ours_is_refused_untouched(cluster, postgres):
    with postgres.database("ENCODING LATIN1 TEMPLATE template0") as url:
        assert "must be UTF8" in refusal("worker", "--database", url)
    cluster.rows("CREATE TABLE jobs (title text)")
    assert '"jobs" already exists' in refusal("worker", "--database", cluster.url)
    assert cluster.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [
        ("jobs",)
    ]
    cluster.rows("DROP TABLE jobs")
    cluster.worker().stop()
    cluster.rows("INSERT INTO schema_versions VALUES (9999)")
    assert "newer dlrce" in refusal("worker", "--database", cluster.url)


def everything(server):
    """What a client can read, by address."""
    paths = []
    for kind, endings in (
        ("datasets", ["", "/source"]),
        ("jobs", ["", "/events"]),
        ("comparisons", [""]),
        ("models", ["", "/ate", "/cate?format=csv", "/checkpoint", "/quantiles", "/refits"]),
    ):
        rows = server.get(f"/v1/{kind}")["data"]
        paths += [f"/v1/{kind}"] + [f"/v1/{kind}/{r['id']}{end}" for r in rows for end in endings]
    return {path: server.call("GET", path).body for path in paths}


def fill(server, table):
    """With one of each kind of row, and a job that is part done."""
    server.call("POST", "/v1/datasets", LARGE_TABLE, {"Idempotency-Key": "once"}).expect(201)
    dataset = server.upload(table.decode().encode("utf-16"), "?name=%C3%A9&charset=utf-16")
    model = server.model_of(
        server.submit(dataset, **ROLES, method="aipw", name="ours", id_column="true_cate")
    )
    server.finish(server.call("POST", model + "/refits", {"placebo": True}).expect(202).json)
    server.call("POST", "/v1/models", server.checkpoint(model)).expect(201)
    server.finish(server.compare(dataset, **ROLES, methods=["aipw", QUICK]))
    job = server.submit(dataset, **ROLES, **LONG)
    until(lambda: len(fit_steps(server, job)) >= 4)
    return dataset, job


def test_a_copy_holds_everything_and_its_jobs_go_on(cluster, tmp_path, table):
    with Server(tmp_path / "sqlite") as source:
        copy = ("copy", "--data-dir", source.data_dir, "--database", cluster.url)
        dataset, job = fill(source, table)
        assert "Another dlrce" in refusal(*copy)
    assert run(*copy).stdout == "Copied 2 dataset(s), 5 job(s) and 5 model(s).\n"
    assert "Nothing was copied" in refusal(*copy)
    api = cluster.api()
    with Server(tmp_path / "sqlite", "--workers", 0) as source:
        assert everything(api) == everything(source)
    assert cluster.stray_blobs() == []
    replay = api.call("POST", "/v1/datasets", LARGE_TABLE, {"Idempotency-Key": "once"})
    assert replay.headers["Idempotent-Replayed"]

    cluster.worker()
    resumed = api.model_of(job)
    assert fit_steps(api, job).count(1) == 1 and events_of(api, job)[-1]["status"] == "succeeded"
    newest = api.model_of(api.submit(dataset, **ROLES, **LONG, name="ours"))
    assert api.bits(resumed) == api.bits(newest) == api.bits("/v1/models/ours")


def test_a_dump_restores_everything(cluster, postgres, tmp_path, table):
    api, worker = cluster.api(), cluster.worker()
    fill(api, table)
    worker.stop()
    dump = tmp_path / "dlrce.dump"
    with Cluster(postgres, tmp_path / "restored") as restored:
        for command in (
            [pg.program("pg_dump"), "--format", "custom", "--file", dump, cluster.url],
            [pg.program("pg_restore"), "--no-owner", "--dbname", restored.url, dump],
        ):
            subprocess.run(command, check=True)
        assert everything(restored.api()) == everything(api)
