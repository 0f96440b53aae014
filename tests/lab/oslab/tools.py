"""Fetching the programs that only the tests need."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path

from .debian import Apt
from .install import install, run_conda_task, solve_conda
from .settings import Lab, LabError

# Each program's name on PATH, its name in its package, and that package on conda-forge.
PROGRAMS = (
    ("actionlint", "actionlint", "actionlint=1.7.12"),
    ("helm3", "helm", "kubernetes-helm=3.19.0"),
    ("kustomize", "kustomize", "kustomize=5.8.1"),
    ("pre-commit", "pre-commit", "pre-commit=4.7.0"),
)


def tools(lab: Lab) -> None:
    install(lab)
    fetch_programs(lab)
    fetch_promtool(lab)


def install_programs(lab: Lab) -> None:
    solve_conda([package for *_, package in PROGRAMS], lab.tools / "programs")


def fetch_programs(lab: Lab) -> None:
    prefix, links = lab.tools / "programs", lab.tools / "bin"
    if all((links / name).exists() for name, *_ in PROGRAMS):
        return
    print("lab: fetching the tests' tools", file=sys.stderr)
    run_conda_task(lab.task(install_programs), prefix, os.environ | lab.settings())
    for name, program, _ in PROGRAMS:
        (links / name).unlink(missing_ok=True)
        (links / name).symlink_to(prefix / "bin" / program)


def fetch_promtool(lab: Lab) -> None:
    """It comes from Debian, since conda-forge's Prometheus lacks it."""
    target = lab.tools / "bin" / "promtool"
    if target.exists() or shutil.which("promtool"):
        return
    if not shutil.which("apt-get"):
        raise LabError("promtool is missing and there is no apt-get to fetch it; put it on PATH")
    print("lab: fetching promtool", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.move(unpack(Path(scratch)), target)


def unpack(scratch: Path) -> Path:
    apt = Apt(scratch)
    try:
        apt.unpack("promtool", into=scratch / "root")
    except LabError:  # Up to Debian 12, it is part of the server's package.
        apt.unpack("prometheus", into=scratch / "root")
    return scratch / "root/usr/bin/promtool"
