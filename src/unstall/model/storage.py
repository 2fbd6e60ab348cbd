"""PersistentVolumeClaims and StorageClasses."""

from unstall.model.meta import Record, Resource


class PersistentVolumeClaimSpec(Record):
    storage_class_name: str | None = None
    volume_name: str = ""
    access_modes: tuple[str, ...] = ()


class PersistentVolumeClaimStatus(Record):
    phase: str = ""


class PersistentVolumeClaim(Resource):
    kind: str = "PersistentVolumeClaim"
    spec: PersistentVolumeClaimSpec = PersistentVolumeClaimSpec()
    status: PersistentVolumeClaimStatus = PersistentVolumeClaimStatus()


class StorageClass(Resource):
    kind: str = "StorageClass"
    provisioner: str = ""
    volume_binding_mode: str = ""
