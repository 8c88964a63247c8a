import os
from typing import Annotated

import typer

from harness.errors import ExitStatus

R_PACKAGES = (
    "robustbase",
    "rrcov",
    "RMSD",
    "modi",
    "covRobust",
    "wbacon",
    "robcor",
    "sn",
    "outliers",
    "pROC",
    "MLmetrics",
    "MASS",
    "gower",
    "univOutl",
    "SeleMix",
    "cellWise",
)


def refs(
    install: Annotated[bool, typer.Option("--install", help="Install the missing R packages.")] = False,
) -> None:
    """Show which R and which reference packages are here, and how to mend what is missing.

    Exit status: 0 if all are here, else 3. With --install, a repository that cannot be reached is no
    failure, since recordings take over, unless CI=true.
    """
    from rbridge import RSession
    from rbridge.locate import r_home
    from rbridge.packages import install_packages, package_versions

    with RSession() as session:
        if failure := session.start():
            print(f"R cannot run: {failure.message}\n{failure.printed}".strip())
            print("Until it does, `validate` uses the shipped recordings.")
            raise typer.Exit(ExitStatus.NOT_PROVED)
        versions = package_versions(session, ("base", *R_PACKAGES))
        reached = True
        if install and (missing := [name for name in R_PACKAGES if name not in versions]):
            print(f"Installing {', '.join(missing)}.", flush=True)
            reached = install_packages(missing)
            session.close()
            versions = package_versions(session, ("base", *R_PACKAGES))

    print(f"R {versions.pop('base')} at {r_home()}")
    for name in R_PACKAGES:
        print(f"  {name:12} {versions.get(name, 'missing')}")
    if len(versions) == len(R_PACKAGES):
        return
    if not install:
        print("`outlierbench refs --install` installs the missing packages.")
    elif reached:
        print("R's installer failed on the missing packages; its output above says why.")
    else:
        print(
            "R's package repository cannot be reached. Check the network, or options(repos) in your .Rprofile."
        )
    print("Until they are here, their comparisons run on the shipped recordings, and are labelled so.")
    if reached or os.environ.get("CI") == "true":
        raise typer.Exit(ExitStatus.NOT_PROVED)
