"""Bringing up etcd, the API server and its controllers, and restoring etcd."""

from __future__ import annotations

import base64
import os
import secrets
import shutil
import signal
import ssl

from .certificates import create_certificates
from .processes import run, running_pid, start, stop, wait_for
from .settings import HOST, Command, Lab, LabError
from .wire import request, to_yaml


def etcd_command(lab: Lab) -> Command:
    return [
        lab.conda("etcd"),
        "--name=lab",
        "--data-dir=etcd",
        f"--listen-client-urls={lab.url('etcd')}",
        f"--advertise-client-urls={lab.url('etcd')}",
        f"--listen-peer-urls={lab.url('etcd-peer')}",
        f"--initial-advertise-peer-urls={lab.url('etcd-peer')}",
        f"--initial-cluster=lab={lab.url('etcd-peer')}",
        "--unsafe-no-fsync",
    ]


def apiserver_command(lab: Lab) -> Command:
    return [
        lab.conda("kube-apiserver"),
        f"--etcd-servers={lab.url('etcd')}",
        f"--bind-address={HOST}",
        f"--secure-port={lab.port('apiserver')}",
        f"--advertise-address={HOST}",
        "--endpoint-reconciler-type=none",  # The default refuses a loopback address.
        "--tls-cert-file=apiserver.crt",
        "--tls-private-key-file=apiserver.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={lab.url('apiserver')}",
        "--service-account-key-file=service-account.key",
        "--service-account-signing-key-file=service-account.key",
        "--service-cluster-ip-range=10.96.0.0/16",
        # A webhook that names a Service then fails for want of endpoints, instead of
        # dialling a cluster IP that may belong to someone else on this network.
        "--enable-aggregator-routing",
    ]


def controller_manager_command(lab: Lab) -> Command:
    return [
        lab.conda("kube-controller-manager"),
        "--kubeconfig=kubeconfig",
        "--controllers=namespace,garbagecollector,serviceaccount",
        "--leader-elect=false",
        "--secure-port=0",  # Listen nowhere.
    ]


def write_kubernetes_credentials(lab: Lab, token: str) -> None:
    run(lab.task(create_certificates), lab.child_environment())
    (lab.state / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    ca = base64.b64encode((lab.state / "ca.crt").read_bytes()).decode()
    cluster = {"server": lab.url("apiserver"), "certificate-authority-data": ca}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
        "current-context": "lab",
    }
    (lab.state / "kubeconfig").touch(mode=0o600)  # Helm warns about anything looser.
    (lab.state / "kubeconfig").write_text(to_yaml(kubeconfig))


def bring_up_kubernetes(lab: Lab) -> None:
    write_kubernetes_credentials(lab, secrets.token_hex(16))
    start_kubernetes(lab)


def snapshot(lab: Lab) -> None:
    pid = running_pid(lab.state / "pid" / "etcd")
    if pid is None:
        raise LabError("etcd is not running; run `lab up`")
    shutil.rmtree(lab.state / "etcd-snapshot", ignore_errors=True)
    os.kill(pid, signal.SIGSTOP)  # So that all its files are of one moment.
    try:
        shutil.copytree(lab.state / "etcd", lab.state / "etcd-snapshot")
    finally:
        os.kill(pid, signal.SIGCONT)


def restore(lab: Lab) -> None:
    if not (lab.state / "etcd-snapshot").exists():
        raise LabError("there is no snapshot; run `lab snapshot`")
    for service in ("controllers", "apiserver", "etcd"):
        stop(lab, service)
    shutil.rmtree(lab.state / "etcd")
    (lab.state / "etcd-snapshot").rename(lab.state / "etcd")
    start_kubernetes(lab)


def start_kubernetes(lab: Lab) -> None:
    token = (lab.state / "tokens.csv").read_text().partition(",")[0]
    tls = ssl.create_default_context(cafile=lab.state / "ca.crt")

    def get(path: str) -> object:
        return request(lab.url("apiserver") + path, {"Authorization": f"Bearer {token}"}, tls=tls)

    start(lab, "etcd", etcd_command(lab))
    wait_for(lab, "etcd", lambda: request(f"{lab.url('etcd')}/health"))
    start(lab, "apiserver", apiserver_command(lab))
    wait_for(lab, "apiserver", lambda: get("/readyz"))
    start(lab, "controllers", controller_manager_command(lab))
    wait_for(lab, "controllers", lambda: get("/api/v1/namespaces/default/serviceaccounts/default"))
