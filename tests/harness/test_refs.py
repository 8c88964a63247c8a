import sys

import pytest

import harness
from harness import cli
from harness.errors import UsageError
from rbridge import locate


def diagnosis(capsys):
    assert cli.app(["refs"], standalone_mode=False) == 3
    return capsys.readouterr().out


@pytest.fixture
def pip_install(monkeypatch, tmp_path):
    """An environment that has no R of its own."""
    monkeypatch.setattr(locate, "OWN_R", tmp_path / "absent")
    for variable in ("R_HOME", "OUTLIERBENCH_R_HOME"):
        monkeypatch.delenv(variable, raising=False)


def test_a_missing_r(pip_install, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "R was not found. Install R" in diagnosis(capsys)


def test_a_wrong_r_home(pip_install, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    assert f"R_HOME is {tmp_path}, which holds no R" in diagnosis(capsys)


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ("OSError(\"symbol 'R_getVar' not found\")", "cannot load R 4.4.3"),
        ("ModuleNotFoundError(name='rpy2')", "pip install rpy2"),
    ],
)
def test_an_rpy2_that_is_missing_or_does_not_match(monkeypatch, capsys, tmp_path, failure, advice):
    (tmp_path / "rpy2.py").write_text(f"raise {failure}")
    (tmp_path / "library" / "base").mkdir(parents=True)
    (tmp_path / "library" / "base" / "DESCRIPTION").write_text("Package: base\nVersion: 4.4.3\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setenv("OUTLIERBENCH_R_HOME", str(tmp_path))
    assert advice in diagnosis(capsys)
    (tmp_path / "edit.R").write_text("x <- 1")
    (tmp_path / "edit.py").write_text("x = 1")
    with pytest.raises(UsageError, match=advice):
        harness.compare(tmp_path / "edit.R", tmp_path / "edit.py")
