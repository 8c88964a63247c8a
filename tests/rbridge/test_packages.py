import io
import tarfile

from rbridge import locate
from rbridge.packages import install_packages


def test_the_installer_tells_of_progress_and_keeps_its_log(bare_r, tmp_path, monkeypatch, capfd):
    shelf, library = tmp_path / "repository" / "src" / "contrib", tmp_path / "library"
    shelf.mkdir(parents=True)
    library.mkdir()
    packages = {"sound": "f <- 1", "broken": "f <- )"}
    (shelf / "PACKAGES").write_text("".join(f"Package: {name}\nVersion: 1.0\n\n" for name in packages))
    for name, code in packages.items():
        files = {"DESCRIPTION": f"Package: {name}\nVersion: 1.0\n", "NAMESPACE": "", "R/code.R": code}
        with tarfile.open(shelf / f"{name}_1.0.tar.gz", "w:gz") as archive:
            for path, content in files.items():
                member = tarfile.TarInfo(f"{name}/{path}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content.encode()))
    (tmp_path / "profile.R").write_text(f"options(repos = '{(tmp_path / 'repository').as_uri()}')\n")
    monkeypatch.setenv("R_PROFILE_USER", str(tmp_path / "profile.R"))
    monkeypatch.setenv("R_LIBS", str(library))
    monkeypatch.setenv("OUTLIERBENCH_R_HOME", str(locate.r_home()))
    monkeypatch.setattr(locate, "OWN_R", tmp_path / "absent")

    built = []
    installation = install_packages(list(packages), built.append)
    assert built == [path.name for path in library.iterdir()] == ["sound"]
    assert installation.reached_repository
    assert "unexpected ')'" in installation.log
    assert capfd.readouterr() == ("", "")
