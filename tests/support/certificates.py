"""A throwaway certificate authority."""

import shutil
import subprocess

from tests.support.needs import missing

NEW = ("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2")


class Authority:
    def __init__(self, folder, name="authority"):
        if not shutil.which("openssl"):
            missing("openssl is not on PATH, so the TLS tests cannot run")
        self.folder = folder
        self.certificate, self.key = self._make(
            name, f"/CN={name}", ["basicConstraints=CA:TRUE", "keyUsage=keyCertSign"]
        )

    def issue(self, name, group="tests", address="127.0.0.1"):
        """A certificate and its key, good for a client or for a server at the address."""
        extensions = [f"subjectAltName=IP:{address}", "basicConstraints=CA:FALSE"]
        return self._make(name, f"/CN={name}/O={group}", extensions, "-CA", self.certificate, "-CAkey", self.key)

    def _make(self, name, subject, extensions, *signer):
        certificate, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        command = ["openssl", *NEW, "-subj", subject, "-out", certificate, "-keyout", key, *signer]
        for extension in extensions:
            command += ["-addext", extension]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key
