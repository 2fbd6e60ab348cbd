# The finalizers of Kubernetes and of well-known products. A mark is a name, or a domain with its slash.
#   controller  who should remove it
#   deployment  the name under which that usually runs
#   waits_for   what it holds the object for
#   risk        what removing it by hand costs. A row without one is safe to remove
#   patience    how many times `--slow` its work may take on an object that is not a pod
- marks: [batch.kubernetes.io/job-tracking]
  controller: the Job controller in kube-controller-manager
  waits_for: the pod to be counted in its Job's status. A webhook that rejects or changes updates of pods keeps it from doing so
  risk: If its Job still exists, the pod goes uncounted and its work may be run again.
- marks: [foregroundDeletion]
  controller: the garbage collector in kube-controller-manager
  waits_for: the objects that it owns to be deleted
- marks: [orphan]
  controller: the garbage collector in kube-controller-manager
  waits_for: the objects that it owns to be released from it
  risk: What it owns is then deleted with it, with any data in it.
- marks: [kueue.x-k8s.io/]
  controller: Kueue
  deployment: kueue-controller-manager
  waits_for: the pod's Workload to finish, or a pod to replace it in its group. Deleting the Workload ends the wait
  risk: Its Workload may go on holding quota.
- marks: [workflows.argoproj.io/]
  controller: Argo's workflow controller
  deployment: workflow-controller
  waits_for: the step's result to be recorded in its Workflow
  risk: The step's result is lost if the Workflow still runs.
- marks: [actions.summerwind.dev/]
  controller: actions-runner-controller
  deployment: actions-runner-controller
  waits_for: the runner to be unregistered from GitHub
  risk: The runner stays registered, and a job that it runs is lost.
- marks: [prow.x-k8s.io/]
  controller: Prow's crier
  deployment: crier
  waits_for: the pod's details to be uploaded
  risk: The job's report loses those details.
- marks: [database.arangodb.com/]
  controller: the ArangoDB operator
  deployment: arango-deployment-operator
  waits_for: the member's shards or its vote to be safe elsewhere
  risk: That can lose data, or the agency's quorum.
- marks: [flyte/, flyte.org/]
  controller: FlytePropeller
  deployment: flytepropeller
  waits_for: the task's result to be recorded
  risk: The task counts as lost, and may be run again.
- marks: [kubernetes.io/pvc-protection, kubernetes.io/pv-protection]
  controller: kube-controller-manager
  waits_for: the last pod that uses the claim to be deleted, or the volume to be released
  risk: The volume may be erased while a pod still writes to it.
- marks: [external-provisioner.volume.kubernetes.io/, kubernetes.io/pv-controller]
  controller: the volume's provisioner
  waits_for: the disk to be deleted from the storage system
  risk: The disk stays behind with its data, and is still billed.
  patience: 6
- marks: [external-attacher/]
  controller: the CSI driver's attacher
  waits_for: the volume to be detached from its node
  risk: The disk stays attached to the node, and takes one of its slots.
  patience: 14
- marks: [snapshot.storage.kubernetes.io/]
  controller: the snapshot controller
  deployment: snapshot-controller
  waits_for: a snapshot of the claim to be completed, or the snapshot itself to be deleted
  risk: A snapshot that is being taken is spoilt, and one that is being deleted stays behind.
  patience: 10
- marks: [service.kubernetes.io/load-balancer-cleanup]
  controller: the cloud controller manager
  waits_for: the cloud's load balancer to be deleted
  risk: The load balancer, its address and its firewall rules stay behind, and are still billed.
  patience: 10
- marks: [service.k8s.aws/, ingress.k8s.aws/, elbv2.k8s.aws/]
  controller: the AWS Load Balancer Controller
  deployment: aws-load-balancer-controller
  waits_for: the load balancer, its target groups and its security groups to be deleted. Deletion protection stops that
  risk: They stay behind, are still billed, and keep their VPC from being deleted.
  patience: 10
- marks: [networking.gke.io/, gke.networking.io/]
  controller: GKE's load balancer controller
  waits_for: the load balancer or the network endpoint group to be deleted
  risk: Forwarding rules, back ends and addresses stay behind, and are still billed.
  patience: 20
- marks: [resources-finalizer.argocd.argoproj.io, resources-finalizer.argocd.argoproj.io/]
  controller: Argo CD's application controller
  deployment: argocd-application-controller
  waits_for: all that the Application deployed to be deleted
  risk: What it deployed runs on, with nothing to manage it.
  patience: 6
- marks: [finalizers.fluxcd.io]
  controller: the Flux controller of that kind
  waits_for: what it applied or installed to be removed
  risk: What it deployed runs on, with nothing to manage it.
  patience: 10
- marks: [finalizer.acme.cert-manager.io, acme.cert-manager.io/]
  controller: cert-manager
  deployment: cert-manager
  waits_for: the challenge's DNS record or solver to be removed
  risk: A TXT record may stay behind in the DNS zone.
- marks: [finalizer.keda.sh]
  controller: the KEDA operator
  deployment: keda-operator
  waits_for: the scaler to be stopped, and the workload's replicas to be restored
  risk: The workload keeps its present replicas, which may be none.
- marks: [finalizer.managedresource.crossplane.io]
  controller: the resource's Crossplane provider
  waits_for: the cloud resource to be deleted
  risk: The cloud resource stays behind with its data, and is still billed.
  patience: 40
- marks: [karpenter.sh/, karpenter.k8s.aws/]
  controller: Karpenter
  deployment: karpenter
  waits_for: the node to be drained, and its instance to be terminated
  risk: The instance runs on, and is still billed.
  patience: 40
- marks: [strimzi.io/topic-operator]
  controller: Strimzi's topic operator
  deployment: entity-operator
  waits_for: the topic to be deleted from Kafka
  risk: The topic and its data stay in Kafka.
- marks: [cephcluster.ceph.rook.io, cephblockpool.ceph.rook.io, cephfilesystem.ceph.rook.io, ceph.rook.io/]
  controller: the Rook operator
  deployment: rook-ceph-operator
  waits_for: the pools and volumes that depend on it to be deleted
  risk: Every volume in that Ceph cluster can lose its data.
- marks: [longhorn.io]
  controller: longhorn-manager
  waits_for: the volume's replicas to be removed from their disks
  risk: The replicas' data stays on the nodes, where nothing accounts for it.
  patience: 6
- marks: [controller.cattle.io/, wrangler.cattle.io/]
  controller: Rancher or its agent
  waits_for: what Rancher made for it, such as role bindings, to be removed
  risk: Those objects stay behind.
