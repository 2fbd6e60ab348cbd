# These wordings count in no other frame, where they would report on some component's own API call.

- id: admission/quota-exceeded
  root: [namespace quota]
  definition: Pod creation is refused because a ResourceQuota total would be passed. Node capacity plays no part.
  summary:
    - "The ResourceQuota <quota> refuses the pod for <quota_resource>: it needs <requested>, and <used> of <limited> is used."
    - "The ResourceQuota <quota> refuses the pod: it needs <requested>, with <used> used of <limited>."
    - The pod cannot be created because it would exceed the ResourceQuota <quota>.
    - "A ResourceQuota refuses the pod: <error>."
    - The pod cannot be created because it would exceed the namespace's ResourceQuota.
  signatures:
    - all: ["exceeded quota:", "requested:"]
      within: [create, bare]
      confidence: certain
      example: 'Error creating: pods "till-7d9" is forbidden: exceeded quota: shop, requested: pods=1, used: pods=4, limited: pods=4'
    - all: ['persistentvolumeclaims "" is forbidden: exceeded quota']
      within: [create, bare, claim]
      confidence: certain
      rank: 1
      tag: claim
      summary:
        - "The ResourceQuota <quota> refuses the claim <refused> for <quota_resource>: it needs <requested>, and <used> of <limited> is used."
        - "The ResourceQuota <quota> refuses the claim <refused>: it needs <requested>, with <used> used of <limited>."
      example: 'create Claim data-db-0 for Pod db-0 in StatefulSet db failed error: persistentvolumeclaims "data-db-0" is forbidden: exceeded quota: shop, requested: requests.storage=5Gi, used: requests.storage=8Gi, limited: requests.storage=10Gi'
    - all: [["forbidden: exceeded quota", insufficient quota to match these scopes, insufficient quota to consume]]
      within: [create, bare]
      rank: -1
      example: "Error creating: insufficient quota to match these scopes: [{PriorityClass In [system-node-critical]}]"
    - all: [status unknown for quota]
      within: [create, bare]
      confidence: possible
      summary:
        - The usage of the ResourceQuota <quota> has not been counted yet, so pods are refused.
        - The quota controller has not yet counted the namespace's usage, so pods are refused.
      example: 'pods "till-7d9" is forbidden: status unknown for quota: shop, resources: limits.cpu'
  fix:
    - when: now
      text: Compare what is used with what is allowed.
      command: [kubectl -n <namespace> describe resourcequota <quota>, kubectl -n <namespace> describe resourcequota]
    - when: now
      text: Free quota by scaling something down, or have it raised. Controllers retry with back-off, so the pod may take some minutes to appear.
      unless: claim
    - when: now
      text: Have the quota raised, or ask for less storage. Scaling down frees none, and deleting a claim may delete its data.
      tag: claim
    - when: lasting
      text: Leave room in the quota for a rollout's extra pods, or set maxSurge to 0 and maxUnavailable to 1.
      unless: claim
    - when: lasting
      text: Size the quota for a claim for each replica, and for those that a StatefulSet keeps after scaling down.
      tag: claim

- id: admission/resource-rules
  fail_fast_after: 0
  definition: Pod creation is refused because requests or limits are absent, or break a LimitRange or a quota's must-specify rule. More quota will not help.
  summary:
    - The ResourceQuota <quota> refuses the pod, which must specify <unset>.
    - "The pod's requests or limits are refused: <error>."
    - The pod cannot be created because its requests or limits break the namespace's rules.
  signatures:
    - all: ["failed quota:", must specify]
      within: [create, bare]
      confidence: certain
      example: 'pods "till-7d9" is forbidden: failed quota: shop: must specify limits.cpu for: proxy'
    - all: [[usage per Container is, usage per Pod is, limit to request ratio per]]
      within: [create, bare]
      confidence: certain
      example: 'pods "till-7d9" is forbidden: maximum memory usage per Container is 1Gi, but limit is 2Gi'
    - all: [[resources.requests, resources.limits], [must be less than or equal to, must be equal to, limit must be set, must be greater than or equal to]]
      within: [create, bare]
      none: [denied the request, denied request]
      example: 'Pod "till-7d9" is invalid: spec.containers[0].resources.requests: Invalid value: "2": must be less than or equal to cpu limit'
  fix:
    - when: now
      text: Read the rules that apply.
      command: kubectl -n <namespace> describe limitrange,resourcequota
    - when: now
      text: Set requests and limits within them on every container, including init containers and injected sidecars.
    - when: lasting
      text: Give the namespace a LimitRange with defaults, so that containers without resources still pass.

