import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstall.sources import pins

KIND, DIGEST = "kindest/node", "@sha256:" + "ab" * 32


def found(text, file="hack/up.sh"):
    return [(pin.name, pin.version, pin.location.line) for pin in pins.find(text, file)]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("kind create cluster --image kindest/node:v1.34.0", 1),
        ("kind create cluster --image=kindest/node:v1.34.0 # for now", 1),
        ('if ! kind create cluster --image "kindest/node:v1.34.0"; then', 1),
        ('[ -n "$UP" ] || kind create cluster --image kindest/node:v1.34.0', 1),
        (f"nodes:\n- role: worker\n  image: kindest/node:v1.34.0{DIGEST}", 3),
        ("cat <<EOF | kind create cluster --config -\n  image: kindest/node:v1.34.0\nEOF", 2),
        ('{"image":"kindest/node:v1.34.0"}', 1),
        ('  kindNodeImage = "kindest/node:v1.34.0";', 1),
        ('let\n  tag = "v1.34.0";\nin "kindest/node:${tag}"', 2),
        ("ARG TAG=v1.34.0\nFROM kindest/node:$TAG", 1),
        ("ENV TAG v1.34.0\nRUN kind create cluster --image kindest/node:$TAG", 1),
        ("K8S_VERSION ?= 1.34.0\nup:\n\tkind create --image kindest/node:v$(K8S_VERSION)", 1),
        ('IMAGE="${IMAGE:-kindest/node:v1.34.0}"\nkind create cluster --image "$IMAGE"', 1),
        (': "${TAG:=v1.34.0}"\nkind create cluster --image kindest/node:${TAG}', 1),
        ("kind create cluster --image kindest/node:${TAG:-v1.34.0}", 1),
        ("export KIND_NODE_VERSION=v1.34.0", 1),
        ("SKIP_BUILD=1 kind create cluster --image kindest/node:v1.34.0 | grep Ready", 1),
        ('echo "nodes:\n- image: kindest/node:v1.34.0\n" | kind create cluster --config -', 2),
        ('echo "Two\nlines"\nkind create cluster --image kindest/node:v1.34.0', 3),
        ("env:\n- name: KIND_NODE_VERSION\n  value: v1.34.0", 3),
        ('echo "IMAGE=kindest/node:v1.34.0" >> "$GITHUB_ENV"', 1),
        (
            "matrix:\n  k8s-version:\n    - v1.34.0\nimage: kindest/node:${{ matrix.k8s-version }}",
            3,
        ),
        ("for v in v1.34.0; do kind create cluster --image kindest/node:$v; done", 1),
        ("image:\n  repository: kindest/node\n  tag: v1.34.0", 3),
        ("image:\n  repository: kindest/node\n  pullPolicy: Always\n  tag: v1.34.0", 4),
        ("image:\n  tag: v1.34.0\n  repository: kindest/node", 2),
        ("image: {repository: kindest/node, tag: v1.34.0}", 1),
        ("images:\n- name: node\n  newName: kindest/node\n  newTag: v1.34.0", 4),
        ("- {role: worker, image: kindest/node:v1.34.0}", 1),
        ("kind create cluster --image kindest/node:v1.34.0>/dev/null", 1),
        ("kind create cluster --image kindest/node:v1.34.0\\\n  --wait 1m", 1),
        ("OUT=`kind create cluster --image kindest/node:v1.34.0`", 1),
        ("test -f up \\\n&& kind create cluster --image kindest/node:v1.34.0", 2),
        ("image: \x1b[1mkindest/node:v1.34.0\x1b[0m", 1),
        ("image: kindest/node:v1.34.0\x07\u202e", 1),
        ('CONFIG = """\nnodes: []\n"""\nIMAGE = "kindest/node:v1.34.0"', 4),
        ("- uses: helm/kind-action@v1\n  with:\n    node_image: kindest/node:v1.34.0", 3),
        (
            "matrix:\n  version: [v1.34.0]\nsteps:\n- uses: a/b@v1\n  with:\n    version: v1.30.0\n"
            "- run: kind create cluster --image kindest/node:${{ matrix.version }}",
            2,
        ),
        ("case $1 in\n  up) kind create cluster --image kindest/node:v1.34.0 ;;\nesac", 2),
    ],
)
def test_a_pin_is_found_on_the_line_to_edit(text, line):
    assert found(text) == [(KIND, "v1.34.0", line)]


