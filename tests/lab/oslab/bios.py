"""The BIOS of each emulated machine. Runs in the venv.

A UUID that starts with `d` has Dell's setting names too, and one that starts with `e` has HPE's.
Every BIOS refuses a value that starts with REFUSED, and one of the wrong JSON type.

PUT $LAB_REDFISH_URL/machines/<uuid>/bios gives a machine another BIOS: `Attributes`, and the
`RegistryEntries` of its registry, or null for none. Ironic keeps one registry for each BMC login,
so the node's redfish_username must be the machine's UUID.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from .settings import Json

# Names from the emulator's BIOS registry, which marks NumCores read-only.
FACTORY_SETTINGS: Json = {
    "BootMode": "Uefi",
    "EmbeddedSata": "Ahci",
    "NicBoot1": "NetworkBoot",
    "ProcTurboMode": "Enabled",
    "NumCores": 16,
    "QuietBoot": False,
    "SerialNumber": "LAB0001",
}
VENDOR_SWITCHES = {
    "d": ["ProcVirtualization", "LogicalProc", "SriovGlobalEnable"],
    "e": ["ProcVirtualization", "ProcHyperthreading", "Sriov"],
}


@dataclass
class Bios:
    factory: Json
    changes: Json = field(default_factory=dict)

    @property
    def attributes(self) -> Json:
        return self.factory | self.changes

    def refusal(self, wanted: Json) -> str | None:
        for name, value in wanted.items():
            if str(value).startswith("REFUSED"):
                return "the BIOS refuses this serial number"
            now = self.factory.get(name)
            if now is not None and type(value) is not type(now):
                return f"the value of {name} has the wrong type"
        return None


BIOSES: dict[str, Bios] = {}
# The entries of the machines that were given a BIOS of their own.
REGISTRIES: dict[str, list[Json]] = {}


def bios(identity: str) -> Bios:
    switches = VENDOR_SWITCHES.get(identity[0], [])
    password = {"SysPassword": "bios-password"} if switches else {}
    factory = FACTORY_SETTINGS | dict.fromkeys(switches, "Enabled") | password
    return BIOSES.setdefault(identity, Bios(factory))


def vendor_entries() -> list[Json]:
    values = [{"ValueName": "Enabled"}, {"ValueName": "Disabled"}]
    names = sorted({name for names in VENDOR_SWITCHES.values() for name in names})
    return [
        {"AttributeName": name, "Type": "Enumeration", "ReadOnly": False, "Value": values}
        for name in names
    ]


def add_bios_routes(app: Any) -> None:
    from flask import request

    def replace(identity: str) -> Json:
        BIOSES[identity] = Bios(request.json["Attributes"])
        REGISTRIES[identity] = request.json["RegistryEntries"] or []
        return {}

    def with_own_registry(response: Any) -> Any:
        if request.endpoint == "bios_registry":
            whole = json.loads(response.get_data())
            usual = whole["RegistryEntries"]["Attributes"] + vendor_entries()
            user = request.authorization.username if request.authorization else ""
            whole["RegistryEntries"]["Attributes"] = REGISTRIES.get(user, usual)
            response.set_data(json.dumps(whole))
        return response

    app.add_url_rule("/machines/<identity>/bios", view_func=replace, methods=["PUT"])
    app.after_request(with_own_registry)
