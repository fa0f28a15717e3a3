"""The status as Prometheus metrics. A figure that is not known is left out."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from ...drivers.reading import State
from ..problems import PROBLEMS
from ..reports.status import Status


class StatusCollector:
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        connected = None if status.broker == "not configured" else status.broker == "connected"
        last_flip_s = status.last_flip.unix_time if status.last_flip else None
        differed = status.self_check.minutes_a_day if status.self_check else None
        lasts = status.lasts_the_night if status.forecast() else None
        day = status.today
        for name, about, value in (
            ("up", "Whether the daemon is running.", status.running),
            ("voltage_volts", "The battery's voltage.", status.voltage),
            ("current_amperes", "The current, positive while charging.", status.current),
            ("power_watts", "Voltage times current.", status.power),
            ("battery_probability", "The model's probability that the pump is on the battery.", status.probability),
            ("samples_total", "Readings since the daemon started.", status.samples),
            ("samples_dropped_total", "Readings refused as damaged or impossible.", status.dropped),
            ("samples_lost_total", "Readings that could not be stored.", status.samples_lost),
            ("last_flip_timestamp_seconds", "When the source last changed.", last_flip_s),
            ("to_grid_timestamp_seconds", "When the pump is expected to go to the grid.", status.to_grid_s()),
            ("lasts_the_night", "Whether the battery should last the night.", lasts),
            ("today_battery_seconds", "Time on the battery since midnight.", day.battery_hours * 3600 if day else None),
            ("today_grid_seconds", "Time on the grid since midnight.", day.grid_hours * 3600 if day else None),
            ("capacity_amp_hours", "The battery's usable capacity.", day.capacity_ah if day else None),
            ("flips_unsent", "Flips that the broker has not acknowledged.", status.flips_unsent),
            ("flips_awaiting_review", "Questions in the review queue.", status.awaiting_review),
            ("self_check_minutes", "Minutes a day that the live answer differed from a later one.", differed),
            ("broker_connected", "Whether the MQTT broker is connected.", connected),
            ("database_bytes", "The size of the store.", status.database_bytes),
        ):
            if value is not None:
                kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
                family = kind(f"pondpower_{name}", about, labels=["name"])
                family.add_metric([status.name], value)
                yield family
        sources = {state.word: state.word == status.source for state in State}
        yield self._flags("source", "1 for what feeds the pump.", "source", sources)
        problems = {name: name in status.problems for name in (*PROBLEMS, *status.problems)}
        yield self._flags("problem", "1 while an alert is raised.", "problem", problems)
        if status.model:
            yield self._flags("model_info", "The model in use.", "model", {status.model: True})

    def _flags(self, name: str, about: str, label: str, flags: Mapping[str, bool]) -> Metric:
        family = GaugeMetricFamily(f"pondpower_{name}", about, labels=["name", label])
        for key, flag in flags.items():
            family.add_metric([self._status.name, key], flag)
        return family
