"""Fills in the admin's forms as a browser does: it sends back all that the page holds, with some changes."""

from html.parser import HTMLParser


class Form(HTMLParser):
    """The last form of a page that posts."""

    def __init__(self, client, response):
        super().__init__()
        assert response.status_code == 200, response.text
        self.client, self.path, self.text = client, response.wsgi_request.get_full_path(), response.text
        self.fields, self._select, self._posts = {}, "", False
        self.feed(self.text)

    @classmethod
    def open(cls, client, path):
        return cls(client, client.get(path))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag == "form":
            self._posts = attributes.get("method") == "post"
            self.fields = {} if self._posts else self.fields
        elif not self._posts:
            return
        elif tag == "select":
            self._select = name
        elif tag == "option" and "selected" in attributes:
            self.fields.setdefault(self._select, []).append(attributes["value"])
        elif tag == "input" and name and kind != "submit" and (kind != "checkbox" or "checked" in attributes):
            self.fields.setdefault(name, []).append(attributes.get("value", "on" if kind == "checkbox" else ""))

    def submit(self, **changes):
        """False unticks a box."""
        sent = {name: value for name, value in (self.fields | changes).items() if value is not False}
        return self.client.post(self.path, sent, follow=True)
