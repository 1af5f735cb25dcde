"""The emulators refuse what the devices refuse. These tests speak to them in raw bytes and calls, with no driver."""

import ast
import ctypes
import socket
import struct
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from muxcam.drivers.polling import poll
from muxcam.simulator import emulators
from muxcam.simulator.emulators import ProtocolViolation, emulate
from muxcam.simulator.emulators.alp import AlpEmulator
from muxcam.simulator.emulators.dlpc900 import Dlpc900Emulator
from muxcam.simulator.emulators.dlpc900.decoder import BadImage, decode
from muxcam.simulator.emulators.meters import KeithleyEmulator, TruevoltEmulator
from muxcam.simulator.emulators.nidaq import NiDaqEmulator


def image(width, height, body):
    return struct.pack("<4sHHI13xB22x", b"Spld", width, height, len(body), 2) + body


def entry(index=0, exposure=200, options=1, dark=0, source=0):
    return 0x1A34, struct.pack("<H3sB3sxH", index, exposure.to_bytes(3, "little"), options, bytes([dark, 0, 0]), source)


def upload(number, data):
    pieces = [data[start : start + 504] for start in range(0, len(data), 504)]
    return [(0x1A2A, struct.pack("<HI", number, len(data))), *((0x1A2B, struct.pack("<H", len(p)) + p) for p in pieces)]


STOP, START, CONFIGURE = (0x1A24, b"\0"), (0x1A24, b"\2"), (0x1A31, bytes([1, 0, 0, 0, 0, 0]))
READY = [STOP, (0x1A1B, b"\3"), entry(), CONFIGURE]
DARK = image(1920, 1080, b"\x80\x0f\0\0\0" * 1080 + b"\0\1\0")


@pytest.fixture
def dlpc900():
    with emulate(Dlpc900Emulator(), NiDaqEmulator()) as bench:
        bench.modulator.open_path(b"0")
        yield bench.modulator


def send(device, command, payload=b"", flags=0):
    data = struct.pack("<BBHH", flags, 1, 2 + len(payload), command) + payload
    for start in range(0, len(data), 64):
        device.write(b"\0" + data[start : start + 64].ljust(64, b"\0"))


def error_after(device, steps):
    for step in steps:
        send(device, *step)
    send(device, 0x0100, flags=0xC0)
    return device.read(64, 100)[4]


def test_dlpc900_takes_a_right_upload(dlpc900):
    assert error_after(dlpc900, [*READY, *upload(0, DARK), START]) == 0
    assert dlpc900.rig.modulator.run.timing.period_s == 200e-6


@pytest.mark.parametrize(
    "steps",
    [
        [(0x1234, b"")],
        [entry()],
        [STOP, *upload(0, DARK)[:1]],
        [*READY, entry(index=400)],
        [*READY, entry(exposure=104)],
        [*READY, entry(exposure=4000, options=15)],
        [*READY, entry(dark=50)],
        [*READY, entry(exposure=5000, options=15, source=17 << 11)],
        [*READY, entry(source=18)],
        [*READY, *(entry(index, 5000, 15) for index in range(51)), (0x1A31, bytes([51, 0, 0, 0, 0, 0]))],
        [*READY, (0x1A1E, bytes(5))],
        [*READY, (0x1A2C, bytes(6))],
        [*READY, *upload(0, DARK[:-1] + b"\1")],
        [*READY, *upload(0, DARK), entry(), START],
        [*READY, *upload(0, DARK), (0x0201, b"\1"), START],
    ],
)
def test_dlpc900_gives_an_error_code(dlpc900, steps):
    assert error_after(dlpc900, steps)


@pytest.mark.parametrize(
    ("steps", "rule"),
    [
        ([(0x1A1B, b"\3")], "while running"),
        ([(0x1A0A, b"", 0xC0)], "unread"),
        ([(0x1A2B, bytes(507))], "512 bytes"),
        ([(0x3001, b"\1")], "flash"),
        ([(0x0200, b"\1"), STOP], "standby"),
        ([STOP, (0x0201, b"\1"), (0x0201, b"\0")], "3 s"),
        ([*READY, (0x1A2B, b"\1\0\0", 0x40)], "reply bit"),
        ([*READY, *upload(0, DARK), *upload(1, DARK)], "descending"),
        ([*READY, *upload(0, image(2, 1, b"\2abc\0\1\0"))], "size"),
        ([*READY, *upload(0, DARK)[:-1], START], "missing"),
        ([*READY, *upload(0, DARK), entry(source=1 << 11), CONFIGURE, START], "layout"),
    ],
)
def test_dlpc900_fails_the_test(dlpc900, steps, rule):
    with pytest.raises(ProtocolViolation, match=rule):
        error_after(dlpc900, steps)


