import os
import stat
import sys
import tomllib

import pytest

from csconsole.config.editing import replace_file, set_model, toml_string
from csconsole.errors import BadInput, Refused

# @ marks the one string that may change.
LAYOUTS = {
    "plain": '[models]\nwriter = @\njudge = "old"\n',
    "aligned, with comments": '# writer = "old"\n[models]  # it\'s = "\nwriter\t=   @   # "old"\n',
    "after a role with the same model": '[models]\njudge = "old"\nwriter=@',
    "quoted keys": "[ 'models' ]\n  \"writer\" = @\n",
    "dotted": 'models.judge = "old"\nmodels . writer = @\n\n[engine]\nworkers = 2\n',
    "inline": 'models = { judge = "old", writer = @, router = "old" }\n',
    "Windows": '\ufeff# Đorđe\r\n[models]\r\njudge = "old"\r\nwriter = @\r\n',
    "mixed line ends": '[models]\r\njudge = "old"\nwriter = @\r',
    "the same key elsewhere": '[sites.a.settings]\nwriter = "old"\nx = nan\n[models]\nwriter = @\n',
    "inside another string": 'a = """\n[models]\nwriter = "old"\n"""\n[models]\nwriter = @\n',
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("old", ['"old"', "'old'", '"""old"""', "'''\nold'''", '"\\u006fld"'])
def test_only_the_one_value_changes_and_it_can_be_put_back(tmp_path, layout, old):
    file = tmp_path / "config.toml"
    file.write_bytes(before := LAYOUTS[layout].replace("@", old).encode())
    assert set_model(file, "writer", '"new"') == old
    assert file.read_bytes() == LAYOUTS[layout].replace("@", '"new"').encode()
    set_model(file, "writer", old)
    assert file.read_bytes() == before


def test_any_name_is_written_as_it_is():
    every_character = map(chr, [*range(0xD800), *range(0xE000, sys.maxunicode + 1)])
    name = "".join(every_character) + '\\u0041\\\x7f"""\\'
    assert tomllib.loads(f"model = {toml_string(name)}") == {"model": name}


def test_a_symlink_and_the_mode_stay_and_a_reader_keeps_a_whole_file(tmp_path):
    real, link = tmp_path / "kept" / "real.toml", tmp_path / "config.toml"
    real.parent.mkdir()
    real.write_text('[models]\nwriter = "old"\n')
    real.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(real, 1234, 5678)
    owner = real.stat().st_uid, real.stat().st_gid
    link.symlink_to("kept/real.toml")
    with link.open() as reader:
        set_model(link, "writer", '"new"')
        assert reader.read() == '[models]\nwriter = "old"\n'
    assert link.is_symlink()
    assert real.read_text() == '[models]\nwriter = "new"\n'
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert (real.stat().st_uid, real.stat().st_gid) == owner
    assert list(real.parent.iterdir()) == [real]


@pytest.mark.parametrize("text", ["[models\n", '[models]\njudge = "old"\n', "models = 1\n"])
def test_a_file_without_the_role_is_left_alone(tmp_path, text):
    file = tmp_path / "config.toml"
    file.write_text(text)
    with pytest.raises(BadInput, match='role "writer"'):
        set_model(file, "writer", '"new"')
    assert file.read_text() == text


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(handle):
        raise OSError(28, "No space left on device")

    file = tmp_path / "config.toml"
    file.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refused, match=r"No space left on device\. Nothing was changed"):
        replace_file(file, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
