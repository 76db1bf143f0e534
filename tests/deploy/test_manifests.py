"""A real API server accepts the manifests, and the pods' commands and settings run."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from tests.deploy.control_plane import control_plane
from tests.harness.cluster import Cluster
from tests.harness.docs import block_with, blocks_of, run_script
from tests.harness.postgres import Postgres
from tests.harness.server import ROOT, Server, simulate

KUBERNETES = ROOT / "deploy" / "kubernetes"
DRY_RUN = ("--dry-run=server", "--validate=strict")


def output_of(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as client:
        # A dry run makes no namespace, and no controller is here to make its account.
        output_of(client("apply", "-f", KUBERNETES / "base" / "namespace.yaml"))
        output_of(client("create", "serviceaccount", "default", "--namespace", "dlrce"))
        yield client


def build(kubectl, folder):
    """Its objects, by kind and name."""
    objects = yaml.safe_load_all(output_of(kubectl("kustomize", KUBERNETES / folder)))
    return {(item["kind"], item["metadata"]["name"]): item for item in objects}


def pods_of(objects):
    templates = {n: o["spec"]["template"] for (k, n), o in objects.items() if k == "Deployment"}
    return {
        name: {
            "apiVersion": "v1",
            "kind": "Pod",
            **pod,
            "metadata": {**pod["metadata"], "name": name},
        }
        for name, pod in templates.items()
    }


@pytest.mark.parametrize("folder, objects, pods", [("base", 4, 1), ("postgres", 7, 2)])
def test_a_dry_run_passes_at_the_restricted_level(kubectl, folder, objects, pods):
    said = output_of(kubectl("apply", *DRY_RUN, "-k", KUBERNETES / folder))
    assert said.count("(server dry run)") == objects
    # The level only warns of a deployment. It is enforced on the pods that one would make.
    made = pods_of(build(kubectl, folder))
    assert len(made) == pods
    for pod in made.values():
        create = ("create", *DRY_RUN, "--namespace", "dlrce", "-f", "-")
        output_of(kubectl(*create, send=pod))
        del pod["spec"]["containers"][0]["securityContext"]["capabilities"]
        assert 'violates PodSecurity "restricted' in kubectl(*create, send=pod).stderr


def test_the_steps_in_the_docs_give_the_pods_their_image_and_secrets(kubectl, tmp_path):
    shutil.copytree(KUBERNETES, tmp_path / "deploy" / "kubernetes")
    (tmp_path / "site").mkdir()
    (site,), (steps,) = (blocks_of("docs/kubernetes.md", language) for language in ("yaml", "sh"))
    (tmp_path / "site" / "kustomization.yaml").write_text(site)
    ours = f'kubectl() {{ command kubectl {" ".join(map(str, kubectl.flags))} "$@"; }}\n'
    script = ours + steps.replace("-k site", "-k site " + " ".join(DRY_RUN))
    environment = {**os.environ, "DLRCE_DATABASE": "postgresql:///dlrce"}
    subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=environment, check=True)
    secret = output_of(kubectl("get", "secret", "dlrce", "--namespace", "dlrce", "-o", "json"))
    for pod in pods_of(build(kubectl, tmp_path / "site")).values():
        (container,) = pod["spec"]["containers"]
        assert container["image"] == "registry.example.com/dlrce:1"
        keys = {v["valueFrom"]["secretKeyRef"]["key"] for v in container["env"] if "valueFrom" in v}
        assert "database" in keys and keys <= json.loads(secret)["data"].keys()


def test_each_selector_finds_its_own_pods(kubectl):
    objects = build(kubectl, "postgres")
    labels = {name: pod["metadata"]["labels"] for name, pod in pods_of(objects).items()}
    for (kind, name), item in objects.items():
        if selector := item.get("spec", {}).get("selector"):
            wanted = selector.get("matchLabels", selector).items()
            assert [pod for pod in labels if wanted <= labels[pod].items()] == [name], kind
    target = objects["HorizontalPodAutoscaler", "dlrce-worker"]["spec"]["scaleTargetRef"]
    assert "replicas" not in objects[target["kind"], target["name"]]["spec"]


def test_the_pods_train_with_their_own_arguments_and_secrets(kubectl, tmp_path):
    with Postgres(fsync="off") as postgres, Cluster(postgres, tmp_path) as cluster:
        secret = {"token": "writer", "read-token": "reader", "database": cluster.url}
        servers = {}
        for name, pod in pods_of(build(kubectl, "postgres")).items():
            (container,) = pod["spec"]["containers"]
            command, *flags = container["args"]
            environment = {
                item["name"]: item.get("value") or secret[item["valueFrom"]["secretKeyRef"]["key"]]
                for item in container["env"]
            }
            server = Server(tmp_path / name, *flags, command=command, **environment)
            servers[name] = cluster.enter_context(server)
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                server.get(container[probe]["httpGet"]["path"])
            server.call("GET", "/metrics", None, {"Authorization": "Bearer reader"}).expect(200)
        assert servers["dlrce"].metrics()["workers"] == 0
        servers["dlrce"].train(simulate("gaussian", 600))


def test_the_autoscalers_metric_counts_each_unfinished_job_once(kubectl, tmp_path):
    (rule,) = yaml.safe_load((KUBERNETES / "adapter-values.yaml").read_text())["rules"]["external"]
    autoscaler = build(kubectl, "postgres")["HorizontalPodAutoscaler", "dlrce-worker"]
    assert autoscaler["spec"]["metrics"][0]["external"]["metric"]["name"] == rule["name"]["as"]
    series = [
        {
            "series": f'dlrce_jobs{{namespace="dlrce",pod="{pod}",status="{status}"}}',
            "values": count,
        }
        for pod in "ab"
        for status, count in (("queued", "5"), ("running", "2"), ("succeeded", "90"))
    ]
    query = rule["metricsQuery"].replace("<<.LabelMatchers>>", 'namespace="dlrce"')
    case = {"expr": query, "eval_time": "0s", "exp_samples": [{"labels": "{}", "value": 7}]}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [case]}
    (tmp_path / "case.yaml").write_text(yaml.safe_dump({"tests": [test]}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "case.yaml"], check=True)


def test_compose_reads_its_file_and_its_services_train(tmp_path):
    command = ["docker-compose", "-f", ROOT / "deploy" / "compose.postgres.yaml", "config"]
    with Postgres(fsync="off") as postgres, Cluster(postgres, tmp_path) as cluster:
        secrets = {"DLRCE_TOKEN": "writer", "POSTGRES_PASSWORD": postgres.password}
        text = subprocess.check_output([*command, "--format=json"], env={**os.environ, **secrets})
        services, servers = json.loads(text)["services"], {}
        for name in ("api", "worker"):
            (verb, *flags), environment = services[name]["command"], services[name]["environment"]
            environment["DLRCE_DATABASE"] = cluster.url.replace(":" + postgres.password, "")
            server = Server(tmp_path / name, *flags, command=verb, **environment)
            servers[name] = cluster.enter_context(server)
        servers["api"].train(simulate("gaussian", 600))


def test_compose_reads_the_dashboards_files_as_the_docs_give_them(tmp_path):
    script = block_with("docker compose", "docs/dashboards.md")
    script = script.replace("docker compose", "docker-compose").replace(
        " up", " config --format=json"
    )
    services = json.loads(run_script(f"cd {ROOT}\n{script}", tmp_path))["services"]
    tokens = {services[name]["environment"]["DLRCE_READ_TOKEN"] for name in ("dlrce", "grafana")}
    assert len(tokens) == 1 and "prometheus" in services
