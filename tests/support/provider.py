"""A real OpenID provider on loopback: Django OAuth Toolkit, which shares no code with nsdash's client.

It checks the client's secret, the redirect address and PKCE. The file people.json, which a test writes, has
each person's claims. Those under `forged` then replace claims of the ID token, to make a bad one.

As a program, it takes its folder, its port and the client's redirect address.
"""

import json
import sys
from pathlib import Path

from controller.sandbox.processes import Process, free_port
from tests.support.product import environment, session

CLIENT_ID, CLIENT_SECRET = "nsdash", "the client's secret"
SIGN_IN = """<!DOCTYPE html><title>Provider</title><link rel="icon" href="data:,">
<form method="post"><label>Who are you? <input name="name"></label><button>Go on</button></form>"""
urlpatterns = []


class Provider:
    def __init__(self, folder, redirect_uri):
        port = free_port()
        self.issuer, self._people, self._file = f"http://localhost:{port}/o", {}, folder / "people.json"
        command = [sys.executable, "-m", __name__, folder, port, redirect_uri]
        self.process = Process(command, folder / "provider.log", env=environment())
        self.settings = {
            "NSDASH_OIDC_ISSUER": self.issuer,
            "NSDASH_OIDC_CLIENT_ID": CLIENT_ID,
            "NSDASH_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.stop()

    def start(self):
        self.process.start(lambda: session().get(f"{self.issuer}/.well-known/openid-configuration").ok)

    def know(self, name, **claims):
        self._people[name] = claims
        self._file.write_text(json.dumps(self._people))


def _configure(folder):
    import django
    from django.conf import settings
    from jwcrypto.jwk import JWK

    key = JWK.generate(kty="RSA", size=2048)  # A new one at each start, as when a provider rotates its key.
    scopes = {name: name for name in ("openid", "profile", "email", "groups")}
    settings.configure(
        SECRET_KEY="only for tests",
        ALLOWED_HOSTS=["localhost"],
        ROOT_URLCONF="__main__",
        LOGIN_URL="/who/",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "provider.sqlite3"}},
        INSTALLED_APPS=[*(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions")), "oauth2_provider"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "OIDC_RSA_PRIVATE_KEY": key.export_to_pem(private_key=True, password=None).decode(),
            "PKCE_REQUIRED": True,
            "SCOPES": scopes,
            "OAUTH2_VALIDATOR_CLASS": "__main__.Validator",
        },
    )
    django.setup()


def _validator(folder):
    from oauth2_provider.oauth2_validators import OAuth2Validator

    def person(request):
        return json.loads((folder / "people.json").read_text())[request.user.username]

    class Validator(OAuth2Validator):
        oidc_claim_scope = OAuth2Validator.oidc_claim_scope | {"groups": "groups"}

        def get_additional_claims(self, request):
            claims = {name: value for name, value in person(request).items() if name != "forged"}
            return {"preferred_username": request.user.username} | claims

        def get_id_token_dictionary(self, token, token_handler, request):
            claims, expires = super().get_id_token_dictionary(token, token_handler, request)
            claims |= person(request).get("forged", {})
            return {name: value for name, value in claims.items() if value is not None}, expires

    return Validator


def _serve(port, redirect_uri):
    from django.contrib.auth import login
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.http import HttpResponse
    from django.shortcuts import redirect
    from django.urls import include, path
    from oauth2_provider.models import Application

    def who(request):
        if request.method == "GET":
            return HttpResponse(SIGN_IN)
        login(request, User.objects.get_or_create(username=request.POST["name"])[0])
        return redirect(request.GET["next"])

    urlpatterns.extend([path("who/", who), path("o/", include("oauth2_provider.urls"))])
    call_command("migrate", verbosity=0)
    client = {
        "client_secret": CLIENT_SECRET,
        "client_type": "confidential",
        "authorization_grant_type": "authorization-code",
        "redirect_uris": redirect_uri,
        "algorithm": "RS256",
        "skip_authorization": True,
    }
    Application.objects.get_or_create(client_id=CLIENT_ID, defaults=client)
    call_command("runserver", f"127.0.0.1:{port}", "--noreload")


if __name__ == "__main__":
    _configure(Path(sys.argv[1]))
    Validator = _validator(Path(sys.argv[1]))
    _serve(*sys.argv[2:])
