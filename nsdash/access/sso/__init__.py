"""Single sign-on with OpenID Connect: the provider, the accounts that it vouches for, and the two views."""