def test_dlpc900_wants_the_report_id(dlpc900):
    with pytest.raises(ProtocolViolation, match="report ID"):
        dlpc900.write(bytes(64))


@pytest.mark.parametrize(
    "body", [b"\2abc\2abc", b"\3abc\1abc\0\1\0", b"\0\1\2\2abc\0\1\0", b"\2abc\0\1\0", b"\1abc\0\0\2abc\0\1\0"]
)
def test_dlpc900_refuses_a_malformed_image(body):
    with pytest.raises(BadImage):
        decode(image(2, 2, body))


def test_alp_checks_ids_state_memory_and_timing():
    with emulate(AlpEmulator(), NiDaqEmulator()) as bench:
        alp, device, sequence = ctypes.CDLL(bench.modulator.table["library"]), ctypes.c_uint32(), ctypes.c_uint32()
        ones = np.ones((768, 1024), np.uint8).ctypes
        assert alp.AlpDevAlloc(0, 0, ctypes.byref(device)) == 0
        assert alp.AlpDevHalt(1) == 1003
        assert alp.AlpSeqAlloc(device, 8, 6000, ctypes.byref(sequence)) == 1007
        assert alp.AlpSeqAlloc(device, 1, 1, ctypes.byref(sequence)) == 0
        assert alp.AlpSeqTiming(device, sequence, 90, 100, 0, 0, 0) == 1005
        assert alp.AlpSeqPut(device, sequence, 0, 2, ones) == 1005
        assert alp.AlpSeqPut(device, sequence, 0, 1, ones) == alp.AlpProjStartCont(device, sequence) == 0
        # Only the top bit of a byte counts.
        assert not bench.rig.modulator.run.playlist.tile(0).any()
        assert (alp.AlpSeqFree(device, sequence), alp.AlpDevFree(device)) == (1008, 1002)
        assert alp.AlpDevHalt(device) == alp.AlpDevFree(device) == 0


@contextmanager
def talking_to(meter):
    with emulate(AlpEmulator(), meter):
        port = int(meter.table["resource"].split("::")[2])
        with socket.create_connection(("127.0.0.1", port), 20) as link, link.makefile("rb") as replies:
            yield link, replies


@pytest.mark.parametrize(
    ("meter", "command", "code"),
    [
        (lambda: TruevoltEmulator("34461A"), "VOLT:DC:APER 0.001", b"-113"),
        (TruevoltEmulator, "TRIG:COUN 2e6", b"-222"),
        (TruevoltEmulator, "TRIG:SOUR LINE", b"-224"),
        (KeithleyEmulator, "R? 10", b"-113"),
        (KeithleyEmulator, ':TRAC:DATA? 1, 5, "defbuffer1", READ', b"-222"),
        (KeithleyEmulator, ":SENS:VOLT:APER 1", b"-222"),
    ],
)
def test_truevolt_and_keithley_queue_an_error_and_do_not_reply(meter, command, code):
    with talking_to(meter()) as (link, replies):
        link.sendall(f"{command}\nSYST:ERR?\n".encode())
        assert replies.readline().startswith(code)


def test_truevolt_fails_the_test_on_a_query_that_can_wait_for_ever():
    def fetch_while_running():
        with talking_to(meter := TruevoltEmulator()) as (link, replies):
            link.sendall(b"TRIG:SOUR EXT\nTRIG:SLOP POS\nTRIG:DEL 0\nINIT\nDATA:POIN?\n")
            replies.readline()
            link.sendall(b"FETC?\n")
            poll(lambda: "FETC?" in meter.received, 20)

    with pytest.raises(ProtocolViolation, match="FETC"):
        fetch_while_running()


def test_emulators_share_no_encoder_or_parser_with_the_drivers():
    allowed = {"drivers.basler": {"genicam", "pylon"}, "drivers.serial_photodiode": {"SKETCH"}}
    for path in Path(emulators.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if (
                isinstance(node, ast.ImportFrom)
                and node.module.startswith("drivers.")
                and node.module != "drivers.arrays"
            ):
                assert {alias.name for alias in node.names} <= allowed.get(node.module, set()), path
