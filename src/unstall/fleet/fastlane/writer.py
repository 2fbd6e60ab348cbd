"""Creates a case's objects, in an order that Fleet can finish from any point."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from unstall.fleet.fastlane.desired import DesiredDeployment, LeftToFleetError
from unstall.fleet.upstream.option_schema import Fields
from unstall.fleet.upstream.render import API_VERSION
from unstall.fleet.upstream.unsupported import Reason
from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.model.fleet import GROUP, ValuesSecret
from unstall.model.kinds import KINDS, SECRETS, Kind
from unstall.model.meta import Resource
from unstall.model.remedies import LANE_ANNOTATION

CONTENTS = Kind("contents", GROUP, ("v1alpha1",), custom=True)


def write(objects: TypedClient, case: DesiredDeployment) -> str | None:
    """Returns the BundleDeployment's UID, or None if Fleet was quicker.

    It comes last: the agent fails on one whose Content is missing, and without the Secret some
    releases of Fleet never reconcile the Bundle again.
    """
    drawn = case.blueprint
    with _discreet("Content"):
        _ensure_content(objects, drawn.content)
    with _discreet("Secret"):
        if drawn.secret:
            _ensure_secret(objects, drawn.secret, case.home)
    metadata = drawn.deployment["metadata"] | {"annotations": {LANE_ANNOTATION: "true"}}
    body = drawn.deployment | {"metadata": metadata}
    try:
        with _discreet("BundleDeployment"):
            made = objects.create(KINDS["BundleDeployment"], Resource, body, case.home)
    except ConflictError:
        return None
    return made.metadata.uid


def hand_over_secret(objects: TypedClient, case: DesiredDeployment, uid: str) -> None:
    """Older releases name the owner only of a Secret that they create, so it would outlive it."""
    if case.blueprint.secret is None:
        return
    name = case.pair.bundle
    owner = {"apiVersion": API_VERSION, "kind": "BundleDeployment", "name": name, "uid": uid}
    owners = [owner | {"controller": True, "blockOwnerDeletion": True}]
    with suppress(ConflictError), _discreet("Secret"):
        change = {"metadata": {"ownerReferences": owners}}
        objects.patch(SECRETS, Resource, name, change, namespace=case.home)


def _ensure_content(objects: TypedClient, content: Fields) -> None:
    """Its name is its digest, so one that exists is the same."""
    held = objects.get(CONTENTS, Resource, content["metadata"]["name"])
    if held is None:
        with suppress(ConflictError):
            objects.create(CONTENTS, Resource, content)
    elif held.metadata.deletion_timestamp:
        raise LeftToFleetError(Reason.UNSETTLED, "the Content is being deleted")


def _ensure_secret(objects: TypedClient, secret: Fields, home: str) -> None:
    try:
        objects.create(SECRETS, Resource, secret, home)
    except ConflictError:
        held = objects.get(SECRETS, ValuesSecret, secret["metadata"]["name"], home)
        # One with an owner is Fleet's, or is about to be collected with an earlier deployment.
        if held is None or held.data != secret["data"] or held.metadata.owner_references:
            raise LeftToFleetError(Reason.UNSETTLED, "a Secret of that name is there") from None


@contextmanager
def _discreet(kind: str) -> Iterator[None]:
    """A refusal may quote the object, and with it Helm values."""
    try:
        yield
    except ApiError as error:
        raise ClusterError(f"the API server refused the {kind} (HTTP {error.code})") from None
