"""Packages from npm that some tests need."""

import subprocess

from tests.support import programs


def installed(directory, why):
    """The `node_modules` for the directory's package.json."""
    modules = directory / "node_modules"
    if not (modules / ".package-lock.json").exists():  # which npm writes last
        argv = [programs.need("npm", why=why), "install", "--ignore-scripts", "--no-audit", "--no-fund"]
        install = subprocess.run(argv, cwd=directory, capture_output=True, text=True, timeout=300)
        if install.returncode:
            programs.missing(f"npm install failed; it is needed {why}:\n{install.stderr}")
    return modules
