"""What a release stored opens in every later one, and answers as it did. Never write these files again."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
import specimens
from polars.testing import assert_frame_equal

from nearkin import load, storage
from nearkin.service.keeper import Keeper

FORMATS = sorted(Path(__file__).with_name("stored").iterdir())
FILES = [path for folder in FORMATS for path in sorted(folder.glob("*.kin")) if not path.name.startswith("served")]


def test_every_format_has_its_files():
    assert [folder.name for folder in FORMATS] == [f"format-{number + 1}" for number in range(storage.FORMAT)]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_file_answers_as_it_did_also_when_saved_again(path, tmp_path):
    recorded = json.loads(path.with_name("answers.json").read_text())[path.stem]
    load(path).save(tmp_path / "again.kin")
    for model in load(path), load(tmp_path / "again.kin"):
        assert len(model) == recorded["size"]
        for verb, frame in specimens.answers(model, path.with_name("asked.parquet")).items():
            then = pl.DataFrame(recorded[verb])
            assert_frame_equal(frame[then.columns], then, check_dtypes=False, rel_tol=1e-4)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", ["lookalikes", "ratings"])
def test_a_stored_database_gives_its_writes_and_knows_their_retry(folder, name, tmp_path):
    for path in folder.glob(f"served-{name}.*"):
        shutil.copy(path, tmp_path)
    served, rows = tmp_path / f"served-{name}.kin", json.loads((folder / "writes.json").read_text())[name]
    before = len(load(served))
    with closing((keeper := Keeper(served, None)).journal):
        assert keeper.fold() == 1
        assert keeper.write([keeper.read(rows, "first")]) == [0]
    assert len(load(served)) == before + len(rows)
