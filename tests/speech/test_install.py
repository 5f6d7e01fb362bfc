import hashlib
import http.server
import io
import threading
import zipfile
from itertools import count

import pytest

from tutee.errors import TuteeError
from tutee.speech import install
from tutee.speech.install import install_model
from tutee.speech.model_folder import check_model

PARTS = ["am/final.mdl", "conf/model.conf", "conf/mfcc.conf", "graph/HCLr.fst", "graph/Gr.fst"]
MODEL = [f"vosk-model/{part}" for part in PARTS]


def zipped(names=MODEL, contents="new"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, contents)
    return packed.getvalue()


ZIP = zipped()
SHA256 = hashlib.sha256(ZIP).hexdigest()


class Host(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/missing" else 200)
        self.send_header("Content-Length", str(len(ZIP)))
        self.end_headers()
        self.wfile.write(ZIP[:50] if self.path == "/cut" else ZIP)


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Host) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def installed(tmp_path):
    """A model that a failed install must leave as it is, with no litter beside it."""
    (tmp_path / "old.zip").write_bytes(zipped(contents="old"))
    folder = tmp_path / "home/model"
    install_model(folder, tmp_path / "old.zip")
    yield folder
    check_model(folder)
    assert list(folder.parent.iterdir()) == [folder]


def version(folder):
    return (folder / PARTS[0]).read_text()


def test_a_download_reports_progress_and_replaces_the_old_model(host, installed):
    steps = []
    install_model(installed, f"{host}/model.zip", SHA256, lambda *step: steps.append(step))
    assert version(installed) == "new"
    assert steps[-1] == (len(ZIP), len(ZIP))


@pytest.mark.parametrize(
    ("path", "sha256", "cause"),
    [
        ("/model.zip", "0" * 64, "SHA-256 is"),
        ("/model.zip", None, "cannot be verified"),
        ("/cut", SHA256, "broke off"),
        ("/missing", SHA256, "404"),
    ],
    ids=count(),  # a checksum would differ between workers, as a zip holds the time
)
def test_a_bad_download_changes_nothing(host, installed, path, sha256, cause):
    with pytest.raises(TuteeError, match=cause):
        install_model(installed, host + path, sha256)
    assert version(installed) == "old"


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (zipped([*MODEL, "../../outside"]), "outside its folder"),
        (zipped(MODEL[:3]), "no Vosk model"),
        (zipped(contents="x" * 10_000), "far more"),
        (ZIP[:200], "not a readable zip"),
    ],
    ids=["escape", "incomplete", "bomb", "cut"],
)
def test_a_bad_zip_changes_nothing(installed, tmp_path, monkeypatch, contents, cause):
    monkeypatch.setattr(install, "MAX_BYTES", 20_000)
    (tmp_path / "model.zip").write_bytes(contents)
    with pytest.raises(TuteeError, match=cause):
        install_model(installed, tmp_path / "model.zip")
    assert version(installed) == "old"


def test_a_folder_is_copied_even_onto_itself(installed, tmp_path):
    install_model(tmp_path / "copy", installed)
    install_model(installed, installed)
    assert version(tmp_path / "copy") == version(installed) == "old"


def test_someone_elses_folder_is_not_replaced(installed, tmp_path):
    with pytest.raises(TuteeError, match="something other than"):
        install_model(tmp_path, installed)
