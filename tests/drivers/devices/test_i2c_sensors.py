import pytest
from click.testing import CliRunner
from i2c_chips import CHIPS, FakeBus, FakeChip

from pondpower.daemon.cli.main import cli
from pondpower.daemon.config import parse_config
from pondpower.drivers.errors import ConfigError
from pondpower.drivers.sampler import Sampler

OHMS = 0.0015
every_chip = pytest.mark.parametrize("kind", CHIPS)


@pytest.fixture
def bus(monkeypatch):
    monkeypatch.setattr("pondpower.drivers.devices.i2c.FIRST_AVERAGE_S", 0)
    return FakeBus(monkeypatch)


def sampler_for(kind, **keys):
    sensor = {"kind": kind, "measures": "net", "shunt_ohms": OHMS, "battery_max_v": 25, **keys}
    return Sampler(parse_config({"sensor": sensor}, None).sensor, sleep=lambda _: None)


def values(sampler):
    return [value for reading in sampler.read() for value in reading[1:]]


@every_chip
@pytest.mark.parametrize("amps", [20, -20, -0.5, 0])
def test_reads_an_external_shunt_with_its_sign(bus, kind, amps):
    bus.chips[0x40] = FakeChip(kind, 24.6, amps * OHMS)
    assert values(sampler_for(kind)) == pytest.approx([24.6, amps], abs=0.004)


@pytest.mark.parametrize(
    ("kind", "register", "field", "samples"),
    [
        ("ina219", 0, lambda word: (word >> 7 & 15, word >> 3 & 15), (15, 15)),
        ("ina226", 0, lambda word: [1, 4, 16, 64, 128, 256, 512, 1024][word >> 9 & 7], 64),
        ("ina228", 1, lambda word: [1, 4, 16, 64, 128, 256, 512, 1024][word & 7], 64),
    ],
)
def test_averages_on_the_chip(bus, kind, register, field, samples):
    chip = bus.chips[0x40] = FakeChip(kind)
    sampler_for(kind).read()
    assert field(chip.registers[register]) == samples


def test_two_ina219s_read_a_battery_above_26_v(bus):
    bus.chips = {0x40: FakeChip("ina219", 0.01, -7 * OHMS), 0x41: FakeChip("ina219", 14.8)}
    sampler = sampler_for("ina219", battery_max_v=30, voltage_address=0x41, divider_ratio=2)
    assert values(sampler) == pytest.approx([29.6, -7], abs=0.004)
    del bus.chips[0x41]
    assert values(sampler) == []
    assert "0x41" in sampler.problem


@every_chip
def test_a_reset_chip_is_set_up_again(bus, kind):
    chip = bus.chips[0x40] = FakeChip(kind, 24, -5 * OHMS)
    sampler = sampler_for(kind)
    before, registers = values(sampler), dict(chip.registers)
    chip.reset()
    assert values(sampler) == []
    assert "lost its settings" in sampler.problem
    assert values(sampler) == before
    assert chip.registers == registers


@every_chip
@pytest.mark.parametrize("fault", ["errors", "stuck high"])
@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_faulty_bus_gives_no_reading_and_recovers(bus, kind, fault, from_the_start):
    bus.chips[0x40] = FakeChip(kind, 24, -6 * OHMS)
    sampler = sampler_for(kind)
    if not from_the_start:
        assert values(sampler)
    bus.fault = fault
    assert [values(sampler) for _ in range(3)] == [[], [], []]
    assert "/dev/i2c-1" in sampler.problem
    bus.fault = None
    assert values(sampler) == [24, -6]


@every_chip
@pytest.mark.parametrize("shunt_v", [0.5, -0.5])
def test_a_clipped_value_is_dropped(bus, kind, shunt_v):
    bus.chips[0x40] = FakeChip(kind, 24, shunt_v)
    sampler = sampler_for(kind)
    assert (values(sampler), sampler.dropped) == ([], 1)
    assert "clipping" in sampler.problem


def test_too_many_volts_on_a_chip_are_reported(bus):
    bus.chips[0x40] = FakeChip("ina219", 27.2)
    sampler = sampler_for("ina219")
    assert values(sampler) == []
    assert sampler.problem == "27.2 V on a chip that stands 26 V. Disconnect it"


@pytest.mark.parametrize(("kind", "wired"), [(kind, wired) for kind in CHIPS for wired in CHIPS if kind != wired])
def test_another_chip_is_refused_before_anything_is_written(bus, kind, wired):
    chip = bus.chips[0x40] = FakeChip(wired)
    with pytest.raises(ConfigError, match=f"not an {kind.upper()}") as refusal:
        sampler_for(kind).read()
    assert wired == "ina219" or wired.upper() in str(refusal.value)
    assert chip.registers == CHIPS[wired][0]


def test_a_clone_needs_the_override(bus):
    chip = bus.chips[0x40] = FakeChip("ina226", 27, 3 * OHMS)
    chip.registers |= {0xFE: 0x190F, 0xFF: 0}
    with pytest.raises(ConfigError, match="check_identity = false"):
        sampler_for("ina226").read()
    assert values(sampler_for("ina226", check_identity=False)) == [27, 3]


@pytest.mark.parametrize("device_id", [0x2370, 0x0000, 0xFFFF])
def test_an_ina237_passes_as_an_ina238_with_or_without_an_id(bus, device_id):
    bus.chips[0x40] = FakeChip("ina238", 27, 3 * OHMS)
    bus.chips[0x40].registers[0x3F] = device_id
    assert values(sampler_for("ina238")) == [27, 3]
    with pytest.raises(ConfigError, match="is an INA237 or INA238, not an INA226"):
        sampler_for("ina226").read()


def test_an_unknown_id_is_given_no_name(bus):
    bus.chips[0x40] = FakeChip("ina238")
    bus.chips[0x40].registers[0x3F] = 0xA080
    with pytest.raises(ConfigError, match="0x40 is not an INA238"):
        sampler_for("ina238").read()


@pytest.mark.parametrize(
    ("keys", "fault", "advice"),
    [({"bus": 7}, None, "raspi-config"), ({}, "denied", "group i2c"), ({"address": 0x44}, None, "chip at 0x44")],
)
def test_what_keeps_a_chip_from_opening_is_named(bus, keys, fault, advice):
    bus.fault = fault
    sampler = sampler_for("ina219", **keys)
    assert values(sampler) == []
    assert advice in sampler.problem


def test_the_read_command_prints_a_chip(bus, tmp_path):
    bus.chips[0x40] = FakeChip("ina226", 28.8, -6 * OHMS)
    config = tmp_path / "config.toml"
    config.write_text(
        'data_dir = "."\n[sensor]\nkind = "ina226"\nmeasures = "net"\nshunt_ohms = 0.0015\nbattery_max_v = 30'
    )
    done = CliRunner().invoke(cli, ["read", "--config", str(config), "--count", "1"], catch_exceptions=False)
    assert done.stdout.splitlines()[1].endswith(",28.800,-6.000")
