"""The names of the taints, conditions, labels and annotations that the remedies use.

The remedies write them, and the rules read them to explain a stall.
"""

from enum import StrEnum

GROUP = "unstall.io"

# cluster-autoscaler knows these prefixes. Karpenter takes any key that its NodePool lists.
START_TAINT = "startup-taint.cluster-autoscaler.kubernetes.io/unstall-gate"
EXHAUSTED_TAINT = "status-taint.cluster-autoscaler.kubernetes.io/unstall-no-addresses"
DEADLOCK_TAINT = "status-taint.cluster-autoscaler.kubernetes.io/unstall-dra-deadlock"
# Each marks its taint as ours under any key, so it is nothing that an operator would choose.
EXHAUSTED_VALUE, DEADLOCK_VALUE = "unstall-no-addresses", "unstall-dra-deadlock"

ADDRESSES = f"{GROUP}/AddressesAvailable"
QUOTAS = f"{GROUP}/ExclusiveCPUQuotasLifted"
DEADLOCK = f"{GROUP}/DRADeadlocked"
MARKING = ("gate", "cpu", "dra")  # the remedies that leave any of these on a Node

KEEP_QUOTA = f"{GROUP}/keep-cpu-quota"  # an annotation of a pod, with the value "true"
LANE_ANNOTATION = f"{GROUP}/fast-lane"  # on a BundleDeployment that was written ahead of Fleet
CONTROLLER_LEASE = "unstall-controller"
CANARY_LABEL = f"{GROUP}/dra-canary"


class AddressesReason(StrEnum):
    """The reasons of the condition ADDRESSES."""

    AVAILABLE = "Available"  # True
    NOT_COUNTED = "NotCounted"  # True: a plugin that cannot be counted has its configuration
    FAILED_OPEN = "FailedOpen"  # True: the source or the CNI folder could not be read
    NO_CNI_CONFIG = "NoCNIConfig"  # False
    TOO_FEW = "TooFewAddresses"  # False: a new node has yet to get the wanted number
    EXHAUSTED = "Exhausted"  # False: the node had addresses, and ran out
    UNREADABLE = "SourceUnreadable"  # Unknown


class QuotasReason(StrEnum):
    """The reasons of the condition QUOTAS. A node that needs no lifting has no condition."""

    LIFTED = "Lifted"  # True
    FAILED = "CannotLift"  # False
    UNREADABLE = "StateUnreadable"  # Unknown


class DeadlockReason(StrEnum):
    """The reasons of the condition DEADLOCK. An unaffected kubelet has no condition."""

    FOUND = "IdleDeadlock"  # True
    CLEAR = "NoDeadlock"  # False
    UNREADABLE = "DumpUnreadable"  # Unknown
