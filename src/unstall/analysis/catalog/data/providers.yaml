# Drivers and plugins whose pods may not state what they provide, or that a table shows only by name.
#
# provides    the names of its CSI or DRA drivers, provisioners or extended resources, as globs
# controller  words in the name of the workload that provisions and attaches volumes
# node        words in the name of the DaemonSet that serves each node's kubelet

# Storage
- {provides: [ebs.csi.aws.com, kubernetes.io/aws-ebs], controller: [ebs-csi-controller], node: [ebs-csi-node]}
- {provides: [efs.csi.aws.com], controller: [efs-csi-controller], node: [efs-csi-node]}
- {provides: [fsx.csi.aws.com], controller: [fsx-csi-controller], node: [fsx-csi-node]}
- {provides: [s3.csi.aws.com], node: [s3-csi-node]}
- {provides: [disk.csi.azure.com], controller: [csi-azuredisk-controller], node: [csi-azuredisk-node]}
- {provides: [file.csi.azure.com], controller: [csi-azurefile-controller], node: [csi-azurefile-node]}
- {provides: [blob.csi.azure.com], controller: [csi-blob-controller], node: [csi-blob-node]}
- {provides: [pd.csi.storage.gke.io], controller: [csi-gce-pd-controller], node: [pdcsi-node, csi-gce-pd-node]}
- {provides: [cinder.csi.openstack.org], controller: [cinder-controllerplugin, cinder-csi-controllerplugin], node: [cinder-nodeplugin, cinder-csi-nodeplugin]}
- {provides: [csi.vsphere.vmware.com], controller: [vsphere-csi-controller], node: [vsphere-csi-node]}
- {provides: [csi.hetzner.cloud], controller: [hcloud-csi-controller], node: [hcloud-csi-node]}
- {provides: [csi.trident.netapp.io], controller: [trident-controller], node: [trident-node]}
- {provides: [nfs.csi.k8s.io], controller: [csi-nfs-controller], node: [csi-nfs-node]}
- {provides: [smb.csi.k8s.io], controller: [csi-smb-controller], node: [csi-smb-node]}
- {provides: ["*rbd.csi.ceph.com"], controller: [rbdplugin-provisioner, ceph-csi-rbd-provisioner], node: [csi-rbdplugin, ceph-csi-rbd-nodeplugin]}
- {provides: ["*cephfs.csi.ceph.com"], controller: [cephfsplugin-provisioner, ceph-csi-cephfs-provisioner], node: [csi-cephfsplugin, ceph-csi-cephfs-nodeplugin]}
- {provides: [driver.longhorn.io], node: [longhorn-csi-plugin]}
- {provides: [secrets-store.csi.k8s.io], node: [secrets-store-csi-driver]}
- {provides: [rancher.io/local-path, cluster.local/local-path-provisioner], controller: [local-path-provisioner]}
- {provides: [openebs.io/local], controller: [localpv-provisioner]}
- {provides: ["*nfs-subdir-external-provisioner"], controller: [nfs-subdir-external-provisioner, nfs-client-provisioner]}
- {provides: [k8s.io/minikube-hostpath], controller: [storage-provisioner]}

# Devices
- {provides: ["nvidia.com/gpu*", "nvidia.com/mig-*"], node: [nvidia-device-plugin, nvidia-gpu-device-plugin]}
- {provides: [amd.com/gpu], node: [amdgpu-device-plugin]}
- {provides: ["gpu.intel.com/*"], node: [intel-gpu-plugin]}
- {provides: ["aws.amazon.com/neuron*"], node: [neuron-device-plugin]}
- {provides: [vpc.amazonaws.com/efa], node: [efa-k8s-device-plugin]}
- {provides: [google.com/tpu], node: [tpu-device-plugin]}
- {provides: ["rdma/*"], node: [rdma-shared-dp]}
- {provides: ["intel.com/*sriov*", "openshift.io/*"], node: [sriov-device-plugin]}
- {provides: [gpu.nvidia.com, compute-domain.nvidia.com], node: [nvidia-dra-driver-gpu-kubelet-plugin]}
- {provides: [gpu.example.com], node: [dra-example-driver-kubeletplugin]}
