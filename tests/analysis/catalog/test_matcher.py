import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstall.analysis.catalog import causes, frame_of, match
from unstall.analysis.catalog.normalise import blank_names

ID = "4f1c" * 16
UID = "1938fc21-7634-4aea-8774-6a33bf2aac3d"
RPC = "rpc error: code = Unknown desc = "
SANDBOX = f"Failed to create pod sandbox: {RPC}"
CONTAINERD = (
    f'{SANDBOX}failed to setup network for sandbox "{ID}": plugin type="any" failed (add): '
)
MULTUS = f'{CONTAINERD}[shop/till/{UID}:dock]: error adding container to network "dock": '
DOCKERSHIM = f'{SANDBOX}[failed to set up sandbox container "{ID}" network for pod "till": networkPlugin cni failed to set up pod "till_shop" network: '
CLEAN_UP = f', failed to clean up sandbox container "{ID}" network for pod "till": networkPlugin cni failed to teardown pod "till_shop" network: '
PULL = f'Failed to pull image "shop/till:1": {RPC}'
RESOLVE = f'{PULL}failed to pull and unpack image "docker.io/shop/till:1": failed to resolve reference "docker.io/shop/till:1": '
MOUNT = 'MountVolume.SetUp failed for volume "data" : '
ATTACH = 'AttachVolume.Attach failed for volume "pvc-1" : '
RUNC = "Error: failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: "
CREATE = 'Error creating: pods "till-" is forbidden: '
API = 'Get "https://[10.96.0.1]:443/api/v1/namespaces/shop/pods/till?timeout=1m0s": '

