"""The token, the login, and what is refused."""

import re
import signal
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from brokers import free_port
from daemons import PONDPOWER
from pages import Visitor, write_config

from pondpower.daemon.web import auth
from pondpower.daemon.web.token import read_token, replace_token


@pytest.fixture
def owner(tmp_path):
    return Visitor(write_config(tmp_path))


def routes(app):
    """Every guarded route as a method and a path."""
    addresses = app.url_map.bind("localhost")
    values = {"what": "flips", "format": "csv", "flip_id": 1, "label_id": 1, "kind": "watts", "wish": "undo"}
    return [
        (method, addresses.build(rule.endpoint, {name: values[name] for name in rule.arguments}))
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.endpoint not in ("static", "guard.login")
    ]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer é", "Basic {token}", "Bearer {token}0"])
def test_every_route_needs_the_token(owner, header):
    headers = {"Authorization": header.format(token=owner.token)}
    assert len(routes(owner.app)) > 15
    for method, path in [*routes(owner.app), ("GET", "/nowhere"), ("GET", f"/api/status?token={owner.token}")]:
        reply = owner.app.test_client().open(path, method=method, headers=headers)
        assert reply.status_code == 401 and reply.headers["WWW-Authenticate"].startswith("Bearer"), path


def test_a_cookie_alone_changes_nothing(owner):
    for path in (path for method, path in routes(owner.app) if method == "POST"):
        for csrf in ("", "0" * 32, "é"):
            assert "another site" in owner.post(path, 403, csrf=csrf)


def test_the_bearer_header_needs_no_form_field(owner):
    reply = owner.app.test_client().post("/model/rollback", headers={"Authorization": f"bearer {owner.token}"})
    assert "shipped model is in use" in reply.text


def test_the_cookie_is_not_the_token_and_is_kept_from_scripts(owner):
    cookie = owner.client.get_cookie("pondpower-pond")
    assert owner.token not in cookie.value and cookie.http_only and cookie.same_site == "Lax" and not cookie.secure
    owner.post("/logout")
    assert 'name="token"' in owner.get("/", 401)
    assert "not the token" in owner.post("/login", 401, token="guess")


def test_logging_out_ends_that_cookie_for_good_and_no_other(owner, tmp_path):
    other, cookie = Visitor(tmp_path / "config.toml"), owner.client.get_cookie("pondpower-pond").value
    owner.post("/logout")
    restarted = Visitor(tmp_path / "config.toml")
    for spelling in (cookie, f"{cookie}="):  # which base64 reads alike
        restarted.client.set_cookie("pondpower-pond", spelling)
        restarted.get("/", 401)
    assert other.get("/")


@pytest.mark.parametrize(
    ("back", "ends_at"), [("/history?span=week", "/history?span=week"), ("/?", "/"), ("//example.org", "/")]
)
def test_a_pasted_link_logs_in_at_the_page_that_was_asked_for(owner, back, ends_at):
    form = {"token": f"Link   {auth.login_url(owner.config)}\n", "back": back}
    assert owner.app.test_client().post("/login", data=form).location == ends_at


def test_a_mistake_at_the_login_keeps_the_page_that_was_asked_for(owner):
    stranger = owner.app.test_client()
    assert 'name="back" value="/days?last=2026-01-01"' in stranger.get("/days?last=2026-01-01").text
    again = stranger.post("/login", data={"token": "http://pond.example/", "back": "/days"}).text
    assert "not the token" in again and 'name="back" value="/days"' in again


def test_behind_https_the_cookie_is_secure(tmp_path):
    owner = Visitor(write_config(tmp_path, '[web]\nurl = "https://pond.example/"'))
    reply = owner.client.post("/login", data={"token": owner.token}, base_url="http://pond.example")
    assert "Secure" in reply.headers["Set-Cookie"]


def test_a_link_logs_in_for_an_hour_and_is_good_for_nothing_else(owner, monkeypatch):
    address, ticket = auth.login_url(owner.config).split("#")
    assert address == "http://127.0.0.1:8080/login" and owner.token not in ticket
    stranger = owner.app.test_client()
    stranger.set_cookie("pondpower-pond", ticket)
    assert stranger.get("/", headers={"Authorization": f"Bearer {ticket}"}).status_code == 401
    assert stranger.post("/login", data={"token": "9" + ticket}).status_code == 401
    assert stranger.post("/login", data={"token": ticket}, follow_redirects=True).status_code == 200
    later_s = time.time() + 3700
    monkeypatch.setattr(time, "time", lambda: later_s)
    assert "expired" in owner.app.test_client().post("/login", data={"token": ticket}).text
    assert 'id="live"' in owner.post("/login", token=ticket)  # it was logged in already


def test_a_login_outlives_a_clock_that_goes_back(owner, monkeypatch):
    earlier_s = time.time() - 3600
    monkeypatch.setattr(time, "time", lambda: earlier_s)
    assert owner.get("/")


def test_a_new_token_logs_everybody_out_at_once(owner, tmp_path):
    replace_token(tmp_path)
    owner.get("/", 401)
    assert owner.client.get("/metrics", headers={"Authorization": f"Bearer {owner.token}"}).status_code == 401


def test_an_emptied_token_file_lets_nobody_in(owner, tmp_path):
    (tmp_path / "web-token").write_text("\n")
    reply = owner.app.test_client().get("/metrics", headers={"Authorization": "Bearer "})
    assert reply.status_code == 503 and "login --new" in reply.text


def test_starting_together_makes_one_private_token(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(read_token, [tmp_path / "data"] * 8))) == 1
    (made,) = (tmp_path / "data").iterdir()
    assert (made.name, made.stat().st_mode & 0o777) == ("web-token", 0o600)


def test_a_large_body_is_refused(owner):
    owner.post("/login", 413, token="x" * 20_000)
    owner.post("/labels/now", 413, note="x" * 20_000)


def test_pages_may_load_nothing_from_elsewhere(owner):
    for path in ("/", "/login", "/nowhere"):
        headers = owner.client.get(path).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and set(re.findall(r"'(.*?)'", policy)) == {"none", "self"}
        assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")


def test_the_commands_serve_and_print_the_login(tmp_path, pondpower):
    port = free_port()
    config = write_config(tmp_path, f'[web]\nlisten = "127.0.0.1:{port}"')
    with subprocess.Popen([PONDPOWER, "web", "--config", config], stderr=subprocess.PIPE, text=True) as server:
        try:
            log = server.stderr.readline()
            first = read_token(tmp_path)
            assert f"http://127.0.0.1:{port}/\nToken  {first}\n" in pondpower("login", "--config", config).stdout
            token = pondpower("login", "--new", "--token", "--config", config).stdout.strip()
            asking = urllib.request.Request(f"http://127.0.0.1:{port}/api/flips.csv")
            asking.add_header("Authorization", f"Bearer {token}")
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asking) as reply:
                assert reply.read().startswith(b"id,timestamp,state")
        finally:
            server.send_signal(signal.SIGTERM)
        log += server.stderr.read()
    assert server.returncode == 0 and token != first
    assert "Serving" in log and token not in log and first not in log


def test_a_port_in_use_is_named(tmp_path, pondpower):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        done = pondpower("web", "--config", write_config(tmp_path, f'[web]\nlisten = "{listen}"'), ok=False)
    assert f"cannot listen on {listen}" in done.stderr
