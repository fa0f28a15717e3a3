import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from serial_devices import modbus_frame

from pondpower.drivers.devices.modbus import Query

REGISTERS = (2580, 640, 1651, 0, 12, 0, 0, 0)
REQUEST = bytes.fromhex("01 04 00 00 00 08 F1 CC")


def reply(registers=REGISTERS, address=1):
    return modbus_frame(struct.pack(">3B8H", address, 4, 16, *registers))


def query(address=1):
    return Query(address, 4, 0, 8)


def test_the_request_is_the_manuals():
    assert query().request == REQUEST


@given(
    before=st.lists(st.binary(max_size=20) | st.sampled_from([b"\0", REQUEST, reply()[:3], bytes(300)]), max_size=4),
    registers=st.tuples(*[st.integers(0, 0xFFFF)] * 8),
    after=st.binary(max_size=20),
    size=st.integers(1, 64),
)
def test_a_reply_is_found_among_any_bytes_however_they_are_cut(before, registers, after, size):
    asked, wire = query(), b"".join(before) + reply(registers) + after
    found = (found for start in range(0, len(wire), size) for found in asked.feed(wire[start : start + size]))
    assert next(found) == registers


def test_a_reply_with_any_bit_flipped_is_refused():
    for bit in range(8 * len(reply())):
        asked = query()
        assert asked.feed((int.from_bytes(reply()) ^ 1 << bit).to_bytes(len(reply()))) == []
        assert asked.heard_something


@pytest.mark.parametrize(("asked", "found"), [(1, []), (7, [REGISTERS]), (248, [REGISTERS])])
def test_only_the_device_that_was_asked_is_heard(asked, found):
    assert query(asked).feed(reply(address=7)) == found


def test_a_refusal_has_no_registers():
    assert query().feed(b"\0" + bytes.fromhex("01 84 02 C2 C1")) == [()]


def test_an_echo_alone_is_no_answer():
    asked = query()
    assert asked.feed(b"\0" + REQUEST + b"\0") == []
    assert not asked.heard_something
