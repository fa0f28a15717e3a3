"""The reference lists exactly the settings, topics and routes that there are, and links lead somewhere."""

import json
import re
import tomllib
from dataclasses import asdict

import msgspec
from brokers import wait_for
from daemons import ENERGY, order
from project import ROOT

from pondpower.daemon.config import Config, parse_config
from pondpower.daemon.labelling.questions import FlipQuestion
from pondpower.daemon.mqtt.topics import Topics
from pondpower.daemon.problems import PROBLEMS
from pondpower.daemon.web.app import create_app
from pondpower.daemon.web.token import read_token

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
SENSOR = {"kind": "simulated", "measures": "net"}


def table(title):
    """For each row, what stands in backticks in each cell."""
    section = (ROOT / "docs/reference.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    return [[re.findall("`(.+?)`", cell) for cell in row.split("|")[1:]] for row in re.findall(r"(?m)^\| `.*", section)]


def test_settings_and_their_defaults():
    found = {}
    for top in msgspec.inspect.type_info(Config).fields:
        inner = getattr(getattr(top.type, "types", [top.type])[0], "fields", None)
        for name, field in [(f"{top.name}.{item.name}", item) for item in inner] if inner else [(top.name, top)]:
            if top.name != "sensor":
                found[name] = None if field.required else json.loads(json.dumps(field.default, default=str))
    assert {key: json.loads(default[0]) if default else None for [key], default, *_ in table("Settings")} == found


def test_topics_and_their_keys(make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port).start()
    daemon.feed("grid")
    daemon.switch(1)
    wait_for(lambda: subscriber.last(ENERGY) and subscriber.last("pondpower/pond/flip"))
    order(subscriber, action="undo")
    topics = asdict(Topics.of(Config(sensor=None))).values()
    rows = {f"pondpower/pond/{name}": keys for [name], keys, *_ in table("Topics")}
    assert set(rows) == {topic for topic in topics if topic.startswith("pondpower/")}
    assert rows.pop("pondpower/pond/question") == list(FlipQuestion.__struct_fields__)
    for topic, keys in rows.items():
        text = subscriber.last(topic)
        assert not keys or (list(json.loads(text)) == keys if text.startswith("{") else text in keys)


def test_routes(tmp_path):
    config = parse_config({"data_dir": ".", "sensor": SENSOR}, tmp_path)
    app = create_app(config, tmp_path / "config.toml")
    routes = [route for routes, *_ in table("Routes") for route in routes]
    headers = {"Authorization": f"Bearer {read_token(tmp_path)}"}
    for route in routes:
        assert app.test_client().get(route, headers=headers).status_code == 200
        assert app.test_client().get(route).status_code != 200
    described = {app.url_map.bind("").match(route)[0] for route in routes}
    assert {rule.endpoint for rule in app.url_map.iter_rules() if rule.endpoint.startswith("api.")} <= described


def test_every_problem_is_in_the_manual_the_dashboard_and_the_blueprint():
    assert {"pump_may_be_stopped", "battery_fading"} <= set(PROBLEMS)
    for path in "docs/home-assistant.md", "deploy/dashboard.yaml", "deploy/blueprint.yaml":
        assert set(re.findall(r"binary_sensor\.pond_problem_(\w+)", (ROOT / path).read_text())) == set(PROBLEMS), path


def test_every_problem_has_advice_under_the_title_that_the_owner_sees():
    advice = (ROOT / "docs/troubleshooting.md").read_text().split("## Problems\n")[1]
    assert set(re.findall(r"(?m)^\| (.+?) \|", advice)) == {"Problem", *(item.title for item in PROBLEMS.values())}


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert {page.name for page in (ROOT / "docs").glob("*.md")} <= linked


def test_config_examples_are_accepted(tmp_path):
    examples = [text for page in PAGES for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)]
    assert len(examples) > 5
    for text in examples:
        parse_config({"sensor": SENSOR, "mqtt": {}} | tomllib.loads(text), tmp_path)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], (
                    page.name,
                    anchor,
                )
