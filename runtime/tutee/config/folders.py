"""The folders of one daemon. Clients find it by the same rule."""

import os
from pathlib import Path
from typing import NamedTuple

from tutee.errors import InputError


class Folders(NamedTuple):
    config: Path
    data: Path
    sockets: Path

    def locate(self, path: str) -> Path:
        """A path from the configuration. A relative one starts at the folder of tutee.toml."""
        return self.config / os.path.expanduser(path)  # noqa: PTH111 (Path's raises for an unknown user)

    @property
    def config_file(self) -> Path:
        return self.config / "tutee.toml"

    @property
    def store(self) -> Path:
        return self.data / "store.sqlite"

    @property
    def keys(self) -> Path:
        return self.data / "keys"

    @property
    def faults(self) -> Path:
        return self.data / "faults"

    @property
    def client_key(self) -> Path:
        return self.config / "client.key"

    @property
    def api_socket(self) -> Path:
        return self.sockets / "api.sock"

    @property
    def events_socket(self) -> Path:
        return self.sockets / "events.sock"


SYSTEM = Folders(Path("/etc/tutee"), Path("/var/lib/tutee"), Path("/run/tutee"))
CONFIG_FOLDER = "TUTEE_CONFIG_FOLDER"  # tells a daemon's processes where --config's file is


def at_home(home: str | os.PathLike[str]) -> Folders:
    folder = Path(home).absolute()
    return Folders(folder, folder, folder)


def own_folders() -> Folders:
    """TUTEE_HOME, or else systemd's folders for the system service, or else the user's."""
    folders = _usual_folders()
    return folders._replace(config=Path(os.environ.get(CONFIG_FOLDER, folders.config)))


def _usual_folders() -> Folders:
    if home := os.environ.get("TUTEE_HOME"):
        return at_home(home)
    if os.environ.get("RUNTIME_DIRECTORY") == str(SYSTEM.sockets):
        return SYSTEM
    import platformdirs

    data = platformdirs.user_data_path("tutee")
    runtime = os.environ.get("XDG_RUNTIME_DIR")  # cron jobs and containers have none
    sockets = Path(runtime, "tutee") if runtime else data
    return Folders(platformdirs.user_config_path("tutee"), data, sockets)


def daemon_folders() -> Folders:
    """Where a client should look: at the user's own daemon, unless only the system's is there."""
    own = own_folders()
    only_system = not own.api_socket.exists() and SYSTEM.data.exists()
    return SYSTEM if only_system and not os.environ.get("TUTEE_HOME") else own


def folders_at(address: str | None) -> Folders:
    """Of the daemon at a home folder or an `ipc://` address; by default, the local one."""
    if not address:
        return daemon_folders()
    path = Path(address.removeprefix("ipc://"))
    if address.rpartition(":")[2].isdecimal() and ":" in address and not path.exists():
        raise InputError(f"There is no folder {address}. Write a host as tcp://HOST:PORT.")
    folders = at_home(path.parent if path.suffix == ".sock" else path)
    return SYSTEM if folders.sockets == SYSTEM.sockets else folders


def tcp_addresses(address: str) -> tuple[str, str]:
    """Of the requests, and of the events."""
    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65535):
        raise InputError(f"Write {address} as tcp://HOST:PORT, with a port from 1 to 65534.")
    return address, f"{host}:{int(port) + 1}"
