"""Finds in the history who made each token and account, and revokes the tokens of those who have left.

The history has only names, and a name can pass from one account to another. So a maker's name is recorded wherever its
line is found, but it is tied to an account, and a token is revoked, only where that is certain.
"""

import re
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db import migrations
from django.db.models import F
from django.utils import timezone

# A row and its line of history are written in one transaction.
SAME_TRANSACTION = timedelta(seconds=30)
BEGINNING = datetime.fromtimestamp(0, UTC)
REASONS = ("TokenCreated", "TokenChanged", "AccountCreated", "AccountChanged", "AccountDeleted", "AccessRecovered")


class History:
    """The first release's lines have no `data`, so this reads their messages."""

    def __init__(self, events):
        self._lines = list(events.filter(namespace=None, reason__in=REASONS).order_by("at", "pk"))

    def since(self, moment, reason):
        return [line for line in self._lines if line.reason == reason and line.at >= moment]

    def about(self, noun, verb, name, moment):
        start = re.compile(rf"{noun} {re.escape(name)}(, with the |\.$|\. )")
        return [line for line in self.since(moment, noun + verb) if start.match(line.message)]

    def renamings_to(self, noun, name, moment):
        """Those lines have only the new name."""
        field = "username" if noun == "Account" else "name"
        changed = re.compile(rf" Changed: ([a-z ]+, )*{field}[,.]")
        return [line for line in self.about(noun, "Changed", name, moment) if changed.search(line.message)]

    def creation(self, noun, name, moment, all_moments):
        """The line of the row that was made at this moment. `all_moments` are those of all rows of its table."""
        line = next(iter(self.since(moment, f"{noun}Created")), None)
        if line is None or line.at > moment + SAME_TRANSACTION:
            return None
        if line in self.about(noun, "Created", name, moment):
            return line
        is_alone = sum(moment <= other <= line.at for other in all_moments) == 1
        return line if is_alone and self.renamings_to(noun, name, line.at) else None

    def takings(self, name, moment):
        """The lines since that moment in which an account may have got this name."""
        recoveries = [line for line in self.since(moment, "AccessRecovered") if f"Account {name}," in line.message]
        return self.about("Account", "Created", name, moment) + self.renamings_to("Account", name, moment) + recoveries

    def account_of(self, line, users, creations):
        """The account that wrote this line, if that is certain. `creations` has the line that made each account."""
        namesake = users.filter(username=line.actor, date_joined__lte=line.at).first()
        if namesake and not self.renamings_to("Account", line.actor, line.at):
            return namesake
        # Or it has been renamed, and was the last to take the actor's name before that line, by being made with it.
        takings = [each for each in self.takings(line.actor, BEGINNING) if each.at <= line.at]
        last = max(takings, key=lambda each: each.at, default=None)
        return next((user for user, creation in creations.items() if creation == last), None)

    def actor_was_deleted(self, line):
        """True if an account of the actor's name was deleted before any other account took that name."""
        deletions = self.about("Account", "Deleted", line.actor, line.at)
        return bool(deletions) and all(each.at > deletions[0].at for each in self.takings(line.actor, line.at))


def record_creators(apps, schema_editor):
    users = apps.get_model(settings.AUTH_USER_MODEL).objects
    tokens, origins = (apps.get_model("access", name).objects for name in ("Token", "AccountOrigin"))
    history = History(apps.get_model("controller", "Event").objects)

    joined = list(users.values_list("date_joined", flat=True))
    creations = {
        user: line
        for user in users.exclude(username__startswith="sso:")
        if (line := history.creation("Account", user.username, user.date_joined, joined))
    }
    for user, line in creations.items():
        creator = {"created_by": history.account_of(line, users, creations), "created_by_name": line.actor[:150]}
        origins.update_or_create(user=user, defaults=creator)

    created = list(tokens.values_list("created_at", flat=True))
    for token in tokens.exclude(name="local-cli"):
        if line := history.creation("Token", token.name, token.created_at, created):
            token.created_by, token.created_by_name = history.account_of(line, users, creations), line.actor[:150]
            token.save()
            if token.created_by and not token.created_by.is_active:
                revoke(apps, token, "disabled")
            elif not token.created_by and history.actor_was_deleted(line):
                revoke(apps, token, "deleted")


def revoke(apps, token, happened):
    now = timezone.now()
    if token.revoked or (token.expires_at and token.expires_at <= now):
        return
    token.revoked = True
    token.save()
    scope = sorted(token.namespaces.values_list("name", flat=True)) if token.limited else None
    apps.get_model("controller", "Event").objects.create(
        at=now,
        hour=int(now.timestamp() // 3600),
        actor="nsdash",
        reason="TokenRevoked",
        message=f"Token {token.name}. The account that made it, {token.created_by_name}, was {happened}.",
        data={"name": token.name, "role": token.role, "namespaces": scope},
    )
    apps.get_model("access", "Revision").objects.update(number=F("number") + 1)  # Open sockets look again.


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0004_creators_and_confirmation"),
        ("controller", "0007_finding_life_and_notifications"),
    ]

    operations = [migrations.RunPython(record_creators, migrations.RunPython.noop)]
