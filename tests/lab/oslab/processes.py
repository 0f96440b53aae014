"""Starting, awaiting and stopping the lab's processes."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from .settings import HOST, MARKER, PORTS, Command, Lab, LabError

START_TIMEOUT_S = 120
STOP_TIMEOUT_S = 10


# The services that this process started. Only a parent can learn an exit status.
children: dict[str, subprocess.Popen[bytes]] = {}


def describe_exit(status: int) -> str:
    """How a process ended, from the status that `subprocess` gives."""
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def run(
    command: Command, environment: Mapping[str, str] | None = None, proof: Path | None = None
) -> None:
    """Run a command to its end, showing its output only if it fails.

    `proof` is a file that the command writes once its work is done. If it is given, it decides
    in place of the exit status.
    """
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if not (proof.exists() if proof else result.returncode == 0):
        what = f"{shlex.join(map(str, command))} {describe_exit(result.returncode)}"
        missing = f" and did not write {proof}" if proof else ""
        raise LabError(f"{what}{missing}:\n{result.stdout}{result.stderr}")


def start_time_of(pid: int) -> str | None:
    """When a process started, to tell it from a later one with its pid; None if it has ended."""
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return None
    fields = stat.rpartition(")")[2].split()  # The name before it may contain spaces.
    state, threads, start_tick = fields[0], int(fields[17]), fields[19]
    if state == "Z" and threads <= 1:  # A zombie keeps its ports until its last thread ends.
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{start_tick}"


def running_pid(record: Path) -> int | None:
    pid, start_time = record.read_text().split()
    return int(pid) if start_time_of(int(pid)) == start_time else None


def start(lab: Lab, service: str, command: Command) -> None:
    with lab.log(service).open("w") as log:
        process = subprocess.Popen(
            command,
            cwd=lab.state,
            # The services talk only to each other, and a proxy could not reach them.
            env=lab.child_environment() | {"no_proxy": "*", "NO_PROXY": "*"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    children[service] = process
    (lab.state / "pid" / service).write_text(f"{process.pid} {start_time_of(process.pid)}\n")


def failure(lab: Lab, service: str, reason: str) -> LabError:
    if service in children and (status := children[service].poll()) is not None:
        reason = f"{reason}: it {describe_exit(status)}"
    tail = "\n".join(lab.log(service).read_text(errors="replace").splitlines()[-30:])
    return LabError(f"{service} {reason}; the end of {lab.log(service)}:\n{tail}")


def wait_for(lab: Lab, service: str, probe: Callable[[], object]) -> None:
    """Retry a request until it succeeds, giving up at once if any service dies."""
    deadline = time.monotonic() + START_TIMEOUT_S
    while True:
        for record in (lab.state / "pid").iterdir():
            if running_pid(record) is None:
                raise failure(lab, record.name, "stopped")
        try:
            probe()
            return
        except (OSError, LabError) as error:
            if time.monotonic() > deadline:
                raise failure(lab, service, f"did not become ready ({error})") from error
        time.sleep(0.2)


def check_ports_are_free(lab: Lab) -> None:
    """Fail if a port is taken, since another program's answers could pass for the lab's."""
    for service in PORTS:
        try:
            socket.create_server((HOST, lab.port(service))).close()
        except OSError as error:
            raise LabError(f"no port for {service}: {error}; set LAB_PORT_BASE") from error


def stop(lab: Lab, service: str) -> None:
    record = lab.state / "pid" / service
    if pid := running_pid(record):
        # No state outlives a lab, so a graceful stop would only cost time.
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    deadline = time.monotonic() + STOP_TIMEOUT_S
    while running_pid(record):
        if time.monotonic() > deadline:
            raise LabError(f"{service} (pid {pid}) did not stop")
        time.sleep(0.02)
    record.unlink()


def down(lab: Lab) -> None:
    if (lab.state / MARKER).exists():
        for record in (lab.state / "pid").glob("*"):
            stop(lab, record.name)