@pytest.mark.parametrize(
    ("text", "name", "version"),
    [
        ("minikube start --kubernetes-version v1.34.1", "kubelet", "v1.34.1"),
        ("minikube start --kubernetes-version=1.34.1", "kubelet", "1.34.1"),
        ('kubernetesVersion: "v1.34.1"', "kubelet", "v1.34.1"),
        ("k3d cluster create -i rancher/k3s:v1.34.1-k3s1", "rancher/k3s", "v1.34.1-k3s1"),
        ("curl -sfL $URL | INSTALL_K3S_VERSION=v1.34.1+k3s1 sh -", "rancher/k3s", "v1.34.1+k3s1"),
        ("image: mirror:5000/kindest/node:v1.34.0", "mirror:5000/kindest/node", "v1.34.0"),
        ("CONTAINERD_VERSION := 2.2.0", "containerd", "2.2.0"),
        ("helm install cni cilium/cilium --version 1.17.1", "cilium", "1.17.1"),
        ("image: nginx:1.25.3", "nginx", "1.25.3"),
        (f"image: kindest/node{DIGEST}", KIND, DIGEST),
        ("image: kindest/node:${TAG}", KIND, "${TAG}"),
    ],
)
def test_other_subjects(text, name, version):
    assert found(text) == [(name, version, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "helm upgrade --install cni cilium/cilium \\\n  --version 1.17.1 \\\n  --wait",
        "chart: cilium/cilium\nversion: 1.17.1",
        "  chart: cilium\n  targetRevision: 1.17.1",
        "- name: cilium\n  version: 1.17.1\n  repository: https://helm.cilium.io",
    ],
)
def test_a_chart_is_pinned_over_several_lines(text):
    assert found(text) == [("cilium", "1.17.1", 2)]


def test_a_tag_belongs_to_the_repository_of_its_own_mapping():
    text = (
        "a:\n  tag: v1.0.0\n  repository: x/a\nb:\n  tag: v2.0.0\n  repository: x/b\nc:\n  tag: v3"
    )
    assert found(text) == [("x/a", "v1.0.0", 2), ("x/b", "v2.0.0", 5)]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("package.json", '"kubernetes": "1.34.0"'),
        ("web/package-lock.json", '"k8s": "1.34.0"'),
        ("pyproject.toml", 'kubernetes = "1.34.0"'),
        ("chart/Chart.yaml", "kubeVersion: 1.34.0-0"),
    ],
)
def test_a_dependency_is_no_cluster(file, text):
    assert found(text, file) == []


def test_each_entry_of_a_matrix_is_a_pin():
    assert found('matrix:\n  k8s: ["1.33.4", "1.34.0"]') == [
        ("kubelet", "1.33.4", 2),
        ("kubelet", "1.34.0", 2),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "# was kindest/node:v1.34.0",
        "make up # not kindest/node:v1.34.0",
        "// kindest/node:v1.34.0",
        "/* The old image,\n   kindest/node:v1.34.0, hangs. */",
        'echo "kindest/node:v1.34.0 hangs; kindest/node:v1.34.1 too" >&2',
        "cat >&2 <<EOF\nkindest/node:v1.34.0 hangs\nEOF",
        'if [ "$image" = "kindest/node:v1.34.0" ]; then exit 1; fi',
        'case "$image" in\n  kindest/node:v1.34.0 | kindest/node:v1.34.1) exit 1 ;;\nesac',
        "docker ps | grep -q kindest/node:v1.34.0 && exit 1",
        'BAD_IMAGES="kindest/node:v1.34.0 kindest/node:v1.34.1"',
        "MIN_K8S_VERSION=1.34.0",
        'echo "Refusing it,\nas kindest/node:v1.34.0 hangs"',
        'die "Refusing it," \\\n  "as kindest/node:v1.34.0 hangs"',
        "- name: Move off kindest/node:v1.34.0",
        "kubeconform -strict \\\n  --kubernetes-version 1.34.0",
        "K8S_VERSION=1.34.0\nkubeconform \\\n  -kubernetes-version $K8S_VERSION",
        "docker rmi \\\n  kindest/node:v1.34.0",
        "env:\n  KUBE_VERSION: v1.34.0\nsteps:\n- uses: azure/setup-kubectl@v4\n  with:\n"
        "    version: ${{ env.KUBE_VERSION }}",
        'def up():\n    """Hangs on\n    kindest/node:v1.34.0\n    """',
        "ENVTEST_K8S_VERSION = 1.34.0",
        "K8S_VERSION=v1.34.0\ncurl -LO https://dl.k8s.io/$K8S_VERSION/bin/linux/amd64/kubectl",
        'kubeVersion: ">=1.34.0"',
        "description: |\n  Not kindest/node:v1.34.0",
        'metadata:\n  resourceVersion: "7"\nimages:\n- names: [kindest/node:v1.34.0]',
    ],
)
def test_what_asks_for_no_version_is_no_pin(text):
    assert found(text) == []


@pytest.mark.parametrize("file", ["CHANGELOG", "docs/setup.md", "a/NEWS.txt"])
def test_prose_has_no_pins(file):
    assert found("kind create cluster --image kindest/node:v1.34.0", file) == []


def test_variables_that_feed_on_each_other_stay_small():
    text = "\n".join(f"A={n}$A$A$A$A\nA={n}" for n in range(40)) + "\nimage: a/b:$A$A$A"
    assert 0 < len(found(text)) <= 32


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*"\n \"'${}()[]:=#|;-@/", KIND, "v1.34.0", "A", "echo", "{{"])))
def test_any_text_gives_pins_on_its_own_lines(parts):
    text = "".join(parts)
    assert all(1 <= line <= text.count("\n") + 1 for _, _, line in found(text))