# By reason, the cause of each message. Together they trace the borders between causes.
BORDERS = {
    "FailedCreatePodSandBox": {
        f"{CONTAINERD}error getting pod: {API}dial tcp 10.96.0.1:443: connect: connection refused": "network/cni-api-unreachable",
        f"{CONTAINERD}{API}dial tcp 127.0.0.1:6443: connect: connection refused": "network/cni-api-unreachable",
        f"{CONTAINERD}error getting ClusterInformation: {API}Service Unavailable": "network/cni-api-unreachable",
        f"{CONTAINERD}{API}tls: failed to verify certificate: x509: certificate has expired": "network/cni-unauthorized",
        f'{CONTAINERD}pods "till" is forbidden: User "system:serviceaccount:kube-system:multus" cannot get resource "pods"': "network/cni-unauthorized",
        f"{CONTAINERD}Unauthorized": "network/cni-unauthorized",
        f'{CONTAINERD}unable to allocate IP address: Post "http://127.0.0.1:6784/ip/{ID}": dial tcp 127.0.0.1:6784: connect: connection refused': "network/cni-not-ready",
        f'{CONTAINERD}CmdAdd (shim): failed to send CNI request: Post "http://dummy/cni": dial unix /run/multus/multus.sock: connect: connection refused': "network/cni-not-ready",
        f'{CONTAINERD}IPAM Invoker Add failed with error: Post "http://localhost:10090/network/requestipconfigs": dial tcp [::1]:10090: connect: connection refused': "network/cni-not-ready",
        f"{CONTAINERD}failed to load flannel 'subnet.env' file: open /run/flannel/subnet.env: no such file or directory": "network/cni-not-ready",
        f"{CONTAINERD}unable to allocate IP via local cilium agent: [POST /ipam][502] postIpamFailure  range is full": "network/ip-exhausted",
        f"{CONTAINERD}unable to create endpoint: Cilium API client timeout exceeded": "network/dataplane-stalled",
        f"{MULTUS}CNI request failed with status 400: '[shop/till {ID}] failed to get pod annotation: timed out waiting for annotations: context deadline exceeded": "network/dataplane-stalled",
        f"{MULTUS}error at storage engine: k8s get error: context deadline exceeded": "network/ipam-contention",
        f"{MULTUS}error at storage engine: {API}dial tcp 10.96.0.1:443: i/o timeout": "network/cni-api-unreachable",
        f"{MULTUS}failed to create macvlan: address already in use": "network/address-conflict",
        f"{MULTUS}Link not found": "network/attachment-misconfigured",
        f"{MULTUS}device or resource busy": "network/attachment-misconfigured",
        f'{MULTUS}failed to lookup vf device "": Link not found': "network/sriov-vf-missing",
        f'{MULTUS}failed to set up IPAM plugin type "whereabouts" from the device "ib0": error at storage engine: Could not allocate IP in range': "network/ip-exhausted",
        f'{CONTAINERD}cannot find a network-attachment-definition (dock) in namespace (shop): network-attachment-definitions.k8s.cni.cncf.io "dock" is forbidden: User "multus" cannot get': "network/cni-unauthorized",
        f'{SANDBOX}failed to get sandbox image "registry.k8s.io/pause:3.9": failed to pull image: 401 Unauthorized': "sandbox/pause-image",
        f'{SANDBOX}failed pulling image "k8s.gcr.io/pause:3.1": no matching manifest for windows/amd64': "sandbox/pause-image",
        f'{SANDBOX}failed to get sandbox image "registry.k8s.io/pause:3.9": write /var/lib/containerd/x: no space left on device': "node/disk-full",
        f"{SANDBOX}OCI runtime create failed: could not create session key: disk quota exceeded": "node/kernel-limit",
        f'{SANDBOX}container init caused \\"read init-p: connection reset by peer\\": unknown': "sandbox/memory-limit-too-low",
        f"{SANDBOX}cri-o configured with cgroupfs cgroup manager, but received systemd slice as parent: /kubepods.slice": "sandbox/cgroup-driver-mismatch",
        f"{SANDBOX}Kubelet may be retrying requests that are timing out in CRI-O due to system load: context deadline exceeded": "sandbox/timeout",
        f"{CONTAINERD}netplugin failed with no error message": None,
        f'{DOCKERSHIM}netplugin failed but error parsing its diagnostic message "": unexpected end of JSON input': None,
    },
    "Failed": {
        f"{RESOLVE}pull access denied, repository does not exist or may require authorization": "image/auth",
        f"{RESOLVE}unexpected status from HEAD request to https://registry.example/v2/till/manifests/1: 403 Forbidden": "image/auth",
        f'{RESOLVE}failed to authorize: failed to fetch anonymous token: Get "https://auth.example/token": dial tcp: lookup auth.example: i/o timeout': "image/registry-unreachable",
        f"{RESOLVE}failed to authorize: failed to fetch oauth token: unexpected status: 503 Service Unavailable": "image/registry-unreachable",
        f'{RESOLVE}failed to do request: Head "https://registry.example/v2/": net/http: TLS handshake timeout': "image/registry-unreachable",
        f'{RESOLVE}failed to do request: Head "https://registry.example/v2/": context deadline exceeded': "image/registry-unreachable",
        f"{PULL}code = NotFound desc = no match for platform in manifest: not found, failed to fetch anonymous token: 401 Unauthorized": "image/wrong-platform",
        f"{PULL}failed to copy: context deadline exceeded": "image/slow-pull",
        f"{PULL}Error response from daemon: toomanyrequests: Rate exceeded": "image/rate-limited",
        f"{PULL}Error response from daemon: manifest for shop/till:1 not found": "image/not-found",
        f"{PULL}no matching manifest for linux/arm64/v8 in the manifest list entries": "image/wrong-platform",
        f"{PULL}failed to register layer: write /usr/lib/x: no space left on device": "node/disk-full",
        f"{PULL}failed commit on ref: content digest sha256:{ID}: not found": None,
        f'{RUNC}exec: "sh -c too many open files": executable file not found in $PATH: unknown': "container/bad-command",
        f'{RUNC}error during container init: error mounting "/x" to rootfs at "/y": no such file or directory': "volumes/mount-failed",
        f"{RUNC}error during container init: error running hook #0: exit status 1, stdout: , stderr: Auto-detected mode as 'legacy'": "devices/driver-broken",
        'Error: configmap "till" not found': "container/env-missing",
        "Error: context deadline exceeded": "container/create-timeout",
        "Error: failed to sync secret cache: timed out waiting for the condition": None,
        "Error: ErrImagePull": None,
        "Error: ImagePullBackOff": None,
    },
    "BackOff": {
        'Back-off pulling image "shop/till:1"': None,
        f'Back-off pulling image "shop/till:1": ErrImagePull: {RPC}docker.io/shop/till:1: not found': "image/not-found",
        f"Back-off restarting failed container till in pod till_shop({UID})": None,
    },
    "FailedMount": {
        f'{MOUNT}secret "db" not found': "volumes/config-missing",
        f'{MOUNT}{RPC}failed to mount secrets store objects for pod shop/till, err: secret "db" not found': "volumes/mount-failed",
        f"{MOUNT}mount failed: exit status 32 Output: mount.nfs: Connection timed out": "volumes/mount-failed",
        f"{MOUNT}write /var/lib/kubelet/pods/{UID}/token: no space left on device": "node/disk-full",
        f"{MOUNT}Failed to add /run/systemd/ask-password to directory watch: inotify: No space left on device": "node/kernel-limit",
        f"{MOUNT}mount error(11): Resource temporarily unavailable": "volumes/mount-failed",
        f'{MOUNT}object "shop"/"db" not registered': None,
        f"{MOUNT}failed to sync configmap cache: timed out waiting for the condition": None,
        f"{MOUNT}rpc error: code = DeadlineExceeded desc = context deadline exceeded": None,
        "Unable to attach or mount volumes: unmounted volumes=[data], unattached volumes=[data]: timed out waiting for the condition": None,
    },
    "FailedAttachVolume": {
        f"{ATTACH}{RPC}the volume is currently attached to different node w2": "volumes/multi-attach",
        f"{ATTACH}{RPC}InvalidVolume.ZoneMismatch: The volume 'vol-1' is not in the same availability zone": "volumes/zone-conflict",
        f'{ATTACH}{RPC}failed calling webhook "mutator.storage.example": connection refused': "volumes/attach-failed",
    },
    "FailedCreate": {
        f"{CREATE}failed quota: shop: must specify limits.memory": "admission/resource-rules",
        'Error creating: admission webhook "quota.example" denied the request: exceeded quota: shop, requested: cpu=1': "admission/webhook-denied",
        'Error creating: Internal error occurred: failed calling webhook "a.example": x509: certificate has expired': "admission/webhook-unreachable",
    },
    "UnexpectedAdmissionError": {
        f"Allocate failed due to {RPC}nvml: driver/library version mismatch, which is unexpected": "devices/plugin-allocate-failed",
        "Pod was rejected: Allocate failed due to not enough cpus available to satisfy request, which is unexpected": "devices/topology-affinity",
    },
    "Unhealthy": {
        'Readiness probe failed: Get "https://10.8.0.4/": x509: certificate signed by unknown authority': None,
        "Liveness probe failed: exec /check: exec format error": None,
        "Readiness probe failed: [-]poststarthook failed: reason withheld": None,
    },
    "FailedScheduling": {
        "0/3 nodes are available: 3 node(s) had volume node affinity conflict.": None,
        '0/3 nodes are available: persistentvolumeclaim "ledger" not found.': "volumes/pvc-unbound",
    },
    "SandboxChanged": {"Pod sandbox changed, it will be killed and re-created.": None},
}
CASES = [(reason, *case) for reason, cases in BORDERS.items() for case in cases.items()]


