"""The DLPC900's messages and images, against vectors that TI's software and other drivers agree on."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muxcam.drivers import Placement, Playlist
from muxcam.drivers.dlpc900 import commands, images
from muxcam.drivers.dlpc900.commands import Command, LutEntry
from muxcam.drivers.dlpc900.uploads import plan_uploads
from muxcam.simulator.emulators.dlpc900.decoder import decode

VECTORS = json.loads(Path(__file__).with_name("dlpc900-vectors.json").read_text())
COMMANDS, IMAGES = ({vector["id"]: vector for vector in VECTORS[kind]} for kind in ("commands", "images"))
BUILT = {
    "lut_1bit_red": (Command.LUT_ENTRY, LutEntry(0, 200, 0, 1, 0, 0, leds=1)),
    "lut_2bit_green": (Command.LUT_ENTRY, LutEntry(1, 400, 0, 2, 0, 1, leds=2)),
    "lut_8bit_last": (Command.LUT_ENTRY, LutEntry(49, 10000, 105, 8, 16, 8, leds=7, awaits_trigger=True)),
    "lut_1bit_last": (Command.LUT_ENTRY, LutEntry(399, 10**6, 500, 1, 16, 15, 1, False, True)),
    "lut_config_loop": (Command.LUT_CONFIGURATION, commands.lut_configuration(2, loop=True)),
    "lut_config_once": (Command.LUT_CONFIGURATION, commands.lut_configuration(400, loop=False)),
    "load_init_primary": (Command.ANNOUNCE_PRIMARY, commands.announcement(1, 1000)),
    "load_init_secondary": (Command.ANNOUNCE_SECONDARY, commands.announcement(16, 70000)),
    "load_data_two_reports": (Command.DATA_PRIMARY, *commands.chunks(bytes(range(100)))),
    "load_data_full_chunk": (Command.DATA_PRIMARY, *commands.chunks(bytes(i % 251 for i in range(504)))),
    "trigger_out1": (Command.TRIGGER_OUT_1, commands.trigger_out(-20, 300)),
    "trigger_out2": (Command.TRIGGER_OUT_2, commands.trigger_out(0, 20)),
}


def words_of(vector):
    rows = [
        (group["rows"], [int(pixel, 16) for count, pixel in group["runs"] for _ in range(count)])
        for group in vector["decoded"]
    ]
    return np.array([row for count, row in rows for _ in range(count)], np.uint32)


def whole(words):
    return images.Image(words, np.arange(len(words)))


def decoded(data):
    return decode(data).astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)


@pytest.mark.parametrize("name", COMMANDS)
def test_dlpc900_commands_match_the_vectors(name):
    vector = COMMANDS[name]
    # Payloads of one plain byte are checked where the driver sends them, in its transcript.
    command, payload = BUILT.get(name, (int(vector["command"], 16), bytes.fromhex(vector["payload"])))
    message = commands.message(int(vector["flag"], 16), int(vector["sequence"], 16), command, bytes(payload))
    assert message.hex(" ") == vector["message"]
    reports = [report.hex(" ") for report in commands.reports(message)]
    assert len(reports) == vector["report_count"]
    assert reports == vector.get("hidapi_writes", reports)


def test_dlpc900_reply_and_header_match_the_vectors():
    (reply,), (header,) = VECTORS["replies"], VECTORS["headers"]
    assert commands.reply_data(bytes.fromhex(reply["bytes"]).ljust(64, b"\xee")).hex(" ") == reply["data"]
    assert images.header(1920, 1080, 4336).hex(" ") == header["header"]


@pytest.mark.parametrize("count", VECTORS["erle_counts"]["values"], ids=lambda count: count["n"])
def test_dlpc900_run_lengths_match_the_vectors(count):
    assert (
        images.compress(whole(np.full((1, count["n"]), 7, np.uint32))).hex(" ") == f"{count['bytes']} 00 00 07 00 01 00"
    )


@pytest.mark.parametrize("name", IMAGES)
def test_dlpc900_emulator_decodes_the_vectors(name):
    vector = IMAGES[name]
    assert np.array_equal(decoded(bytes.fromhex(vector["header"] + vector["body"])), words_of(vector))


@pytest.mark.parametrize("name", [n for n, v in IMAGES.items() if v["compression"] != 1 and "decoder_only" not in v])
def test_dlpc900_images_match_the_vectors(name):
    vector = IMAGES[name]
    data = images.encode(whole(words_of(vector)))
    assert data.hex(" ") == f"{vector['header']} {vector['body']}"
    assert len(data) == vector["load_init_size"]


def test_dlpc900_planes_are_packed_as_in_the_vectors():
    binary = Playlist.of([np.arange(48)[None] // 2 == plane for plane in range(24)], bits=1)
    assert images.compress(images.pack(binary, range(24), (1, 48))).hex(" ") == IMAGES["erle_24_planes"]["body"]
    vector = IMAGES["erle_three_8bit"]
    grey = Playlist.of([np.array(vector["patterns_by_bit_position"][bit], np.uint8) for bit in ("0", "8", "16")])
    assert images.compress(images.pack(grey, range(3), (1, 8))).hex(" ") == vector["body"]


def test_dlpc900_full_frame_matches_the_vector():
    (vector,) = VECTORS["full_frame"]
    data = images.encode(images.pack(Playlist.of([np.zeros((8, 8), bool)], 1), [0], (1080, 1920)))
    body = b"".join(part["times"] * bytes.fromhex(part["bytes"]) for part in vector["body_parts"])
    assert data == bytes.fromhex(vector["header"]) + body
    assert [len(chunk) - 2 for chunk in commands.chunks(data)] == vector["chunk_sizes"]


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 400), st.sampled_from([1, 2, 3, 50, 2**24]))
def test_dlpc900_any_image_decodes_to_itself(seed, height, width, colours):
    random = np.random.default_rng(seed)
    palette = random.integers(2**24, size=min(colours, 5000), dtype=np.uint32)
    words = random.choice(palette, (height, width)).repeat(random.choice([1, 1, 1, 2, 130], width), 1)[:, :width]
    words = np.where(random.random(words.shape) < random.random(), np.roll(words, 1, 0), words)
    assert np.array_equal(decoded(images.encode(whole(words))), words)


@given(st.integers(0, 2**32), st.sampled_from([1, 8]), st.sampled_from([1, 2]))
def test_dlpc900_any_placement_decodes_to_its_mirrors(seed, bits, controllers):
    random, shape = np.random.default_rng(seed), (40, 62)
    tile, origin, repeats = (tuple(random.integers(low, high, 2)) for low, high in ((1, 12), (0, 20), (1, 7)))
    tiles = random.choice(np.array([0, 0, 77, 255], np.uint8), (random.integers(1, 24 // bits + 1), *tile))
    playlist = Playlist(
        len(tiles), tiles.__getitem__, Placement(tile, origin, repeats, random.integers(1, 4), shape), bits
    )
    (upload,) = plan_uploads(playlist, shape, controllers)
    words = np.hstack([decoded(part) for part in upload.parts])
    for index in range(len(tiles)):
        assert np.array_equal(
            (words >> index * bits) % 2**bits * (255 if bits == 1 else 1), playlist.render(index, shape)
        )


@pytest.mark.parametrize(("side", "scale", "repeats"), [(32, 1, (33, 60)), (64, 16, (1, 1))], ids=["tiled", "binned"])
def test_dlpc900_full_size_images_decode_exactly(side, scale, repeats):
    tiles = np.random.default_rng(0).random((24, side, side)) < 0.5
    playlist = Playlist(24, tiles.__getitem__, Placement((side, side), (12, 0), repeats, scale), 1)
    words = decoded(images.encode(images.pack(playlist, range(24), (1080, 1920))))
    for index in (0, 9, 23):
        assert np.array_equal(words >> index & 1, playlist.render(index, (1080, 1920)) > 0)


def test_dlpc900_fringes_along_rows_and_columns_get_images_of_their_own():
    shape = (200, 256)
    rows, columns = (np.broadcast_to(axis.astype(np.uint8), shape) for axis in np.ogrid[: shape[0], : shape[1]])
    uploads = plan_uploads(Playlist.of([rows, rows, columns, columns]), shape, 1)
    assert [list(upload.patterns) for upload in uploads] == [[0, 1], [2], [3]]
    assert sum(upload.size for upload in uploads) < 6000
    assert len(plan_uploads(Playlist.of([rows, columns] * 22), shape, 1)) == 16
