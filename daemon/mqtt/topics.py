"""The topics of one named device."""

from dataclasses import dataclass

from ..config import Config

ONLINE, OFFLINE = "online", "offline"


@dataclass(frozen=True)
class Topics:
    source: str
    flip: str
    reading: str
    availability: str
    status: str
    energy: str
    command: str
    result: str
    question: str
    discovery: str
    birth: str

    @staticmethod
    def of(config: Config) -> "Topics":
        prefix = config.mqtt.discovery_prefix if config.mqtt else ""
        own = ("source", "flip", "reading", "availability", "status", "energy", "command", "result", "question")
        return Topics(
            **{name: f"pondpower/{config.name}/{name}" for name in own},
            discovery=f"{prefix}/device/pondpower_{config.name}/config",
            birth=f"{prefix}/status",
        )

    @property
    def retained(self) -> tuple[str, ...]:
        return self.discovery, self.source, self.status, self.energy, self.availability
