"""Which servers a connection trusts, and the certificate that it shows them."""

import ssl
import tempfile
from pathlib import Path
from typing import Any

import urllib3
from urllib3 import exceptions

from unstall.kube import credentials
from unstall.kube.kubeconfig import ClusterConfig
from unstall.model.errors import UsageError

# How TLS reports that the peer went away. A refused certificate is none of these.
CUTS = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError)


class CutInHandshakeError(exceptions.HTTPError):
    """The connection ended before a request was sent."""


class _HandshakeConnection(urllib3.connection.HTTPSConnection):
    def connect(self) -> None:
        try:
            super().connect()
        except (*CUTS, ConnectionError):
            raise CutInHandshakeError("the connection was cut during the TLS handshake") from None


class _HandshakePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _HandshakeConnection


def detect_handshake_cuts(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    """Make a pool raise CutInHandshakeError, which urllib3 does not tell from a later cut."""
    manager.pool_classes_by_scheme = {"http": urllib3.HTTPConnectionPool, "https": _HandshakePool}
    return manager


def pool_options(cluster: ClusterConfig, certificate: bytes) -> dict[str, Any]:
    """Return urllib3's TLS options for a cluster and a client certificate."""
    # Not the default context: from Python 3.13 that refuses the authorities of older clusters.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if cluster.insecure_skip_tls_verify:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
        urllib3.disable_warnings(exceptions.InsecureRequestWarning)
    else:
        _load_authority(tls, cluster)
    if certificate:
        _load_client_certificate(tls, certificate)
    return {
        "ssl_context": tls,
        "cert_reqs": tls.verify_mode,
        "server_hostname": cluster.tls_server_name or None,
    }


def _load_authority(tls: ssl.SSLContext, cluster: ClusterConfig) -> None:
    what = "certificate authority"
    pem = credentials.read_data_or_file(
        cluster.certificate_authority, cluster.certificate_authority_data, what
    )
    try:
        if pem:
            tls.load_verify_locations(cadata=pem.decode("ascii", errors="ignore"))
        else:
            tls.load_default_certs()
    except (ssl.SSLError, ValueError):
        raise UsageError(f"the kubeconfig's {what} is not a PEM certificate") from None


def _load_client_certificate(tls: ssl.SSLContext, certificate: bytes) -> None:
    try:
        # `ssl` loads keys only from files. This one is private, and gone at once.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "client.pem")
            path.write_bytes(certificate)
            tls.load_cert_chain(path, password="")
    except ssl.SSLError:
        raise UsageError("the client certificate and key are not a matching PEM pair") from None
    except OSError as error:
        raise UsageError(f"cannot load the client certificate: {error.strerror}") from None
