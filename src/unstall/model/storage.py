"""PersistentVolumeClaims, PersistentVolumes, VolumeAttachments and StorageClasses."""

from unstall.model.masking import mask_fields
from unstall.model.meta import LabelSelector, NodeSelector, Present, Quantity, Record, Resource


class VolumeResources(Record):
    requests: dict[str, Quantity] = {}


class PersistentVolumeClaimSpec(Record):
    storage_class_name: str | None = None  # None asks for the default class, and "" for none
    volume_name: str = ""
    access_modes: tuple[str, ...] = ()
    resources: VolumeResources = VolumeResources()
    volume_mode: str = ""
    selector: LabelSelector | None = None


class VolumeStatus(Record):
    phase: str = ""


class PersistentVolumeClaim(Resource):
    """A claim. `used_by` has the pods that `kubectl describe` lists for it."""

    kind: str = "PersistentVolumeClaim"
    spec: PersistentVolumeClaimSpec = PersistentVolumeClaimSpec()
    status: VolumeStatus = VolumeStatus()
    used_by: tuple[str, ...] = ()


class ClaimReference(Record):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class VolumeNodeAffinity(Record):
    required: NodeSelector | None = None


class CsiSource(Record):
    driver: str = ""

    def __post_init__(self) -> None:
        mask_fields(self, "driver")


class PersistentVolumeSpec(Record):
    """What decides a binding. Of its source only the driver is kept, as options may be secret."""

    storage_class_name: str = ""
    capacity: dict[str, Quantity] = {}
    access_modes: tuple[str, ...] = ()
    volume_mode: str = ""
    claim_ref: ClaimReference | None = None
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    csi: CsiSource = CsiSource()


class PersistentVolume(Resource):
    kind: str = "PersistentVolume"
    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: VolumeStatus = VolumeStatus()


class AttachmentSource(Record):
    persistent_volume_name: str = ""


class VolumeAttachmentSpec(Record):
    attacher: str = ""
    node_name: str = ""
    source: AttachmentSource = AttachmentSource()

    def __post_init__(self) -> None:
        mask_fields(self, "attacher")


class VolumeAttachmentStatus(Record):
    attached: bool = False
    attach_error: Present | None = None


class VolumeAttachment(Resource):
    """A request to a CSI driver to attach a volume to a node."""

    kind: str = "VolumeAttachment"
    spec: VolumeAttachmentSpec = VolumeAttachmentSpec()
    status: VolumeAttachmentStatus = VolumeAttachmentStatus()


class TopologyLabel(Record):
    key: str = ""
    values: tuple[str, ...] = ()


class TopologyTerm(Record):
    match_label_expressions: tuple[TopologyLabel, ...] = ()


class StorageClass(Resource):
    kind: str = "StorageClass"
    provisioner: str = ""
    volume_binding_mode: str = ""
    allowed_topologies: tuple[TopologyTerm, ...] = ()

    @property
    def is_default(self) -> bool:
        """Whether it is given to the claims that name no class."""
        return self.metadata.annotations.default_class == "true"
