"""The console's server, as a browser and as another site would reach it."""

import http.client

import aiohttp
import pytest

from tests.console.support import in_session
from tests.daemon import sweep
from tutee.protocol import MAX_REQUEST_BYTES

ROUTES = [
    ("GET", "static/main.js"),
    ("GET", "live"),
    ("POST", "stop"),
    ("POST", "import"),
    ("GET", "export"),
    ("GET", "tag"),
]


def fetch(console, verb, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", console.port, timeout=30)
    connection.request(verb, path, headers=headers)
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response


def ask(console, method, **params):
    async def work(session):
        async with session.ws_connect(f"{console.base}/live", origin=console.origin) as socket:
            await socket.send_json({"id": 1, "method": method, "params": params})
            while "id" not in (reply := await socket.receive_json()):
                pass
            return reply

    return in_session(work)


def upload(console, name, contents, **query):
    async def work(session):
        form = aiohttp.FormData(quote_fields=False)
        form.add_field("file", contents, filename=name)
        async with session.post(f"{console.base}/import", params=query, data=form) as response:
            return await response.json()

    return in_session(work)


def test_the_page_needs_the_token(console):
    for path in ("/", "/?token=", "/?token=wrong", "/?token=%C3%A9", "/static/main.js"):
        assert fetch(console, "GET", path).status == 401
    page = fetch(console, "GET", f"/?token={console.token}")
    assert page.status == 200
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(("verb", "route"), ROUTES)
def test_every_route_checks_token_host_and_origin(console, verb, route):
    assert fetch(console, verb, f"/wrong/{route}").status == 401
    path = f"/{console.token}/{route}"
    for host in (f"other.example:{console.port}", "127.0.0.1.example", "[", "127.0.0.1:x"):
        assert fetch(console, verb, path, Host=host).status == 403
    for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
        assert fetch(console, verb, path, Origin=origin).status == 403


def test_only_the_pages_own_files_are_served(console):
    for name in ("../server.py", "..%2Fserver.py", "index.html"):
        assert fetch(console, "GET", f"/{console.token}/static/{name}").status == 404


def test_the_daemons_administration_is_not_offered(console):
    assert "result" in ask(console, "skill.list")
    for method in ("history.purge", "backup.begin", "restore.begin", "keys.add", "camera.place"):
        assert ask(console, method)["error"]["code"] == "forbidden"


def test_an_upload_is_bounded_and_its_name_is_only_a_name(console, robot):
    demo = sweep()
    rows = [
        ["t", *demo["names"]],
        *([t, *q] for t, q in zip(demo["time"], demo["positions"], strict=True)),
    ]
    table = "\n".join(",".join(map(str, row)) for row in rows).encode()
    assert upload(console, "../Take 1.CSV", table, skill="--help")["skill"] == "--help"
    refusal = upload(console, "notes.csv", b"no numbers", skill="notes")["error"]["message"]
    assert "notes.csv" in refusal
    assert "/" not in refusal
    assert upload(console, "metadata.yaml", b"a: 1", skill="bag")["error"]["code"] == "bad_input"
    large = upload(console, "large.csv", bytes(MAX_REQUEST_BYTES + 1), skill="large")
    assert large["error"]["code"] == "too_large"


def test_another_host_needs_tls(shared):
    refused = shared.cli("console", "--host", "127.0.0.2", "--port", 0)
    assert refused.returncode == 1
    assert "--certificate" in refused.stderr
