"""A real Kubernetes API server on loopback, with etcd and no nodes."""

import contextlib
import json
import secrets
import subprocess
from pathlib import Path
from typing import Any, Iterator, Optional

from tests.harness.server import free_port, until


class Kubectl:
    """Knows of this server alone, whatever the user's own configuration names."""

    def __init__(self, folder: Path, port: int, token: str) -> None:
        self.flags = ["--kubeconfig", folder / "kubeconfig", "--cache-dir", folder / "cache"]
        cluster = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority": str(folder / "certificate.pem"),
        }
        configuration = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(configuration))

    def __call__(
        self, *words: Any, send: Optional[Any] = None
    ) -> "subprocess.CompletedProcess[str]":
        command = ["kubectl", *self.flags, "--warnings-as-errors", *words]
        return subprocess.run(
            command, input=json.dumps(send), capture_output=True, text=True, timeout=120
        )


@contextlib.contextmanager
def running(folder: Path, command: str) -> Iterator["subprocess.Popen[bytes]"]:
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen(command.split(), cwd=folder, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def control_plane(folder: Path) -> Iterator[Kubectl]:
    port, token = free_port(), secrets.token_hex(16)
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens").write_text(f"{token},test,test,system:masters\n")
    openssl = """openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1"""
    subprocess.run(openssl.split(), cwd=folder, capture_output=True, check=True)
    etcd = f"""etcd --data-dir etcd --listen-client-urls {clients} --advertise-client-urls {clients}
        --listen-peer-urls {peers} --initial-advertise-peer-urls {peers}
        --initial-cluster default={peers}"""
    api = f"""kube-apiserver --etcd-servers {clients} --secure-port {port}
        --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
        --tls-cert-file certificate.pem --tls-private-key-file key.pem --cert-dir .
        --token-auth-file tokens --authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24
        --service-account-issuer test --service-account-key-file key.pem
        --service-account-signing-key-file key.pem"""
    kubectl = Kubectl(folder, port, token)
    with running(folder, etcd), running(folder, api) as server:
        until(
            lambda: server.poll() is not None or kubectl("get", "--raw", "/readyz").stdout == "ok"
        )
        assert server.poll() is None, (folder / "log").read_text()[-3000:]
        yield kubectl
