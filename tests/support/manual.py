"""Follows a page of the manual as its reader would: in a shell, one block after another.

- Each line of an `sh` block must succeed.
- A `console` block has a command that only reads, and some of what it prints. `…` stands for any text.
- A `yaml` block whose first line is a comment is saved as the file that the comment names.
"""

import os
import re
import shlex
import subprocess
from textwrap import dedent

from controller.sandbox import programs
from tests.support.needs import ROOT
from tests.support.product import COMMAND, environment
from tests.support.waiting import until

BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Terminal:
    """A shell in an empty folder, with `nsdash` and with a `kubectl` for one cluster."""

    def __init__(self, folder, kubeconfig, settings):
        self.folder, self.settings = folder, settings
        kubectl = [programs.find("kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", folder / "cache"]
        (folder / "bin").mkdir(parents=True)
        self.provide("kubectl", f'exec {shlex.join(map(str, kubectl))} "$@"')
        self.provide("nsdash", f'exec {shlex.join(COMMAND)} "$@"')

    def provide(self, program, script):
        (self.folder / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / program).chmod(0o700)

    def run(self, command):
        variables = environment(**self.settings) | {"PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env=variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=150,
        )

    def follow(self, page, instead=None, only=("sh", "console", "yaml")):
        """`instead` maps the start of a command to a function that is called with it, in place of the shell."""
        blocks = [(kind, dedent(text)) for kind, text in BLOCK.findall((ROOT / page).read_text()) if kind in only]
        assert blocks, page
        for kind, text in blocks:
            first, *rest = lines = text.splitlines()
            if kind == "console":
                until(lambda first=first, rest=rest: self._prints(first.removeprefix("$ "), rest), what=first)
            elif kind == "yaml":
                (file := self.folder / first.removeprefix("# ")).parent.mkdir(exist_ok=True)
                file.write_text(text)
            else:
                for line in lines:
                    actions = [action for start, action in (instead or {}).items() if line.startswith(start)]
                    (actions[0] if actions else self._succeeds)(line)

    def _succeeds(self, command):
        done = self.run(command)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"

    def _prints(self, command, shown):
        done = self.run(command)
        printed = [" ".join(line.split()) for line in done.stdout.splitlines()]
        for line in filter(str.strip, shown):
            pattern = ".*".join(re.escape(part.strip()) for part in " ".join(line.split()).split("…"))
            assert any(re.fullmatch(pattern, each) for each in printed), f"{line}\n{done.stdout}{done.stderr}"
        return True
