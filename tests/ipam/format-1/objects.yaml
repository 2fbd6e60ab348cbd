# As users' clusters hold them. Never change this file or ipam.db; add a folder for a new format.
- apiVersion: ipam.unstall.io/v1alpha1
  kind: AddressBlock
  metadata:
    name: 16477688c0e00699-4-a010010
    labels:
      ipam.unstall.io/space: 16477688c0e00699
      ipam.unstall.io/page: 16477688c0e00699-4-a0100
      gpu-1/unstall-ipam: ""
      gpu-2/unstall-ipam: ""
  spec:
    format: 1
    space: blue
    first: 10.1.0.16
    grants:
      "1": {node: gpu-1, holder: gpu-1-0123456789ab}
      "15": {node: gpu-2, holder: whereabouts}
- apiVersion: ipam.unstall.io/v1alpha1
  kind: AddressBlock
  metadata:
    name: e3b0c44298fc1c14-6-fd000000000000000000000000000010
    labels:
      ipam.unstall.io/space: e3b0c44298fc1c14
      ipam.unstall.io/page: e3b0c44298fc1c14-6-fd0000000000000000000000000000
      gpu-1/unstall-ipam: ""
  spec:
    format: 1
    space: ""
    first: fd00::10
    grants:
      "1": {node: gpu-1, holder: gpu-1-0123456789ab}
- apiVersion: ipam.unstall.io/v1alpha1
  kind: AddressHolder
  metadata:
    name: gpu-1-0123456789ab
    labels: {gpu-1/unstall-ipam: ""}
  spec:
    format: 1
    node: gpu-1
    nodeUID: uid-of-gpu-1
    bootID: boot-1
    validSeconds: 120.5
    release: {id: c0ffee, reason: journal-lost, heir: gpu-1-ffffffffffff, begun: true}
    recalls: [{space: blue, first: 10.1.0.1, last: 10.1.0.254}]
  status:
    wants: [{id: "01", extent: {space: blue, first: 10.1.0.1, last: 10.1.0.254}}]
    uses:
      - {space: blue, address: 10.1.0.17, state: attached, network: ib0, pod: ml/trainer-0, interface: net1}
    reportedAt: "2026-03-02T09:12:00Z"
