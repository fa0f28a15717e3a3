"""The status in Prometheus's text format. A figure that is not known is left out."""

from collections.abc import Mapping

from ...drivers.reading import State
from ..control import Status
from ..mqtt.discovery import PROBLEMS


def exposition(status: Status) -> str:
    lines = []

    def add(name: str, about: str, value: float | Mapping[str, bool] | None, label: str = "") -> None:
        """With `label`, `value` has a series for each of its values."""
        if value is None:
            return
        kind = "counter" if name.endswith("_total") else "gauge"
        lines.extend([f"# HELP pondpower_{name} {about}", f"# TYPE pondpower_{name} {kind}"])
        for key, number in value.items() if isinstance(value, Mapping) else [("", value)]:
            extra = f',{label}="{_escaped(key)}"' if label else ""
            lines.append(f'pondpower_{name}{{name="{status["name"]}"{extra}}} {number:.15g}')

    sources = {state.word: state.word == status["source"] for state in State}
    problems = {key: key in status["problems"] for key in (*PROBLEMS, *status["problems"])}
    connected = None if status["broker"] == "not configured" else status["broker"] == "connected"
    add("up", "Whether the daemon is running.", status["running"])
    add("source", "1 for what feeds the pump.", sources, "source")
    add("voltage_volts", "The battery's voltage.", status["voltage"])
    add("current_amperes", "The current, positive while charging.", status["current"])
    add("power_watts", "Voltage times current.", status["power"])
    add("battery_probability", "The model's probability that the pump is on the battery.", status["probability"])
    add("samples_total", "Readings since the daemon started.", status["samples"])
    add("samples_dropped_total", "Readings refused as damaged or impossible.", status["dropped"])
    add("samples_lost_total", "Readings that could not be stored.", status["samples_lost"])
    add("last_flip_timestamp_seconds", "When the source last changed.", (status["last_flip"] or {}).get("unix_time"))
    add("flips_unsent", "Flips that the broker has not acknowledged.", status["flips_unsent"])
    add("flips_awaiting_review", "Recent flips with no answer.", status["awaiting_review"])
    add("broker_connected", "Whether the MQTT broker is connected.", connected)
    add("database_bytes", "The size of the store.", status["database_bytes"])
    add("problem", "1 while an alert is raised.", problems, "problem")
    add("model_info", "The model in use.", {status["model"]: True} if status["model"] else None, "model")
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
