import pytest

from nsdash.text.pasted_requests import read_request


@pytest.mark.parametrize(
    ("typed", "parts"),
    [
        ("/a?x=1", ("", "", "/a")),
        (" HTTPS://u@h:81/a%20b#c ", ("", "h:81", "/a%20b")),
        ("example.com/a/", ("", "example.com", "/a/")),
        ("localhost:8888/a", ("", "localhost:8888", "/a")),
        ("http://h", ("", "h", "/")),
        ("reports/daily", ("", "", "/reports/daily")),
        ("checkout?next=a.b", ("", "", "/checkout")),
        ("$FISSION_ROUTER/a", ("", "", "/a")),
        ("//a", ("", "", "//a")),
        ("'https://h/a'", ("", "h", "/a")),
        ('"https://h/a?b=1&c=2"', ("", "h", "/a")),
        ("\u201c/a\u201d", ("", "", "/a")),
        ("<https://h/a>", ("", "h", "/a")),
        ("POST /a HTTP/1.1", ("POST", "", "/a")),
        ("curl h/a", ("GET", "h", "/a")),
        ("$ curl -sXput 'http://h/a' | jq .", ("PUT", "h", "/a")),
        (
            "curl -H 'Host: shop.example' \\\n  -d '{\"to\": \"http://x/y\"}' http://10.0.0.1/a",
            ("POST", "shop.example", "/a"),
        ),
        ("curl --max-time 3 -I --url https://h/a", ("HEAD", "h", "/a")),
        ("curl -G --data-urlencode a=b https://h/a", ("GET", "h", "/a")),
        ("curl -o out.txt http://$FISSION_ROUTER/a", ("GET", "", "/a")),
    ],
)
def test_requests_as_people_paste_them(typed, parts):
    assert read_request(typed) == parts


@pytest.mark.parametrize(
    ("typed", "cause"), [("curl -s -X POST", "no URL"), ("curl 'h/a", "quot"), ("http://[", "IPv6")]
)
def test_what_is_no_request_says_why(typed, cause):
    with pytest.raises(ValueError, match=cause):
        read_request(typed)
