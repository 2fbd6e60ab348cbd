"""The objects of the chart's guards, which neither Helm nor Argo CD removes."""

from contextlib import suppress

from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.kinds import KINDS, Kind

IPAM, DRA = "unstall-ipam-guard", "unstall-dra-guard"
ACCOUNTS = Kind("serviceaccounts")

_RBAC, _ADMISSION = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
_NAMESPACED = (KINDS["Deployment"], ACCOUNTS, Kind("rolebindings", _RBAC), Kind("roles", _RBAC))
_OF_THE_CLUSTER = (Kind("clusterrolebindings", _RBAC), Kind("clusterroles", _RBAC))
_POLICIES = (
    Kind("validatingadmissionpolicybindings", _ADMISSION),
    Kind("validatingadmissionpolicies", _ADMISSION),
)


def remove(objects: TypedClient, name: str, namespace: str) -> None:
    """Delete all objects of one guard. Its policy goes last, since that limits its rights."""
    for kind in (*_NAMESPACED, *_OF_THE_CLUSTER, *_POLICIES):
        try:
            with suppress(ConflictError):  # there is none
                objects.delete(kind, name, namespace=namespace if kind in _NAMESPACED else "")
        except ApiError as error:
            if not error.no_such_kind:  # as for policies, before Kubernetes 1.30
                raise
