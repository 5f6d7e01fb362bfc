"""TCP, on loopback: who gets in, what each may do, and being shut out."""

import json
import stat

import msgpack
import pytest
import zmq

from tests.daemon import HOME_POSE, Daemon, sweep, wait_for
from tutee import Client, TuteeError
from tutee.client.credentials import Credentials
from tutee.client.transport import MonitoredSocket


@pytest.fixture(scope="module")
def daemon():
    with Daemon(tcp=True) as running:
        yield running


def code_of(work, *arguments, **params):
    with pytest.raises(TuteeError) as refusal:
        work(*arguments, **params)
    return refusal.value.code


def test_an_operator_teaches_plays_and_watches(daemon):
    daemon("demo.add", skill="wave", **sweep(0.5, change=(0.1, 0, 0, 0, 0, 0)))
    with daemon.client.events("run") as events:
        daemon("robot.enable")
        daemon.run("skill.play", skill="wave")
        assert events.get(10)[1]["skill"] == "wave"


def test_a_key_that_is_not_admitted_is_told_so_and_gets_in_once_it_is(daemon):
    with daemon.remote(None, "stranger") as stranger:
        assert code_of(stranger.call, "robot.stop") == code_of(stranger.events) == "forbidden"
        public = Credentials.load(daemon.home / "stranger.key").public
        assert daemon.cli("keys", "admit", "guest", public, "--role", "viewer").returncode == 0
        assert stranger.call("daemon.status")["state"]


def test_a_client_trusts_only_the_server_in_its_key_file(daemon, tmp_path):
    admitted = Credentials.load(daemon.key("viewer"))
    admitted._replace(server=admitted.public).save(tmp_path / "other.key")
    with Client(daemon.tcp_address, timeout=20, key=tmp_path / "other.key") as client:
        assert code_of(client.call, "daemon.status") == "wrong_server"
    assert code_of(Client, daemon.tcp_address, key=tmp_path / "none.key") == "bad_key"


def test_a_peer_without_curve_gets_nothing(daemon):
    context = zmq.Context.instance()
    with context.socket(zmq.DEALER) as asking, context.socket(zmq.SUB) as watching:
        asking.linger = watching.linger = 0
        daemon("robot.disable")
        watching.subscribe("")
        watching.connect(daemon.client.events_address)
        asking.connect(daemon.tcp_address)
        asking.send(msgpack.packb({"method": "robot.enable"}))
        assert not asking.poll(300)
        assert daemon.state == "disabled"
        daemon("robot.enable")
        assert not watching.poll(200)


def test_each_role_may_call_only_what_is_its_own(daemon):
    methods = daemon("daemon.describe")

    def allowed(role):
        with daemon.remote(role) as client:
            assert client.call("robot.stop") == {}
            return {name for name in methods if code_of(client.call, name, x=1) != "forbidden"}

    anyone = {name for name in methods if methods[name]["access"] == "stop"}
    assert all(name.endswith((".stop", ".ping")) for name in anyone)
    assert allowed("operator") == methods.keys()
    assert allowed("viewer") == anyone | {n for n in methods if methods[n]["access"] == "view"}
    assert "world.publish" in (sensing := allowed("sensor"))
    assert {name for name in sensing if not name.startswith("world.")} == {*anyone, "camera.see"}
    assert not [name for name in methods if name.startswith("key")]
    with daemon.remote("sensor") as sensor:
        assert code_of(sensor.events) == "forbidden"


def test_revoking_ends_open_connections_and_others_miss_no_event(daemon):
    daemon("robot.disable")
    with (
        daemon.remote("operator", "leaver") as leaver,
        leaver.events("state") as lost,
        daemon.client.events("state") as kept,
    ):
        assert daemon.cli("keys", "revoke", "leaver").returncode == 0
        assert code_of(leaver.call, "robot.enable") == "forbidden"
        assert daemon.state == "disabled"
        daemon("robot.enable")
        assert kept.get(10)[1]["state"] == "holding"
        assert code_of(lost.get, 10) == "forbidden"


def test_a_reply_that_was_waiting_is_withheld_from_a_revoked_key(daemon):
    daemon("robot.enable")
    run = daemon("robot.move", positions=HOME_POSE + 1, speed=0.01)["run"]
    peer = MonitoredSocket(
        zmq.DEALER, daemon.tcp_address, Credentials.load(daemon.key("viewer", "spy")), 20
    )
    peer.socket.send(msgpack.packb({"id": 1, "method": "run.wait", "params": {"run": run}}))
    peer.socket.send(msgpack.packb({"id": 2, "method": "daemon.ping"}))
    assert msgpack.unpackb(peer.socket.recv())["id"] == 2
    daemon.keyring.revoke("spy")
    daemon("robot.stop")
    assert msgpack.unpackb(peer.socket.recv())["error"]["code"] == "forbidden"
    peer.close()


def test_one_key_cannot_read_what_another_got_for_the_same_once(daemon):
    def ask(name, skill):
        key = Credentials.load(daemon.key("operator", name))
        peer = MonitoredSocket(zmq.DEALER, daemon.tcp_address, key, 20)
        request = {"method": "skill.forget", "params": {"skill": skill}, "once": "same"}
        peer.socket.send(msgpack.packb(request))
        reply = msgpack.unpackb(peer.socket.recv())
        peer.close()
        return reply["error"]["message"]

    assert "secret" in ask("first", "secret")
    assert "secret" not in ask("second", "other")
    assert "secret" in ask("first", "other")  # a retry, though on a new connection


def test_the_command_makes_a_private_key_that_works(daemon, tmp_path):
    made = daemon.cli("keys", "create", "laptop", "--role", "viewer", "--json", cwd=tmp_path)
    file = tmp_path / json.loads(made.stdout)["file"]
    for secret in (file, daemon.home / "keys" / "server.secret"):
        assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert "state" in daemon.cli("--key", file, "status", "--connect", daemon.tcp_address).stdout
    listed = json.loads(daemon.cli("keys", "list", "--json").stdout)
    assert listed["server"] == Credentials.load(file).server
    assert {"name": "laptop", "role": "viewer", "public": Credentials.load(file).public} in listed[
        "keys"
    ]
    assert "never over TCP" in daemon.cli("--connect", daemon.tcp_address, "keys", "list").stderr


def test_a_remote_client_and_its_events_carry_on_over_a_restart(daemon):
    with daemon.remote("operator") as client, client.events("state") as events:
        before = client.boot_id
        daemon.restart()
        assert client.call("robot.enable")["state"] == "holding"
        assert client.boot_id != before
        while events.get(0):
            pass
        wait_for(
            lambda: client.call("robot.disable") and client.call("robot.enable") and events.get(0.1)
        )
