"""Creates a pair's objects, in an order that Fleet can finish from any point."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from unstall.fleet.fastlane.desired import DesiredDeployment, LeftToFleetError
from unstall.fleet.upstream.option_schema import Unstructured
from unstall.fleet.upstream.render import API_VERSION
from unstall.fleet.upstream.unsupported import SkipReason
from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.model.fleet import GROUP, ValuesSecret
from unstall.model.kinds import KINDS, SECRETS, Kind
from unstall.model.meta import Resource
from unstall.model.remedies import LANE_ANNOTATION

CONTENTS = Kind("contents", GROUP, ("v1alpha1",), custom=True)


def write(objects: TypedClient, desired: DesiredDeployment) -> str | None:
    """Create the objects, and return the BundleDeployment's UID, or None if Fleet was quicker.

    It comes last: the agent fails on one whose Content is missing, and without the Secret some
    releases of Fleet never reconcile the Bundle again.
    """
    rendered = desired.rendered
    with _redact_errors("Content"):
        _ensure_content(objects, rendered.content)
    with _redact_errors("Secret"):
        if rendered.secret:
            _ensure_secret(objects, rendered.secret, desired.namespace)
    metadata = rendered.deployment["metadata"] | {"annotations": {LANE_ANNOTATION: "true"}}
    body = rendered.deployment | {"metadata": metadata}
    try:
        with _redact_errors("BundleDeployment"):
            made = objects.create(KINDS["BundleDeployment"], Resource, body, desired.namespace)
    except ConflictError:
        return None
    return made.metadata.uid


def set_secret_owner(objects: TypedClient, desired: DesiredDeployment, uid: str) -> None:
    """Make the BundleDeployment the owner of its Secret, so that they are deleted together.

    Older releases set the owner only of a Secret that they create.
    """
    if desired.rendered.secret is None:
        return
    name = desired.pair.bundle
    owner = {"apiVersion": API_VERSION, "kind": "BundleDeployment", "name": name, "uid": uid}
    owners = [owner | {"controller": True, "blockOwnerDeletion": True}]
    with suppress(ConflictError), _redact_errors("Secret"):
        change = {"metadata": {"ownerReferences": owners}}
        objects.patch(SECRETS, Resource, name, change, namespace=desired.namespace)


def _ensure_content(objects: TypedClient, content: Unstructured) -> None:
    """Create the Content if it is missing. Its name is its digest, so one that exists is equal."""
    existing = objects.get(CONTENTS, Resource, content["metadata"]["name"])
    if existing is None:
        with suppress(ConflictError):
            objects.create(CONTENTS, Resource, content)
    elif existing.metadata.deletion_timestamp:
        raise LeftToFleetError(SkipReason.UNSETTLED, "the Content is being deleted")


def _ensure_secret(objects: TypedClient, secret: Unstructured, namespace: str) -> None:
    try:
        objects.create(SECRETS, Resource, secret, namespace)
    except ConflictError:
        existing = objects.get(SECRETS, ValuesSecret, secret["metadata"]["name"], namespace)
        # One with an owner is Fleet's, or is about to be collected with an earlier deployment.
        if (
            existing is None
            or existing.data != secret["data"]
            or existing.metadata.owner_references
        ):
            raise LeftToFleetError(SkipReason.UNSETTLED, "a Secret of that name is there") from None


@contextmanager
def _redact_errors(kind: str) -> Iterator[None]:
    """Drop the server's message from an ApiError, since it may quote Helm values."""
    try:
        yield
    except ApiError as error:
        raise ClusterError(f"the API server refused the {kind} (HTTP {error.code})") from None
