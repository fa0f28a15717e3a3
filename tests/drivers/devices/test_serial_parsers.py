import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from serial_devices import junctek_reply, vedirect_block

from pondpower.drivers.devices import lines
from pondpower.drivers.devices.junctek import ReplyParser
from pondpower.drivers.devices.vedirect import BlockParser
from pondpower.drivers.sensor import Dropped, Measured

BLOCK = vedirect_block(PID="0xA389", V=26400, I=-6280, SOC=812)
GOOD = Measured(26.4, -6.28)


def line_parser(**keys):
    return lines.LineParser(lines.Settings(kind="lines", measures="net", port=Path("tty"), **keys))


def measured(frames):
    return [frame for frame in frames if isinstance(frame, Measured)]


PARSERS = {
    "lines": (line_parser, b"26.4,-6.28\r\n"),
    "json": (line_parser, b'{"voltage": 26.4, "current": -6.28}\n'),
    "vedirect": (BlockParser, BLOCK),
    "junctek": (lambda: ReplyParser(1), junctek_reply(2640, 628, 0)),
}
every_parser = pytest.mark.parametrize(("make", "frame"), PARSERS.values(), ids=PARSERS)


@every_parser
@given(data=st.data())
def test_any_bytes_parse_the_same_however_they_are_cut_and_the_parser_recovers(make, frame, data):
    torn = st.integers(0, len(frame)).flatmap(lambda at: st.sampled_from([frame[:at], frame[at:], frame]))
    pieces = data.draw(st.lists(st.binary(max_size=20) | torn | st.just(b"7" * 600), max_size=12))
    whole, cut, bytewise = make(), make(), make()
    frames = whole.feed(b"".join(pieces))
    assert [found for piece in pieces for found in cut.feed(piece)] == frames
    assert [found for byte in b"".join(pieces) for found in bytewise.feed(bytes([byte]))] == frames
    assert whole.feed(frame * 3)[-1] == GOOD


@every_parser
@pytest.mark.parametrize("byte", [b"7", b"\0", b"\xff"])
def test_an_endless_frame_is_reported_and_not_kept(make, frame, byte):
    parser = make()
    frames = [found for _ in range(20) for found in parser.feed(byte * 1000)]
    assert {type(found) for found in frames} == {Dropped}
    assert len(pickle.dumps(parser)) < 3000


@pytest.mark.parametrize("name", ["vedirect", "junctek"])
def test_no_single_flipped_lost_or_added_byte_changes_a_checksummed_reading(name):
    make, frame = PARSERS[name]
    for at in range(len(frame)):
        flips = [bytes([frame[at] ^ 1 << bit]) for bit in range(8)]
        for damage in [b"", *flips, *(bytes([byte, frame[at]]) for byte in b"\0:0-\r\n")]:
            assert set(measured(make().feed(frame + frame[:at] + damage + frame[at + 1 :] + frame))) == {GOOD}


@pytest.mark.parametrize("name", ["bmv702_fw308", "bluesolar_fw123", "smartsolar_fw156", "smartshunt_fw414"])
def test_vedirect_captures(shared, name, caplog):
    frames = BlockParser().feed((shared / f"captures/{name}.bin").read_bytes())
    expected = (shared / f"captures/{name}.expected.csv").read_text().split()[1:]
    assert [f"{round(volts * 1000)},{round(amps * 1000)}" for volts, amps in frames] == expected
    assert caplog.text.count("is a charger") == ("solar" in name)


def test_vedirect_takes_every_checksum_byte():
    letters = [chr(code) for code in range(60, 127)]
    blocks = [vedirect_block(V=26400, I=-6280, X=first * 4 + last) for first in letters for last in "ABCD"]
    assert len({block[-1] for block in blocks}) == 256
    assert BlockParser().feed(b"".join(blocks)) == [GOOD] * len(blocks)


