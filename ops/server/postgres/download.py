"""A script that installs conda-forge's PostgreSQL: `download.py MAJOR PREFIX`. A failure's cause goes to stdout."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler


async def install(major: str, prefix: Path) -> None:
    scratch = prefix / "downloads"
    packages = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major}.*"],
        gateway=rattler.Gateway(cache_dir=scratch / "index", show_progress=True),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=scratch / "packages", show_progress=True)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(0)  # without waiting on rattler's threads
