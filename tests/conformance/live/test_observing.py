"""A read-only install under its chart's account, beside Fission that nobody has labelled anything for."""

from tests.conformance.live.functions import create_environment, create_function, first_answer
from tests.support.receiver import Receiver
from tests.support.waiting import until

OWNERS = {"shop": "payments", "finder": "search"}


def test_it_pages_the_owner_of_a_failing_function_and_no_other(lab, tmp_path):
    with Receiver() as payments, Receiver() as search:
        (tmp_path / "apprise.conf").write_text(f"payments={payments.url}\nsearch={search.url}\n")
        settings = {
            "NSDASH_OBSERVE": "true",
            "NSDASH_OWNER_LABEL": "team",
            "NSDASH_NOTIFY_CONFIG": tmp_path / "apprise.conf",
            "NSDASH_NOTIFY_AFTER": "3s",
        }
        values = {"additionalFissionNamespaces": list(OWNERS)}
        with lab("static", values, OWNERS, ["observe=true"], **settings) as (site, app):
            assert not site.allowed("nsdash:nsdash", "create", "serviceaccounts", "shop")
            for name, owner in OWNERS.items():
                site.patch("Namespace", name, metadata={"labels": {"team": owner}})
                create_environment(site, name)
                create_function(site, name, "poolmgr", "hello")
                assert first_answer(site, f"/{name}/hello")[0] == 200
                app.wait(name, health="ok", owner=owner)

            def deploy(text):
                (site.folder / "code").write_text(text)
                site.shell("fission function update --namespace shop --name hello --code code")

            def calls_until(title):
                until(lambda: site.call("/shop/hello") and title in payments.titles(), 120, title, every=0.5)

            deploy("read /a/file/that/is/not/there")
            calls_until("RequestsFailing in shop")
            assert "fail with 500" in payments.wait("RequestsFailing in shop")["message"]
            deploy("mended")
            calls_until("Over: RequestsFailing in shop")
            assert "shop" not in str(search.messages) and "RequestsFailing" not in str(search.messages)
