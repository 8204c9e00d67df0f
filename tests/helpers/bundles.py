# SPDX-License-Identifier: GPL-2.0
"""What "o2ibctl bundle" writes."""
import tarfile


def members(path):
    with tarfile.open(path) as archive:
        return {member.name.partition("/")[2]:
                archive.extractfile(member).read().decode()
                for member in archive}