@pytest.mark.parametrize("hex_frame", [b":A0102000543\n", b":154\n", b":A4F1000010000\xfe"])
def test_vedirect_skips_a_hex_frame_anywhere_in_a_block(hex_frame):
    for at in range(len(BLOCK) - 1):
        assert BlockParser().feed(BLOCK[:at] + hex_frame + BLOCK[at:]) == [GOOD]


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        (BLOCK.replace(b"264", b"265"), "checksum"),
        (BLOCK.replace(b"264", b"26\x004"), "garbled"),
        (b"\0" + BLOCK, "garbled"),
        (vedirect_block(V="---", I=5), "V and I"),
        (vedirect_block(V=26400, AC_OUT_V=23000), "V and I"),
        (vedirect_block(V="1\r\nV\t26400", I=5), "run together"),
    ],
)
def test_vedirect_drops(block, reason):
    assert reason in BlockParser().feed(BLOCK + block)[-1].reason


def test_junctek_captures(shared):
    bus = (shared / "captures/junctek_bus_with_display.bin").read_bytes()
    assert ReplyParser(5).feed(bus) == [(53.15, -1.27)] * 2 + [(53.14, -1.26)] * 2
    replies = (shared / "captures/junctek_replies.bin").read_bytes()
    assert ReplyParser(1).feed(replies) == [(53.66, 54.1), (51.66, -10.3), (52.32, -57.1), (53.19, -3.96)]


def test_junctek_refuses_an_extra_zero_field_that_would_turn_the_sign():
    (frame,) = ReplyParser(1).feed(junctek_reply(2640, 628, charging=1).replace(b",121,", b",121,0,"))
    assert "garbled" in frame.reason


def test_junctek_names_a_wrong_address_but_shares_a_wire_quietly():
    ours, theirs = junctek_reply(2640, 628, 0), junctek_reply(1200, 100, 1, address=5)
    assert ReplyParser(1).feed(theirs + ours + theirs) == [
        Dropped("heard the monitor at address 5, but `address` is 1"),
        GOOD,
    ]


@pytest.mark.parametrize(
    ("line", "keys"),
    [
        (b"26.4,-6.28\r", {}),
        (b" +26.40 , -628e-2,\r\n", {}),
        (b"# booted\n\n26.4,-6.28\n", {}),
        (b"26.4   -6.28\n", {"separator": " "}),
        (b"81234;-6.28;26.4\n", {"separator": ";", "columns": ("millis", "current", "voltage")}),
        (b'{"current": "-6.28", "voltage": 26.4, "ok": true}\n', {}),
        (b'{"ina": {"v": [26.4]}, "i.a": -6.28}\n', {"voltage_key": "ina.v.0", "current_key": "i.a"}),
    ],
)
def test_line_formats(line, keys):
    assert line_parser(**keys).feed(b"\n" + line) == [GOOD]


def test_a_first_line_that_may_be_torn_is_skipped():
    assert line_parser().feed(b"6.4,-6.28\n26.4,-6.28\n") == [GOOD]
    assert line_parser().feed(PARSERS["json"][1]) == [GOOD]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"nan,1", "'nan' is not a number"),
        (b"26.4,ovf", "'ovf' is not a number"),
        (b"2_6,1", "not a number"),
        (b"26.4e999,1", "not a number"),
        (b"26.4,", "not a number"),
        (b"26.4,526.4,6.28", "2 columns"),
        (b"26,4,5,1", "2 columns"),
        (b"\xf8\x80\xfe", "`baud`"),
        (b"\x1b[2J,1", r"'\x1b[2J'"),
        (b'{"voltage": 26.4}', "no key `current`"),
        (b'{"voltage": 26.4, "current": true}', "not a number"),
        (b'{"voltage": NaN, "current": 1}', "not a number"),
        (b'{"voltage": ' + b"9" * 400 + b', "current": 1}', "not a number"),
        (b'{"voltage": "\\ud800", "current": 1}', "not a number"),
        (b'{"voltage": 26.4, "curr', "not JSON"),
    ],
)
def test_bad_lines_are_dropped_with_the_reason(line, reason):
    (frame,) = line_parser().feed(b"\n" + line + b"\n")
    assert reason in frame.reason
