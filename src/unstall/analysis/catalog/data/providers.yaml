# Well-known drivers, plugins and controllers, and how to know their workloads.
#
# name        what a summary calls a controller that has `classes` or `traits`
# provides    the names of its CSI or DRA drivers, provisioners or extended resources, as globs
# classes     how a class's controller, an ingress.class annotation or a loadBalancerClass begins
# controller  patterns that are found in the name of the workload that serves the whole cluster
# node        the same, for the DaemonSet that serves each node's kubelet
# images      parts of the image of a class's controller. Without any, it runs outside the cluster
# traits      classless    it serves an Ingress that names no class
#             balancer     it serves a LoadBalancer Service that names no class
#             proxy        its own pods carry the requests
#             no-secrets   it does not read TLS Secrets from the Ingress's namespace
#             target-port  it takes a Service's targetPort for its port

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

# Ingresses, Gateways and load balancers
- name: ingress-nginx
  classes: [k8s.io/ingress-nginx, k8s.io/internal-ingress-nginx, nginx]
  images: [ingress-nginx/controller, nginx-ingress-controller, ingress-nginx-controller]
  controller: [ingress-nginx-controller$, nginx-ingress-controller$]
  traits: [proxy, target-port]
- name: the NGINX Ingress Controller
  classes: [nginx.org/ingress-controller, nginx]
  images: [nginx/nginx-ingress, nginx-plus-ingress]
  traits: [proxy]
- name: Traefik
  classes: [traefik]
  images: ["traefik:", traefik@]
  controller: [traefik$]
  traits: [proxy, classless]
- name: HAProxy's ingress controller
  classes: [haproxy]
  images: [haproxytech/kubernetes-ingress, haproxy-ingress]
  traits: [proxy, classless]
- name: Contour
  classes: [projectcontour.io/, contour]
  images: ["/contour:", /contour@]
  controller: [contour$]
  traits: [classless]
- name: Kong's ingress controller
  classes: [ingress-controllers.konghq.com/, konghq.com/, kong]
  images: [kong/kubernetes-ingress-controller, kong-operator, kong/gateway-operator]
- name: Istio
  classes: [istio]
  images: ["/pilot:", /pilot@, istio-pilot]
  controller: [istiod$]
  traits: [no-secrets]
- name: Envoy Gateway
  classes: [gateway.envoyproxy.io/]
  images: [envoyproxy/gateway]
  controller: [envoy-gateway$]
- name: Cilium's operator
  classes: [cilium, io.cilium/]
  images: [cilium/operator]
  controller: [cilium-operator$]
- name: the AWS Load Balancer Controller
  classes: [ingress.k8s.aws/, service.k8s.aws/, gateway.k8s.aws/, alb]
  images: [aws-load-balancer-controller, aws-alb-ingress-controller]
  controller: [aws-load-balancer-controller$]
  traits: [no-secrets, balancer]
- name: EKS Auto Mode
  classes: [eks.amazonaws.com/]
  traits: [no-secrets]
- name: GKE
  classes: [gce, networking.gke.io/]
- name: Azure's Application Gateway controller
  classes: [azure/application-gateway]
  images: [azure-application-gateway/kubernetes-ingress]
  controller: [ingress-appgw-deployment$]
- name: Tailscale's operator
  classes: [tailscale]
  images: [tailscale/k8s-operator]
  traits: [no-secrets]
- name: MetalLB
  classes: [metallb]
  images: [metallb/controller, metallb-controller]
  controller: [metallb-controller$]
  traits: [balancer]
- name: kube-vip
  classes: [kube-vip.io/]
  images: [kube-vip]
  traits: [balancer]
- name: the cloud controller manager
  images: [cloud-controller-manager]
  controller: [cloud-controller-manager$]
  traits: [balancer]