- id: admission/security-policy
  fail_fast_after: 0
  definition: Pod Security, a PodSecurityPolicy or an OpenShift SCC refuses to create the pod. A later refusal by the kubelet is container/run-as-non-root.
  summary:
    - Pod Security <policy> refuses the pod for <violations>.
    - Pod Security refuses the pod because it breaks the level <policy>.
    - "A security policy refuses the pod: <error>."
    - A security policy refuses to let the pod be created.
  signatures:
    - all: [violates PodSecurity]
      within: [create, bare]
      confidence: certain
      example: 'pods "till-7d9" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true'
    - all: [against any security context constraint]
      within: [create, bare]
      confidence: certain
      rank: 1
      tag: openshift
      summary:
        - No SecurityContextConstraints open to the pod's service account admit its <invalid_field>.
        - No SecurityContextConstraints open to the pod's service account admit it.
      example: 'pods "till-" is forbidden: unable to validate against any security context constraint: [provider "anyuid": Forbidden: not usable by user or serviceaccount]'
    - all: [[against any pod security policy, "PodSecurityPolicy: unable to", no providers available to validate pod request, disallowed by cluster policy, "SecurityContext.RunAsUser is forbidden", "SecurityContext.FSGroup is forbidden", "SecurityContext.SELinuxOptions is forbidden", "SecurityContext.SupplementalGroups is forbidden"]]
      within: [create, bare]
      example: 'pods "till-" is forbidden: PodSecurityPolicy: unable to admit pod: []'
  fix:
    - when: now
      text: See which level the namespace enforces. The message lists each field to change.
      command: kubectl get namespace <namespace> --show-labels
      unless: openshift
    - when: now
      text: See which constraints exist. The message says why each one was rejected.
      command: kubectl get securitycontextconstraints
      tag: openshift
    - when: lasting
      text: Make the securityContext meet the policy. If the workload needs the privilege, grant it to a namespace or service account of its own.
    - when: avoid
      text: Do not relax the policy of a shared namespace. Every workload in it gains the privilege.

- id: admission/webhook-unreachable
  root: [webhook_namespace webhook_service, webhook, wording]
  definition: The API server gets no valid answer from an admission webhook (time-out, no endpoints, bad certificate). Repair the webhook or the path to it, not the pod.
  summary:
    - "The admission webhook <webhook> gives no answer at the Service <webhook_namespace>/<webhook_service>: <error>."
    - "The admission webhook <webhook> gives no answer: <error>."
    - "An admission webhook gives no answer: <error>."
    - The API server gets no answer from an admission webhook, so it refuses to create the pod.
  signatures:
    - all: [[failed calling webhook, failed calling admission webhook, failed to call webhook]]
      within: [create, bare]
      confidence: certain
      rank: 2
      example: 'Internal error occurred: failed calling webhook "inject.mesh.example": failed to call webhook: Post "https://mesh.mesh.svc:443/inject?timeout=10s": context deadline exceeded'
    - all: [[failed to complete mutation in, failed to complete validation in, 'internal error occurred: post ""']]
      within: [create, bare]
      example: 'Internal error occurred: admission plugin "MutatingAdmissionWebhook" failed to complete mutation in 13s'
    - all: [request did not complete within]
      within: [create]
      confidence: possible
      rank: -1
      summary: Creating the pod timed out in the API server, which most often means a slow admission webhook.
      example: "Error creating: Timeout: request did not complete within requested timeout 34s"
  fix:
    - when: now
      unless: held-up
      text:
        - Check that the Service <webhook_service> has ready pods, that its certificate is valid and that the control plane can reach its port.
        - Find the Service behind the webhook, then check that its pods are ready, its certificate is valid and the control plane can reach its port.
      command:
        - kubectl -n <webhook_namespace> get services,endpointslices,pods -o wide
        - kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations -o yaml | grep -A4 -E '^ +(service|url):'
    - when: lasting
      text: Run two or more replicas and exempt the webhook's own namespace. Delete its configuration if the product was uninstalled.
    - when: avoid
      text: Do not set failurePolicy to Ignore lightly. Pods then start without its checks or its injected sidecars.

