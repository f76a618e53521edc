"""Single sign-on with OpenID Connect: its settings, the provider, the accounts that it makes, and its two views."""