def cause_of(reason, message, **options):
    found = match(reason, message, **options)
    return found and found.cause


@pytest.mark.parametrize(("reason", "message", "cause"), CASES)
def test_a_message_falls_on_its_side_of_the_border(reason, message, cause):
    assert cause_of(reason, f"(combined from similar events): {message}") == cause


@pytest.mark.parametrize(("reason", "message", "cause"), CASES)
def test_the_reason_may_be_part_of_the_message(reason, message, cause):
    assert cause_of("", f"Warning  {reason}  3m  kubelet  {message}") == cause


@pytest.mark.parametrize("width", [23, 40, 67, 80])
@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (f"{CONTAINERD}no IP addresses available in range set", "network/ip-exhausted"),
        (f'{MOUNT}secret "payments-database-login" not found', "volumes/config-missing"),
        (f"{RESOLVE}no match for platform in manifest: not found", "image/wrong-platform"),
    ],
)
def test_lines_may_be_wrapped_in_mid_word(message, cause, width):
    wrapped = "\n".join(message[start : start + width] for start in range(0, len(message), width))
    assert cause_of("", wrapped) == cause


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("OutOfcpu", "node/kubelet-rejected"),
        ("InvalidImageName", "image/invalid-reference"),
        ("TopologyAffinityError", "devices/topology-affinity"),
        ("ErrImagePull", None),
        ("CrashLoopBackOff", None),
        ("CreateContainerConfigError", None),
        ("UnexpectedAdmissionError", None),
    ],
)
def test_a_reason_alone_decides_only_when_it_names_the_cause(reason, cause):
    assert cause_of(reason, "") == cause


@pytest.mark.parametrize(
    "image",
    [
        "registry.example/unauthorized-app:1",
        "registry.example/unauthorized:1",
        "localhost:5000/denied:1",
        "registry.example/x509:3",
        "registry.example/toomanyrequests:1",
        f"registry.example/till@sha256:429{ID[3:]}",
    ],
)
def test_an_image_s_name_triggers_nothing(image):
    message = f'Failed to pull image "{image}": failed to resolve reference "{image}": {image}: '
    assert cause_of("Failed", f"{message}not found") == "image/not-found"
    assert cause_of("Failed", f"{message}something new") is None


def test_a_pod_s_name_triggers_nothing():
    message = f"{SANDBOX}failed to create pod network sandbox k8s_inotify_cilium_{UID}_0({ID}): [inotify/unauthorized:x509]: write: no space left on device"
    assert cause_of("", message) == "node/disk-full"


