# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl bundle" writes."""
import tarfile

from labkit import host


def members(path):
    with tarfile.open(path) as archive:
        return {member.name.partition("/")[2]:
                archive.extractfile(member).read().decode()
                for member in archive}


def double(tmp_path_factory, name, *parts):
    """Links a program of tests/doubles with these parts of the command."""
    host.call("make", "-s", "tools")
    objects = host.CHECKOUT / "build/obj/tools"
    path = tmp_path_factory.mktemp(name) / name
    host.call("ar", "rc", f"{path}.a", *objects.glob("common/**/*.o"))
    host.call("gcc", "-D_GNU_SOURCE", "-I.", "-Itools", "-o", path,
              f"tests/doubles/{name}_main.c",
              *(objects / f"o2ibctl/bundle/{part}.o" for part in parts),
              f"{path}.a", "-ljson-c", "-ldl")
    return path
