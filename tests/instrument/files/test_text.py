import pytest

from muxcam.instrument.files.tables import read_toml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_toml_reads_alike_however_it_was_saved_or_pasted(tmp_path, encoding, end):
    path = tmp_path / "bench.toml"
    path.write_bytes(end.join(["# Salle 3", "[detector]", "name\u00a0=\u00a0'caméra'", ""]).encode(encoding))
    assert read_toml(path) == {"detector": {"name": "caméra"}}
