"""An optional Nautobot, on PostgreSQL and Redis, beside a lab that is up."""

from __future__ import annotations

import hashlib
import os
import shutil
import socket
import sys
from dataclasses import replace
from pathlib import Path

from .install import run_conda_task, solve_conda
from .processes import run, start, stop, wait_for
from .settings import HOST, MARKER, SCRIPT, Command, Lab, LabError, reset_directory
from .wire import request

PACKAGE = "nautobot==3.3.0"
CONDA_PACKAGES = ("postgresql=18", "redis-server=8")
SEED = Path(__file__).with_name("nautobot_seed.py")
# The ports after the nine of the lab itself.
POSTGRES, REDIS, WEB = 9, 10, 11


def with_own_tools(lab: Lab) -> Lab:
    """Nautobot is installed separately, since its pinned versions differ from OpenStack's."""
    return replace(lab, tools=lab.tools / "nautobot")


def url(lab: Lab) -> str:
    return f"http://{HOST}:{lab.port_base + WEB}"


def install_databases(lab: Lab) -> None:
    solve_conda(CONDA_PACKAGES, with_own_tools(lab).tools / "conda")


def unprivileged(command: Command) -> Command:
    """PostgreSQL refuses to run as root, so root takes another id in a user namespace."""
    return ["unshare", "--user", "--map-user=1000", *command] if os.geteuid() == 0 else command


def server(lab: Lab, *arguments: str) -> Command:
    settings = {
        "ROOT": with_own_tools(lab).tools / "root",
        "ALLOWED_HOSTS": HOST,
        "DB_HOST": HOST,
        "DB_PORT": lab.port_base + POSTGRES,
        "DB_NAME": "postgres",
        "DB_USER": "lab",
        "REDIS_HOST": HOST,
        "REDIS_PORT": lab.port_base + REDIS,
        "INSTALLATION_METRICS_ENABLED": False,
    }
    variables = [f"NAUTOBOT_{name}={value}" for name, value in settings.items()]
    return ["env", *variables, with_own_tools(lab).venv("nautobot-server"), *arguments]


def start_databases(lab: Lab, data: Path) -> None:
    postgres, redis = lab.port_base + POSTGRES, lab.port_base + REDIS
    conda = with_own_tools(lab).conda
    options = ["-h", HOST, "-p", str(postgres), "-k", "", "-F"]
    start(lab, "postgres", unprivileged([conda("postgres"), "-D", data, *options]))
    start(lab, "redis", [conda("redis-server"), "--bind", HOST, "--port", str(redis), "--save", ""])
    wait_for(lab, "redis", lambda: socket.create_connection((HOST, redis)).close())
    is_ready: Command = [conda("pg_isready"), "-h", HOST, "-p", str(postgres), "-U", "lab"]
    wait_for(lab, "postgres", lambda: run(is_ready))


def install(lab: Lab) -> None:
    """Install the programs, and migrate a database that each start copies."""
    tools, python = with_own_tools(lab).tools, with_own_tools(lab).venv("python")
    fingerprint = hashlib.sha256(repr((PACKAGE, CONDA_PACKAGES)).encode()).hexdigest()
    stamp = tools / "installed"
    if stamp.exists() and stamp.read_text() == fingerprint:
        return
    print("lab: installing Nautobot (once, about six minutes)", file=sys.stderr)
    reset_directory(tools)
    run([sys.executable, "-m", "venv", "--without-pip", tools / "venv"])
    run([lab.venv("uv"), "pip", "install", "--python", python, PACKAGE])
    run_conda_task(lab.task(install_databases), tools / "conda", lab.child_environment())
    run(
        unprivileged(
            [with_own_tools(lab).conda("initdb"), "-U", "lab", "-E", "UTF8", tools / "data"]
        )
    )
    run(server(lab, "init", "--disable-installation-metrics"))
    start_databases(lab, tools / "data")
    print("lab: migrating Nautobot's database", file=sys.stderr)
    run(server(lab, "migrate"), lab.child_environment())
    run(unprivileged([with_own_tools(lab).conda("pg_ctl"), "stop", "-D", tools / "data"]))
    stop(lab, "postgres")
    stop(lab, "redis")
    stamp.write_text(fingerprint)


def nautobot(lab: Lab) -> None:
    if not (lab.state / MARKER).exists():
        raise LabError(f"there is no lab in {lab.state}; run `{SCRIPT.name} up` first")
    install(lab)
    print("lab: starting Nautobot", file=sys.stderr)
    start_databases(
        lab, shutil.copytree(with_own_tools(lab).tools / "data", lab.state / "postgres")
    )
    run(server(lab, "shell", "--command", SEED.read_text()), lab.child_environment())
    address = f"{HOST}:{lab.port_base + WEB}"
    start(lab, "nautobot", server(lab, "runserver", "--noreload", "--insecure", address))
    wait_for(lab, "nautobot", lambda: request(f"{url(lab)}/login/"))
