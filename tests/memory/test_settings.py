"""The settings file."""

import tomllib

import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, NearkinError, fields


def test_the_choices_are_written_edited_and_passed_back(customers, tmp_path):
    path, age = tmp_path / "s.toml", fields.Number(scale=(10, 90), weight=2)
    memory = Memory.learn(customers, "left", ignore="plan", fields={"age": age}, k=20, positive="no", missing="-1")
    memory.write_settings(path)
    settings = tomllib.loads(path.read_text())
    assert (settings["k"], settings["ignore"], settings["fields"]["contract"]) == (20, ["plan"], {"kind": "category"})
    assert_frame_equal(Memory.learn(customers, settings=path).predict(customers), memory.predict(customers))
    path.write_text(path.read_text().replace('calls]\nkind = "number"', 'calls]\nkind = "category"'), "utf-8-sig")
    edited = Memory.learn(customers, settings=path, k=9, ignore="age", fields={"plan": fields.Category(weight=1)})
    kinds = dict(edited.fields.select("name", "kind").rows())
    assert (edited.k, kinds["support_calls"], kinds["age"], kinds["plan"]) == (9, "category", None, "category")
    assert Memory.learn(customers, "bill", settings=path).task == "number"


def test_reading_options_are_written(write, tmp_path):
    path = write("x,c\n1.234,a\n900,b\n")
    Memory.learn(path, decimal=",").write_settings(tmp_path / "s.toml")
    assert Memory.learn(path, settings=tmp_path / "s.toml").fields["treatment"][0].startswith("900 to 1234")


def test_a_table_is_found_from_the_settings_files_folder(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    (tmp_path / "t.csv").write_text("from,to,d\na,b,2\n")
    monkeypatch.chdir(tmp_path)
    Memory.learn({"x": ["a", "b"]}, fields={"x": fields.Lookup("t.csv")}).write_settings("inner/s.toml")
    monkeypatch.chdir("/")
    memory = Memory.learn({"x": ["a", "b"]}, settings=tmp_path / "inner/s.toml")
    assert memory.neighbors({"x": ["a"]}, k=2)["distance"].to_list() == [0, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target = left", "as TOML.*line 1"),
        ('taget = "left"', 'has the setting "taget"'),
        ("target = 3", "goes in quotes"),
        ("fields = 3", "goes in quotes"),
        ('k = "many"', "whole number"),
        ('dayfirst = "false"', "true or false"),
        ('balance = "no"', "true or false"),
        ("[fields.age]\nweight = 2", "needs its kind"),
        ('[fields.age]\nkind = "number"\nwieght = 2', 'does not take "wieght"'),
        ('[fields.age]\nkind = "ordered"\nlevels = 3', "levels cannot be"),
        ('[fields.age]\nkind = "lookup"\ntable = 3', "A table is a path"),
        ('[fields.age]\nkind = "cycle"\nperiod = [1]', "period cannot be"),
    ],
)
def test_a_mistake_in_the_file_is_named(customers, write, text, message):
    with pytest.raises(NearkinError, match=message):
        Memory.learn(customers, settings=write(text, "s.toml"))