- id: admission/webhook-denied
  definition: A webhook or admission policy answered and said no. Meet the rule that it quotes, or get an exemption.
  summary:
    - "The admission webhook <webhook> denies the pod: <error>."
    - "The admission policy <policy> denies the pod: <error>."
    - "An admission webhook or policy denies the pod: <error>."
    - An admission webhook or policy denied the request.
  signatures:
    - all: [admission webhook, denied the request]
      within: [create, bare]
      confidence: certain
      rank: 1
      example: 'admission webhook "validation.gatekeeper.sh" denied the request: [need-owner] you must provide labels: {"owner"}'
    - all: [ValidatingAdmissionPolicy, denied request]
      within: [create, bare]
      confidence: certain
      rank: 1
      example: "ValidatingAdmissionPolicy 'pinned-tags' with binding 'everywhere' denied request: tag must not be latest"
    - all: [[blocked due to the following policies, GKE Warden rejected, GKE Policy Controller rejected, image policy webhook backend denied, denied by Binary Authorization]]
      within: [create, bare]
      example: resource Pod/shop/till was blocked due to the following policies
    - all: [[operation does not apply, received invalid webhook response]]
      within: [create]
      summary: "A mutating webhook answers with a patch that does not fit the pod: <error>."
      example: 'Error creating: Internal error occurred: add operation does not apply: doc is missing path: "/spec/volumes/-"'
    - all: [[conflicts with its namespace node label selector, conflicts with its project node label selector, conflict with namespace whitelist, conflict with its namespace whitelist]]
      within: [create, bare]
      summary: The pod's nodeSelector or tolerations conflict with those that its namespace's annotations impose.
      example: 'pods "till-" is forbidden: pod node label selector conflicts with its namespace node label selector'
  fix:
    - when: now
      text: Read the whole denial, which names the rule and the field, and change the pod template to meet it.
      command: kubectl -n <namespace> get events --field-selector reason=FailedCreate
    - when: lasting
      text: Run the same policies on rendered manifests in CI, or ask the policy's owner for a narrow exemption.

- id: admission/missing-reference
  root: [namespace service_account, priority_class, runtime_class]
  definition: Pod creation is refused because its ServiceAccount, PriorityClass or RuntimeClass object does not exist.
  summary:
    - The pod cannot be created because the ServiceAccount <service_account> does not exist.
    - The pod cannot be created because the PriorityClass <priority_class> does not exist.
    - The pod cannot be created because the RuntimeClass <runtime_class> does not exist.
    - The pod cannot be created because it names an object that does not exist.
  signatures:
    - all: [error looking up service account, not found]
      within: [create, bare]
      confidence: certain
      example: 'pods "till-" is forbidden: error looking up service account shop/till: serviceaccount "till" not found'
    - all: [no PriorityClass with name]
      within: [create, bare]
      confidence: certain
      example: 'pods "till-" is forbidden: no PriorityClass with name urgent was found'
    - all: [[RuntimeClass "" not found, runtimeclass.node.k8s.io "" not found]]
      within: [create, bare]
      example: 'pods "till-" is forbidden: pod rejected: RuntimeClass "gvisor" not found'
    - all: [[error looking up service account, serviceaccount "" not found, "not found, retry after the service account is created"]]
      within: [create, bare]
      rank: -1
      example: 'pods "till-" is forbidden: service account shop/default was not found, retry after the service account is created'
  fix:
    - when: now
      text: Compare the name with those that exist, then create the object or correct the name.
      command: kubectl -n <namespace> get serviceaccounts,priorityclasses,runtimeclasses
    - when: lasting
      text: Ship the object with the workload, and apply it first.

- id: admission/namespace-terminating
  root: [namespace]
  fail_fast_after: 0
  definition: Pod creation is refused because the namespace is being deleted.
  summary:
    - The namespace <namespace> is being deleted and accepts no new pod.
    - The namespace is being deleted and accepts no new pod.
  signatures:
    - all: [unable to create new content in namespace]
      within: [create, bare]
      confidence: certain
      example: 'pods "till-" is forbidden: unable to create new content in namespace shop because it is being terminated'
  fix:
    - when: now
      text: Deletion cannot be undone. The namespace's conditions say what it still waits for.
      command: kubectl describe namespace <namespace>
    - when: lasting
      text: Make pipelines wait until a deleted namespace is gone before they create it again.
    - when: avoid
      text: Do not strip the namespace's finalizers. That orphans its objects and the cloud resources behind them.

- id: admission/invalid-spec
  fail_fast_after: 0
  definition: The API server rejects the pod as malformed although it accepted the template, often after a webhook changed it. Bad requests or limits are admission/resource-rules.
  summary:
    - "The API server rejects the pod as invalid: <error>."
    - The API server rejects the pod as invalid.
  signatures:
    - all: ['Pod "" is invalid:']
      within: [create]
      rank: -1
      example: 'Error creating: Pod "till-0" is invalid: spec.containers[0].volumeMounts[0].name: Not found: "data"'
    - all: ['PersistentVolumeClaim "" is invalid:']
      within: [create]
      summary: "The API server rejects the claim from the StatefulSet's volumeClaimTemplates: <error>."
      example: 'create Claim data-db-0 for Pod db-0 in StatefulSet db failed error: PersistentVolumeClaim "data-db-0" is invalid: spec.resources[storage]: Required value'
  fix:
    - when: now
      text: Correct the field that the message names. If the template lacks it, look for a mutating webhook that adds it.
      command: kubectl -n <namespace> get events --field-selector reason=FailedCreate
    - when: lasting
      text: In CI, create a pod from the template with `--dry-run=server`.
