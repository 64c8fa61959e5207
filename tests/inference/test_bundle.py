import dataclasses
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_inference.bundle import SHIPPED_BUNDLE, read_bundle
from hi_inference.errors import InferenceError
from hi_inference.models import load_models


def changed(**fields):
    bundle = read_bundle(SHIPPED_BUNDLE)
    return dataclasses.replace(bundle, manifest=bundle.manifest.model_copy(update=fields))


def test_the_shipped_bundle_is_small_and_holds_only_plain_files():
    assert SHIPPED_BUNDLE.stat().st_size < 1_000_000
    names = zipfile.ZipFile(SHIPPED_BUNDLE).namelist()
    assert {name.rpartition(".")[2] for name in names} <= {"json", "tflite", "npy"}


def test_a_written_bundle_reads_back_with_its_id(tmp_path):
    bundle = changed(rate_hz=48_000.0)
    bundle.write(tmp_path / "b")
    assert read_bundle(tmp_path / "b").id == bundle.id != read_bundle(SHIPPED_BUNDLE).id
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, place, cut):
    data = bytearray(SHIPPED_BUNDLE.read_bytes())
    at = int(place * len(data))
    data[at] ^= 0xFF
    path = tmp_path_factory.mktemp("bundle") / "b"
    path.write_bytes(data[:at] if cut else data)
    try:
        result = read_bundle(path).id
    except InferenceError as error:
        result = str(error)
    assert str(path) in result or result == read_bundle(SHIPPED_BUNDLE).id


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    changed(format_version=99).write(tmp_path / "b")
    with pytest.raises(InferenceError, match="Upgrade"):
        read_bundle(tmp_path / "b")


def test_a_bundle_refuses_another_rate():
    bundle = changed(rate_hz=12_000.0, other_rates_hz=(48_000.0,))
    bundle.check_rate(48_000.5)
    with pytest.raises(InferenceError, match=r"12000 Hz.*25600 Hz"):
        bundle.check_rate(25_600)


def test_two_bundles_of_one_kind_are_refused():
    with pytest.raises(InferenceError, match="second health bundle"):
        load_models([SHIPPED_BUNDLE, SHIPPED_BUNDLE])
