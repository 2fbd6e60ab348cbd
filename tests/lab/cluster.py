"""What a test can do to any lab cluster, as its administrator."""

import itertools
import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3

from tests.lab.binaries import binary

_WRITERS = 8
_RBAC = "rbac.authorization.k8s.io"
_LONG_AGO = "2020-01-01T00:00:00Z"
_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class LabError(Exception):
    """The lab, or a command run in it, failed."""


def wait_for(probe, what, timeout=60):
    """Calls `probe` until it returns something true, and returns that.

    The pauses grow, and a slow probe gets longer ones, so that it leaves CPU for what it awaits.
    """
    deadline, pause = time.monotonic() + timeout, 0.01
    while True:
        began = time.monotonic()
        if result := probe():
            return result
        if (now := time.monotonic()) > deadline:
            raise LabError(f"gave up after {timeout} s of waiting for {what}")
        time.sleep(max(pause, min(now - began, 0.5)))
        pause = min(2 * pause, 0.1)


def tethered(*command):
    """On Linux, the kernel ends this command even if the test run is killed."""
    tether = ["setpriv", "--pdeathsig=KILL"] if shutil.which("setpriv") else []
    return [*tether, *map(str, command)]


def run(command, stdin=None):
    """Runs a command and returns its output. A failure raises, with what it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin or "", capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


class Cluster:
    """A running API server on loopback. Subclasses supply `_start` and `stop`."""

    def __init__(self, directory):
        self.directory = Path(directory).absolute()
        self.kubeconfig = self.directory / "admin.kubeconfig"
        self._kubectl_cache = self.directory / "kubectl-cache"
        self._serial = itertools.count(1)
        self._plurals = {}

    def __enter__(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        try:
            self._start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def _connect(self, port, *, ca, certificate, key):
        self.url, self.ca = f"https://127.0.0.1:{port}", ca
        self.admin = {"client-certificate": str(certificate), "client-key": str(key)}
        self.write_kubeconfig(self.admin).rename(self.kubeconfig)
        self._http = urllib3.PoolManager(
            maxsize=_WRITERS,
            ca_certs=str(ca),
            cert_file=str(certificate),
            key_file=str(key),
            timeout=60,
            retries=urllib3.Retry(connect=0, status=5, allowed_methods=None),
        )

    def kubectl(self, *args, stdin=None):
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self._kubectl_cache}"]
        return run([binary("kubectl"), *flags, *args], stdin)

    def apply(self, objects):
        """`kubectl apply` of a list of objects, or of YAML text."""
        if not isinstance(objects, str):
            objects = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})
        self.kubectl("apply", "-f", "-", stdin=objects)

    def define(self, *crds):
        """Applies CRDs, and waits until their kinds can be used."""
        self.apply(crds)
        self.await_crds()

    def await_crds(self):
        """Waits until discovery lists every CRD's kind, which is later than `Established`."""
        wait_for(lambda: all(map(self._is_served, self.crds())), "the CRDs to be served")
        for crd in self.crds():
            self._backdate(crd)

    def _backdate(self, crd):
        """The API server delays each create by 2 s if the CRD was established in the last 5 s."""
        conditions = [c | {"lastTransitionTime": _LONG_AGO} for c in crd["status"]["conditions"]]
        if conditions != crd["status"]["conditions"]:
            path = f"{_CRDS}/{crd['metadata']['name']}/status"
            self.request("PATCH", path, {"status": {"conditions": conditions}})

    def remove_crds(self):
        """Deletes every CRD, and waits until they and their objects are gone."""
        crds = self.crds()
        for crd in crds:  # deleting the collection would leave their objects in etcd
            self.request("DELETE", f"{_CRDS}/{crd['metadata']['name']}")
        wait_for(lambda: not self.crds() and not any(map(self._is_served, crds)), "the CRDs to go")

    def crds(self):
        return self.request("GET", _CRDS)["items"]

    def _is_served(self, crd):
        spec = crd["spec"]
        [version] = (each["name"] for each in spec["versions"] if each["storage"])
        found = self._http.request("GET", f"{self.url}/apis/{spec['group']}/{version}")
        resources = found.json()["resources"] if found.status == 200 else []
        return any(each["name"] == spec["names"]["plural"] for each in resources)

    def request(self, method, path, body=None):
        """One API call, with its answer parsed. A PATCH is a merge patch."""
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        response = self._http.request(
            method, self.url + path, json=body, headers={"Content-Type": media}
        )
        if response.status >= 300:
            raise LabError(f"{method} {path}: {response.status} {response.data.decode()}")
        return response.json()

    def create(self, *objects):
        """Creates objects quickly and in no set order, each with the `status` that it carries."""
        with ThreadPoolExecutor(_WRITERS) as pool:
            return list(pool.map(self._create, objects))

    def _create(self, obj):
        created = self.request("POST", self._collection(obj), obj)
        return self.set_status(created, obj["status"]) if "status" in obj else created

    def set_status(self, obj, status):
        return self.request("PATCH", self._path(obj) + "/status", {"status": status})

    def get(self, obj):
        """The present state of an object."""
        return self.request("GET", self._path(obj))

    def list(self, api_version, kind, selector=""):
        """The objects of a kind in every namespace, that have these labels."""
        head = {"apiVersion": api_version, "kind": kind}
        path = f"{self._collection(head | {'metadata': {}})}?labelSelector={selector}"
        return [head | each for each in self.request("GET", path)["items"]]

    def delete(self, *objects):
        """Deletes objects with no grace period."""
        for obj in objects:
            self.request("DELETE", self._path(obj) + "?gracePeriodSeconds=0")

    def _path(self, obj):
        return f"{self._collection(obj)}/{obj['metadata']['name']}"

    def _collection(self, obj):
        root = ("/apis/" if "/" in obj["apiVersion"] else "/api/") + obj["apiVersion"]
        if (root, obj["kind"]) not in self._plurals:
            for resource in self.request("GET", root)["resources"]:
                if "/" not in resource["name"]:
                    self._plurals[root, resource["kind"]] = resource["name"]
        namespace = obj["metadata"].get("namespace")
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self._plurals[root, obj['kind']]}"

    def namespace(self, name=None):
        """Makes a namespace that accepts pods at once, and returns its name."""
        name = name or f"test-{next(self._serial)}"
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        self._service_account(name, "default")
        return name

    def _service_account(self, namespace, name):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        try:
            self.request("POST", path, {"metadata": {"name": name}})
        except LabError as error:
            if "AlreadyExists" not in str(error):  # the controller manager may be quicker
                raise
        return f"{path}/{name}"

    def user(self, rules, *, namespace=None):
        """A kubeconfig for a new user with these RBAC rules, in one namespace or in all."""
        name = f"user-{next(self._serial)}"
        account = self._service_account("default", name)
        kind = "Role" if namespace else "ClusterRole"
        head = {"apiVersion": f"{_RBAC}/v1", "metadata": {"name": name, "namespace": namespace}}
        binding = {
            "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
        }
        self.create({**head, "kind": kind, "rules": rules})
        self.create({**head, "kind": f"{kind}Binding", **binding})
        if rules:
            self._await_right(f"system:serviceaccount:default:{name}", rules[0], namespace)
        token = self.request("POST", f"{account}/token", {"spec": {"expirationSeconds": 86400}})
        return self.write_kubeconfig({"token": token["status"]["token"]}, namespace=namespace)

    def _await_right(self, user, rule, namespace):
        """The authoriser learns of a new binding a moment after it is written."""
        right = {
            "namespace": namespace,
            "group": rule["apiGroups"][0],
            "resource": rule["resources"][0],
            "name": rule.get("resourceNames", [""])[0],
            "verb": rule["verbs"][0],
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        review = {"spec": {"user": user, "resourceAttributes": right}}
        wait_for(lambda: self.request("POST", path, review)["status"]["allowed"], "RBAC")

    def write_kubeconfig(self, user, *, namespace=None, cluster=None):
        """A kubeconfig with this `user` block. `cluster` overrides fields of the cluster block."""
        server = {"server": self.url, "certificate-authority": str(self.ca), **(cluster or {})}
        context = {"cluster": "lab", "user": "lab", "namespace": namespace or ""}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": context}],
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "lab", "user": user}],
        }
        path = self.directory / f"{next(self._serial)}.kubeconfig"
        path.write_text(json.dumps(config))
        return path
