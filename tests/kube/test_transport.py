import pytest
import urllib3

from unstall.kube import proxy, transport
from unstall.kube.kubeconfig import AuthInfo, ClusterConfig, Context


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("api.corp.invalid", "", True),
        ("api.corp.invalid", "other, .corp.invalid", False),
        ("api.corp.invalid", "corp.invalid", False),
        ("api.notcorp.invalid", "corp.invalid", True),
        ("api.corp.invalid:6443", "api.corp.invalid:6443", False),
        ("api.corp.invalid:6443", "api.corp.invalid:443", True),
        ("192.0.2.7:6443", "192.0.2.0/24", False),
        ("192.0.2.7:6443", "198.51.100.0/24,2001:db8::/32", True),
        ("[2001:db8::1]", "2001:db8::/32", False),
        ("api.corp.invalid", "*", False),
        ("localhost", "", False),
    ],
)
def test_no_proxy(monkeypatch, server, no_proxy, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.delenv("no_proxy", raising=False)
    url = urllib3.util.parse_url(f"https://{server}")
    assert bool(proxy.environment_proxy(url)) is proxied


@pytest.mark.parametrize(
    ("server", "authorization"),
    [("http://api.invalid", ""), ("http://[::1]:8001", "Bearer t"), ("api.invalid", "Bearer t")],
)
def test_credentials_stay_off_unencrypted_networks(server, authorization):
    context = Context(ClusterConfig(server), AuthInfo(token="t"), "default")
    assert transport.Transport(context).credentials.authorization == authorization