@pytest.mark.parametrize(
    "prose",
    [
        "I think we ran out of CPU, or maybe out of memory.",
        "Is the memory limit too low? Node provisioning failed yesterday as well.",
        "curl gives connection refused, then 401 Unauthorized, x509: unknown authority, not found.",
        'Warning: would violate PodSecurity "restricted:latest": runAsNonRoot != true',
        "Node w3 status is now: NodeHasNoDiskPressure",
        'AttachVolume.Attach succeeded for volume "pvc-1"',
    ],
)
def test_prose_and_good_news_match_nothing(prose):
    assert match("", prose) is None


@pytest.mark.parametrize(
    "output",
    [
        "open /etc/till.toml: no such file or directory",
        "write /data/ledger.db: no space left on device",
        "panic: dial tcp 10.0.0.9:5432: context deadline exceeded",
        "accept: too many open files",
    ],
)
def test_an_application_s_own_error_is_not_the_runtime_s(output):
    assert match("Error", output, frame="container") is None


def test_text_without_a_frame_is_never_certain():
    assert match("", "cannot verify user is non-root").confidence == "likely"
    assert match("Failed", "cannot verify user is non-root").confidence == "certain"


def test_two_causes_of_one_rank_leave_the_innermost_and_some_doubt():
    found = match("Failed", f"{PULL}mirror.example: connection refused; then: manifest unknown")
    assert (found.cause, found.confidence) == ("image/not-found", "likely")


def test_the_set_up_error_wins_over_that_of_the_clean_up():
    message = (
        f"{DOCKERSHIM}no IP addresses available in range set{CLEAN_UP}connection is unauthorized]"
    )
    assert cause_of("", message) == "network/ip-exhausted"


@pytest.mark.parametrize(
    ("reason", "message"),
    [
        ("", f"{DOCKERSHIM}netplugin failed with no error message{CLEAN_UP}"),
        ("FailedKillPod", 'error killing pod: plugin type="calico" failed (delete): '),
    ],
)
def test_a_clean_up_error_alone_is_weak_evidence(reason, message):
    found = match(reason, f"{message}connection is unauthorized")
    assert (found.cause, found.confidence) == ("network/cni-unauthorized", "possible")


def test_messages_that_differ_only_in_a_name_that_matters_are_not_confused():
    message = 'failed to "StartContainer" for "{}" with ErrImagePull: "no such host"'
    assert cause_of("", message.format("POD")) == "sandbox/pause-image"
    assert cause_of("", message.format("till")) == "image/registry-unreachable"


@pytest.mark.parametrize(
    ("reason", "message", "expected"),
    [
        ("FailedCreatePodSandBox", f"{SANDBOX}something new", ("sandbox", "sandbox", False)),
        ("FailedCreatePodSandBox", f"{CONTAINERD}something new", ("sandbox", "network", False)),
        ("SandboxChanged", "Pod sandbox changed", ("sandbox", "sandbox", True)),
        ("Failed", f"{PULL}something new", ("pull", "image", False)),
        ("Failed", "Error: something new", ("container", "container", False)),
        ("Failed", "Error: ErrImagePull", ("pull", "image", True)),
        ("BackOff", 'Back-off pulling image "till"', ("pull", "image", True)),
        ("BackOff", "Back-off restarting failed container", ("container", "container", True)),
        (
            "",
            "Unable to attach or mount volumes: unmounted volumes=[a]",
            ("mount", "volumes", True),
        ),
        ("", f"{CREATE}something new", ("create", "admission", False)),
        ("", "0/3 nodes are available", ("schedule", "scheduling", False)),
        ("Scheduled", "Successfully assigned shop/till to w3", None),
        ("Pulled", 'Successfully pulled image "till" in 2s', None),
    ],
)
def test_frames_are_known_by_reason_or_by_phrase(reason, message, expected):
    frame = frame_of(reason, message)
    assert (frame and (frame.name, frame.stage, frame.echo)) == expected


def test_one_failure_of_many_pods_blanks_to_one_text():
    def message(pod, id_):
        return f'back-off 5m0s restarting pod={pod}_shop({UID}) k8s_{pod}_0({id_}) [shop/{pod}:dock] "{pod}"'

    assert blank_names(message("till-1", ID)) == blank_names(message("till-2", ID[::-1]))


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([case[1] for case in CASES]) | st.text(max_size=8), max_size=3))
def test_any_text_gives_a_known_cause_or_none(pieces):
    assert cause_of("", "".join(pieces)) in {None, *causes()}
