from pathlib import Path

import pytest

from csconsole.errors import BadInput


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("x = (", r"pipelines.py, line \d+\): SyntaxError"),
        ("import nothing_like_this", r"line \d+\): ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("@pipeline\nasync def p(job): ...", "async"),
        ("@pipeline('p')\ndef p(job): ...", "by keyword"),
        ("@pipeline\ndef p(job): ...\n@pipeline(name='p')\ndef q(job): ...", "Two pipelines"),
        ("@pipeline\ndef pp(job): ...", 'no pipeline "p". Did you mean "pp"'),
    ],
)
def test_a_module_that_is_wrong_is_named_and_nothing_is_created(sandbox, code, said):
    sandbox.write(code)
    with pytest.raises(BadInput, match=said):
        sandbox.enqueue("p")
    assert not (sandbox.folder / "db").exists()


def test_modules_are_files_or_packages_and_steps_run_in_the_configs_folder(sandbox):
    (sandbox.folder / "a_package").mkdir()
    (sandbox.folder / "a_package/__init__.py").write_text("import a_package.inner")
    reads = "from csconsole import pipeline\n@pipeline\ndef {}(job): return open_text()\n"
    reads += "import pathlib\nopen_text = pathlib.Path('prompt.txt').read_text\n"
    (sandbox.folder / "a_package/inner.py").write_text(reads.format("inner"))
    (sandbox.folder / "queue.py").write_text(reads.format("namesake"))
    (sandbox.folder / "prompt.txt").write_text("Here")
    sandbox.write(engine={"modules": ["a_package", "queue.py"]})
    assert [sandbox.finish(name).job.result for name in ("inner", "namesake")] == ["Here", "Here"]


@pytest.mark.parametrize("missing", ["gone.py", "~no-such-user/gone.py"])
def test_a_listed_file_that_is_missing_is_an_error_but_the_default_is_not(sandbox, missing):
    sandbox.configure()
    assert sandbox.workspace.resources.pipelines.names == []
    sandbox.write(engine={"modules": [missing]})
    with pytest.raises(BadInput, match=r"engine\.modules: there is no file"):
        sandbox.enqueue("p")


@pytest.mark.parametrize("wrong", [{"site": ""}, {"key": " "}, {"key": 7}, {"priority": 10**30}])
def test_a_wrong_site_key_or_priority_is_refused(sandbox, wrong):
    sandbox.write("@pipeline\ndef p(job): ...")
    with pytest.raises(ValueError, match=next(iter(wrong))):
        sandbox.enqueue("p", **wrong)


def test_enqueue_leaves_the_programs_working_directory_alone(sandbox):
    sandbox.write("note(Path.cwd())\n@pipeline\ndef p(job): ...")
    sandbox.enqueue("p")
    assert sandbox.notes == [str(Path.cwd())] != [str(sandbox.folder)]


def test_a_module_may_read_a_relative_path_while_it_is_imported(sandbox):
    (sandbox.folder / "prompt.txt").write_text("Here")
    sandbox.write("""
        print("Loading")
        PROMPT = Path("prompt.txt").read_text()

        @pipeline
        def p(job, file: Path):
            return f"{PROMPT} {file}"
    """)
    here = Path.cwd()
    assert sandbox.enqueue("p", {"file": Path("a")}) == 1
    with pytest.raises(ValueError, match='lacks "file"'):
        sandbox.enqueue("p")
    assert Path.cwd() == here
    assert sandbox.cli("enqueue", "p", "--input", '{"file": "b"}').stdout == "2\n"
    sandbox.drain()
    assert [job.result for job in sandbox.jobs()] == ["Here a", "Here b"]
