"""Keystone's catalog and users, and the clouds.yaml that names them."""

from __future__ import annotations

import json
from collections.abc import Iterable

from .settings import PASSWORD, REGION, Json, Lab
from .wire import request, to_yaml


class Keystone:
    """The few identity calls that seeding needs, made as the admin."""

    def __init__(self, lab: Lab) -> None:
        self.url = f"{lab.url('keystone')}/v3"
        domain = {"id": "default"}
        user = {"name": "admin", "domain": domain, "password": PASSWORD}
        auth = {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"name": "admin", "domain": domain}},
        }
        headers, body = request(f"{self.url}/auth/tokens", method="POST", body={"auth": auth})
        self.headers = {"X-Auth-Token": headers["X-Subject-Token"]}
        self.user_id: str = json.loads(body)["token"]["user"]["id"]

    def create(self, kind: str, parent: str = "", **fields: object) -> Json:
        url = f"{self.url}{parent}/{kind}s"
        _, body = request(url, self.headers, method="POST", body={kind: fields})
        created: Json = json.loads(body)[kind]
        return created

    def add_user(self, name: str, project: Json, roles: Iterable[str]) -> None:
        user = self.create("user", name=name, password=PASSWORD, domain_id="default")
        for role in roles:
            _, body = request(f"{self.url}/roles?name={role}", self.headers)
            role_id = json.loads(body)["roles"][0]["id"]
            url = f"{self.url}/projects/{project['id']}/users/{user['id']}/roles/{role_id}"
            request(url, self.headers, method="PUT")


def seed_catalog(lab: Lab, keystone: Keystone) -> None:
    for name, kind, url in (
        ("keystone", "identity", keystone.url),
        ("neutron", "network", lab.url("neutron")),
        ("ironic", "baremetal", lab.url("ironic")),
        ("glance", "image", lab.url("glance")),
    ):
        service = keystone.create("service", name=name, type=kind)
        for interface in ("public", "internal"):
            keystone.create(
                "endpoint", service_id=service["id"], interface=interface, region_id=REGION, url=url
            )


def seed_users(lab: Lab, keystone: Keystone) -> None:
    service = keystone.create("project", name="service", domain_id="default")
    # An older Neutron shows a subnet only to an admin, and Ironic reads it when it deploys.
    keystone.add_user("service", service, ["service", *(["admin"] if lab.variant.release else [])])
    tenant = keystone.create("project", name="tenant", domain_id="default")
    keystone.add_user("manager", tenant, ["manager"])
    keystone.add_user("member", tenant, ["member"])


def write_clouds_yaml(lab: Lab, keystone: Keystone) -> None:
    def cloud(auth_type: str, **auth: str) -> Json:
        return {
            "auth_type": auth_type,
            "auth": {"auth_url": keystone.url, **auth},
            "region_name": REGION,
            "interface": "public",
        }

    def user(name: str, **scope: str) -> Json:
        return cloud(
            "password", username=name, password=PASSWORD, user_domain_name="Default", **scope
        )

    credential = keystone.create("application_credential", f"/users/{keystone.user_id}", name="lab")
    clouds = {
        "admin": user("admin", project_name="admin", project_domain_name="Default"),
        "system-admin": user("admin", system_scope="all"),
        "manager": user("manager", project_name="tenant", project_domain_name="Default"),
        "member": user("member", project_name="tenant", project_domain_name="Default"),
        "appcred": cloud(
            "v3applicationcredential",
            application_credential_id=credential["id"],
            application_credential_secret=credential["secret"],
        ),
    }
    (lab.state / "clouds.yaml").write_text(to_yaml({"clouds": clouds}))
