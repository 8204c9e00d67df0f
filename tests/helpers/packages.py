# SPDX-License-Identifier: GPL-2.0
"""This project's packages, and modules that pass for another build's."""
import re
import shutil
import struct
from pathlib import Path

from labkit import host

from .image import make, run


def build(kind, folder, revision, *words):
    """The packages of one revision, by part."""
    said = make(kind, f"REVISION={revision}", *words).stdout
    paths = [host.CHECKOUT / line for line in said.splitlines()
             if line.startswith("build/packages/")]
    return {path.name.replace("_", "-").split("-")[1]:
            Path(shutil.move(path, folder)) for path in paths}


def install(packages, parts, folder="/tmp/shared"):
    return "dpkg -i " + " ".join(f"{folder}/{packages[part].name}"
                                 for part in parts.split())


def pack(folder, name, deb, **scripts):
    (folder / "DEBIAN").mkdir()
    (folder / "DEBIAN/control").write_text(
        f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: none\n"
        "Description: for a test\n")
    for script, text in scripts.items():
        (folder / "DEBIAN" / script).write_text(f"#!/bin/sh -e\n{text}\n")
        (folder / "DEBIAN" / script).chmod(0o755)
    run("dpkg-deb", "-Znone", "--build", folder, deb)


def replace(path, data):
    """Another image may share the file."""
    path.unlink(missing_ok=True)
    path.write_bytes(data)


def from_other_source(module):
    source = run("modinfo", "-F", "srcversion", module).stdout.strip().encode()
    assert source
    return module.read_bytes().replace(source, source[::-1])


def change_version(module, symbol, listing="--show-exports", copy=None):
    symbols = run("modprobe", listing, module).stdout
    crc = int(re.search(rf"(\w+)\t{symbol}$", symbols, re.M)[1], 16)
    data = module.read_bytes()
    assert struct.pack("<I", crc) in data
    replace(copy or module, data.replace(struct.pack("<I", crc),
                                         struct.pack("<I", crc ^ 1)))
