"""The `.kin` file is data only, whole or untouched, and refused clearly when it is not."""

import io
import json
import random
import zipfile
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from fuzzing import kin_files, members_of, rewrite

from nearkin import Memory, NearkinError, fields, load


@pytest.fixture
def saved(customers, tmp_path):
    Memory.learn(customers[:100], "left").save(tmp_path / "m.kin")
    return tmp_path / "m.kin"


@pytest.mark.parametrize("target", ["left", "bill", "support_calls", None])
def test_a_loaded_memory_answers_as_before(target, customers, tmp_path):
    table = customers.with_columns(on=pl.Series(date(2024, 1, 1) + timedelta(row % 90) for row in range(600)))
    choices = {"months": fields.Number(scale="rank", difference="squared", weight=2), "on": fields.Date(scale=7)}
    memory, now = Memory.learn(table[:500], target, fields=choices, ignore="plan"), table[450:]
    memory.add(table[500:520])
    memory.forget(["C0003"])
    memory.save(tmp_path / "m.kin")
    loaded = load(tmp_path / "m.kin")
    assert loaded.neighbors(now, by_field=True).equals(memory.neighbors(now, by_field=True))
    assert (loaded.fields.rows(), str(loaded)) == (memory.fields.rows(), str(memory))
    assert target is None or loaded.predict(now).equals(memory.predict(now))


def test_the_file_is_json_and_parquet(saved):
    with zipfile.ZipFile(saved) as archive:
        assert archive.namelist() == ["nearkin.json", "history.parquet", "seal.json"]
        assert json.loads(archive.read("nearkin.json"))["format"] == 1
        assert pl.read_parquet(archive.read("history.parquet")).height == 100


def test_damage_is_refused_or_harmless(saved, customers):
    whole, expected, refused = saved.read_bytes(), load(saved).predict(customers), 0
    places = np.random.default_rng(0).integers(0, len(whole), 150).tolist() + list(range(len(whole) - 150, len(whole)))
    flipped = [whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :] for place in places]
    for content in [b"", b"a,b\n1,2\n", *(whole[:place] for place in places[::10]), *flipped]:
        saved.write_bytes(content)
        try:
            assert load(saved).predict(customers).equals(expected)
        except NearkinError as error:
            refused += "is damaged" in str(error)
    assert refused > 200


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "newer nearkin"),
        ({"job": "poems"}, "newer nearkin"),
        ({"fields": [{"kind": "number"}]}, "damaged"),
        ({"method": {"distance": "sum", "combine": "equal", "k": -1}}, "k cannot be"),
    ],
)
def test_a_file_that_this_version_cannot_follow_is_refused(saved, change, message):
    members = members_of(saved)
    settings = json.dumps(json.loads(members["nearkin.json"]) | change).encode()
    rewrite(saved, members | {"nearkin.json": settings}, sealed=True)
    with pytest.raises(NearkinError, match=message):
        load(saved)


def test_a_file_may_be_zipped_again_but_not_edited(saved):
    rewrite(saved, members := dict(reversed(members_of(saved).items())), sealed=False)
    assert len(load(saved)) == 100
    pl.read_parquet(members["history.parquet"]).head(99).write_parquet(fewer := io.BytesIO())
    rewrite(saved, members | {"history.parquet": fewer.getvalue()}, sealed=False)
    with pytest.raises(NearkinError, match="was edited"):
        load(saved)


def test_saving_does_not_undo_anothers_change(saved):
    mine, theirs = load(saved), load(saved)
    theirs.forget("C0001")
    theirs.save(saved)
    theirs.save(saved)
    with pytest.raises(NearkinError, match="has changed since it was loaded"):
        mine.save(saved)
    assert len(load(saved)) == 99


def test_saving_keeps_permissions_and_links(saved):
    saved.chmod(0o600)
    link = saved.with_name("link.kin")
    link.symlink_to(saved)
    memory = load(link)
    memory.forget("C0001")
    memory.save(link)
    assert (link.is_symlink(), saved.stat().st_mode & 0o777, len(load(saved))) == (True, 0o600, 99)


def test_a_missing_folder_is_named_and_not_made(saved, tmp_path):
    with pytest.raises(NearkinError, match="No such file or directory"):
        load(saved).save(tmp_path / "typo" / "m.kin")
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize("seed", [3631, 4412, 26000])
@pytest.mark.filterwarnings("ignore")
def test_a_forged_blank_outcome_or_negative_cost_never_reaches_a_kernel(seed, tmp_path):
    kin_files(random.Random(seed), tmp_path)
    with pytest.raises(NearkinError, match="damaged"):
        load(tmp_path / "changed.kin")
