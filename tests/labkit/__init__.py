# SPDX-License-Identifier: GPL-2.0
"""QEMU guests joined by Soft-RoCE. See docs/dev/lab.md."""
from .command import Command, CommandFailed, CommandTimeout, Result
from .config import Config
from .host import LabError
from .lab import Lab
from .node import Node

__all__ = ["Command", "CommandFailed", "CommandTimeout", "Config", "Lab",
           "LabError", "Node", "Result"]
