"""The questions that `setup` asks. An option answers one in advance; an earlier config supplies the default."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ...drivers.devices import finding, ina219
from ...drivers.devices.i2c import ADDRESSES, ChipSettings
from ...drivers.devices.port import SerialSettings
from ...drivers.errors import InputError, SensorError
from ...drivers.registry import KINDS, settings_class
from .config_file import Keys
from .typed_values import amount, broker_keys, currency, past_day

PLACES = {
    "net": "at the battery, reading both charge and discharge",
    "load": "in the inverter's cable, so that it sees only the pump",
    "magnitude": "at the battery, but charge and discharge both read positive",
    "discharge": "at the battery, but reading zero while charging",
}
POSITIVE = click.FloatRange(min=0, min_open=True)


def say(text: str) -> None:
    click.echo(text, err=True)


class Interview:
    def __init__(self, earlier: Keys, given: Keys, prompting: bool) -> None:
        self.keys = earlier | given
        self._earlier, self._given, self._prompting = earlier, given, prompting

    def about_sensor(self) -> None:
        heard: Keys = {}
        addresses: list[int] = []
        if "sensor.kind" not in (self._given if self._prompting else self.keys):
            heard, addresses = self._look_around()
        self._list({name: kind.description for name, kind in KINDS.items()}, "sensor.kind")
        kind = self._ask("sensor.kind", "Which sensor is it", click.Choice(KINDS), heard.get("sensor.kind"))
        if kind != self._earlier.get("sensor.kind"):  # another sensor's keys and calibration do not carry over
            others = {key: value for key, value in self.keys.items() if not key.startswith("sensor.")}
            self.keys = others | self._given | {"sensor.kind": kind}
        if not isinstance(kind, str) or kind not in KINDS:
            raise InputError(f"`sensor.kind` must be one of {', '.join(KINDS)}")
        if kind == heard.get("sensor.kind"):
            self.keys |= heard | self._given
        if issubclass(settings_class(kind), SerialSettings):
            self._ask("sensor.port", "Serial port", str, heard.get("sensor.port") or self._first_port())
        if issubclass(settings_class(kind), ChipSettings):
            self._about_chip(kind, addresses)
        if kind == "pzem017":
            self._ask("sensor.shunt_amps", "Amps stamped on the shunt", click.Choice([50, 100, 200, 300]), 100)
        if kind == "mqtt":
            for value in ("voltage", "current"):
                self._ask(f"sensor.{value}_topic", f"Topic with the {value}", str)
                self._ask(
                    f"sensor.{value}_key", "Its key if that is JSON, such as INA226-1.Voltage (- for none)", str, "-"
                )
        if kind == "replay":
            self.keys["sensor.file"] = str(Path(str(self._ask("sensor.file", "The recording", str))).absolute())
        self._list(PLACES, "sensor.measures")
        self._ask(
            "sensor.measures", "Where does the shunt sit? A wrong answer inverts the result", click.Choice(PLACES)
        )

    def about_broker(self, has_password: bool, again: bool = False) -> str | None:
        """Returns the password, if one was typed."""
        if again:
            self._given = {key: value for key, value in self._given.items() if not key.startswith("mqtt.")}
        if not self._prompting or ("mqtt.host" not in self._given and not self._ask_for_broker()):
            return None
        if not self._ask("mqtt.username", "User name at the broker (- for none)", str, "-"):
            self._forget("mqtt.password_file")
            return None
        if has_password and not again:
            return None
        default = "" if has_password or "mqtt.password_file" in self.keys else None
        question = "Password" if default is None else "Password (Enter keeps the last one)"
        return str(click.prompt(question, default, hide_input=True, show_default=False, err=True)) or None

    def about_page(self, lan: bool | None) -> None:
        host, _, port = str(self.keys.get("web.listen", "127.0.0.1:8080")).rpartition(":")
        was_open = host not in ("127.0.0.1", "localhost", "[::1]")
        if lan is None and self._prompting and "web.listen" not in self._given:
            lan = click.confirm("May phones on the LAN reach the page? It still asks for a login", was_open, err=True)
        if lan not in (None, was_open):
            self.keys["web.listen"] = f"{'0.0.0.0' if lan else '127.0.0.1'}:{port}"

    def about_money(self, on_page: Keys) -> None:
        """What the Savings page has set is only shown. It is in use, whatever the config still says."""
        if not self._prompting:
            return

        def ask(key: str, question: str, parse: Callable[[str], object]) -> None:
            if key in on_page:
                say(f"{question}: {on_page[key]}, as set on the Savings page. Change it there.")
            else:
                self._ask_optional(key, question, parse)

        say("The next answers are for the money saved. Enter keeps what is shown, and - leaves one out.")
        if not isinstance(self.keys.get("pump.watts"), list):  # twelve months' figures are changed in the file
            ask("pump.watts", "The pump's watts, from its plate or a plug-in meter", amount)
        ask("pump.tariff", "The price of one kWh from the grid", amount)
        if "pump.tariff" in self.keys | on_page:
            self._ask_optional("pump.currency", "Its currency", currency, "USD")
        ask("pump.system_cost", "What the solar system cost", amount)
        ask("pump.installed", "The day it was installed, as in 2026-04-30", past_day)

    def _ask_optional(self, key: str, question: str, parse: Callable[[str], object], default: str = "-") -> None:
        shown = str(self.keys.get(key, default))

        def answer(text: str) -> object:
            if (text := text.strip()) == shown and key in self.keys:
                return self.keys[key]
            return "-" if text == "-" else parse(text)

        if key not in self._given:
            self.keys[key] = click.prompt(question, shown, value_proc=answer, err=True)
            if self.keys[key] == "-":
                self._forget(key)

    def _look_around(self) -> tuple[Keys, list[int]]:
        ports, addresses = finding.serial_ports(), finding.i2c_addresses()
        for path, description in ports.items():
            say(f"Serial port: {path} ({description})")
        for address in addresses:
            say(f"I2C chip at {address:#x}")
        if not ports and not addresses:
            say("Found no serial adapter and no I2C chip.")
        # Opening a port restarts some devices and takes bytes from their own program, so only a chosen one is opened.
        port = self._given.get("sensor.port")
        if ports and not port and self._prompting:
            default = "-" if addresses else self._earlier.get("sensor.port", str(next(iter(ports))))
            port = click.prompt("Listen on which port (- for none)", default, err=True)
        if port in (None, "-"):
            return {}, addresses
        say(f"Listening on {port}, for ten seconds at most...")
        try:
            heard = finding.overhear(Path(str(port)))
            if heard:
                say(f"Heard: {KINDS[heard['kind']].description}")
            else:
                say("Heard no readings. Some sensors speak only when asked.")
        except SensorError as error:
            heard = {}
            say(f"Cannot listen: {error}")
        return {f"sensor.{name}": value for name, value in (heard | {"port": port}).items()}, addresses

    def _about_chip(self, kind: str, addresses: list[int]) -> None:
        if kind == "ina219":
            say("More than 26 V destroys an INA219, and a 24 V battery goes higher than that while it charges.")
        top_v = self._ask("sensor.battery_max_v", "The battery's highest voltage, while charging", POSITIVE)
        if self._prompting and "sensor.shunt_ohms" not in self.keys:
            amps = click.prompt("Amps stamped on the shunt", type=POSITIVE, err=True)
            millivolts = click.prompt("Millivolts stamped on the shunt", type=POSITIVE, err=True)
            self.keys["sensor.shunt_ohms"] = round(millivolts / amps / 1000, 9)
        else:
            self._ask("sensor.shunt_ohms", "The shunt's ohms", POSITIVE)
        if not self._prompting:
            return
        self._ask_address("sensor.address", "Address of the chip on the shunt", [*addresses, 0x40][0])
        two_chips = "Is there a second INA219 behind a divider, with the first on a low-side shunt?"
        too_high = kind == "ina219" and isinstance(top_v, int | float) and top_v > ina219.Settings.limit_v
        if too_high and click.confirm(two_chips, "sensor.voltage_address" in self.keys, err=True):
            self._ask_address("sensor.voltage_address", "Address of the second chip", [*addresses[1:], 0x41][0])
            self._ask("sensor.divider_ratio", "The battery's volts over the volts at that chip", POSITIVE, 2.0)
        elif too_high:  # or an earlier config's second chip would hide the danger to this one
            self._forget("sensor.voltage_address")
            self._forget("sensor.divider_ratio")

    def _ask_for_broker(self) -> bool:
        has_broker = any(key.split(".")[0] == "mqtt" for key in self.keys)
        host, port = str(self.keys.get("mqtt.host", "127.0.0.1" if has_broker else "-")), self.keys.get("mqtt.port")
        address = click.prompt(
            "MQTT broker, as HOST or HOST:PORT (- for none)",
            default=(f"[{host}]" if ":" in host else host) + (f":{port}" if port else ""),
            value_proc=lambda text: {} if text == "-" else broker_keys(text),
            err=True,
        )
        self._forget("mqtt.port" if address else "mqtt")
        self.keys |= address
        if self.keys.get("mqtt.tls"):
            self.keys["mqtt.tls"] = click.confirm("Does it use TLS?", True, err=True)
        return bool(address)

    def _ask_address(self, key: str, question: str, default: int) -> None:
        if key not in self._given:
            choices = click.Choice([hex(address) for address in ADDRESSES], case_sensitive=False)
            answer = click.prompt(
                question, hex(self.keys.get(key, default)), type=choices, show_choices=False, err=True
            )
            self.keys[key] = int(answer, 16)

    def _ask(self, key: str, question: str, shape: Any, default: object = None) -> Any:
        """The answer "-" leaves the key unset."""
        answer = self.keys.get(key, default)
        if self._prompting and key not in self._given:
            answer = click.prompt(question, answer, type=shape, show_choices=False, err=True)
        if answer is None:
            name = key.removeprefix("sensor.").replace("_", "-")
            has_option = name in ("kind", "measures", "port", "shunt-ohms", "battery-max-v")
            raise InputError(f"with no prompts, setup needs {f'--{name}' if has_option else f'--set {key}=VALUE'}")
        if answer == "-":
            self._forget(key)
        else:
            self.keys[key] = answer
        return self.keys.get(key)

    def _first_port(self) -> str | None:
        """Only ever a suggestion: some drivers transmit, and must not do so on a guess."""
        return next(map(str, finding.serial_ports()), None) if self._prompting else None

    def _list(self, choices: dict[str, str], key: str) -> None:
        if self._prompting and key not in self._given:
            say("".join(f"\n  {name:<10} {meaning}" for name, meaning in choices.items()))

    def _forget(self, name: str) -> None:
        self.keys = {key: value for key, value in self.keys.items() if not f"{key}.".startswith(f"{name}.")}
