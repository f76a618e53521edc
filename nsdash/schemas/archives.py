"""The archives that storagesvc holds."""

from pydantic import BaseModel

from nsdash.schemas.common import Page, Time, described


class Archive(BaseModel):
    id: str = described("The archive's ID in storagesvc.")
    state: str = described("referenced, missing, orphan, new (unreferenced, in its first hour) or unchecked.")
    first_seen: Time = described("When nsdash first knew of it.")
    packages: list[str] = described("The Packages that refer to the archive, each as namespace/name.")


class Archives(Page[Archive]):
    checked_at: Time | None = described("When storagesvc last gave its list.")
    problem: str = described("Why storagesvc could not be asked. Otherwise empty.")
