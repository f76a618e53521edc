"""Whether Fission has the cluster's DNS domain right. After 1.27 it dials its services by their full names."""

import asyncio
import socket

from controller.config import Config, TrafficSource
from controller.findings import Fix
from controller.fission.install import Install
from nsdash.doctor.check import Check


async def examine(config: Config, install: Install) -> list[Check]:
    """No object says what the domain is, so this asks the cluster's DNS, which only a pod can."""
    if not install.cluster_domain or config.traffic != TrafficSource.DIRECT:
        return []
    short = f"executor.{config.fission_namespace}"
    full = f"{short}.svc.{install.cluster_domain.strip('.')}."
    if await _resolves(full):
        return [Check("dns", "ok", f"{full} resolves.")]
    if not await _resolves(short):
        return []
    message = f"{short} resolves, but {full} does not. Fission dials that name, so cold starts and builds fail."
    return [Check("dns", "error", message, Fix("Set Fission's Helm value clusterDomain to the cluster's DNS domain."))]


async def _resolves(name: str) -> bool:
    try:
        return bool(await asyncio.get_running_loop().getaddrinfo(name, None))
    except (socket.gaierror, UnicodeError):
        return False
