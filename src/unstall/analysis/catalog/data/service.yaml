- id: service/selects-no-pod
  definition: A Service's selector matches no pod and no workload, so it has no endpoints and refuses every connection.
  summary:
    - The Service <service> selects no pod. It asks for <unmatched>, and <candidate> has <labels>.
    - The Service <service> selects no pod. It asks for <selector>.
    - A Service selects no pod.
  fail_fast_after: 0
  fix:
    - when: now
      text: ["If <candidate> is meant, give the Service its labels.", "Give the Service the labels of the pods that are meant."]
      command: kubectl -n <namespace> set selector service <service> <new_selector>
      tag: near-miss
    - when: now
      text: Deploy the workload that it was made for, or give it the labels of the pods that are meant.
      command: kubectl -n <namespace> get pods --show-labels
      unless: [near-miss, role]
    - when: now
      text: ["If an operator or an election sets the label <role> at run time, see why no pod has been given it.", "See why no pod has been given that role."]
      command: kubectl -n <namespace> get pods -L <role>
      tag: role
    - when: avoid
      text: Do not take the role out of the selector. Writes could then go to a replica.
      tag: role
    - when: lasting
      text: Write the selector and the pod template's labels from one value in the manifest.
    - when: avoid
      text: Do not relabel running pods to fit. Their controller would let go of them and start others.

- id: service/target-port
  definition: A Service sends to a port, or over a protocol, that its pods do not serve.
  summary:
    - The Service <service> sends port <port> to <target_port>, but <served>.
    - A Service sends to a port that its pods do not serve.
  fail_fast_after: 0
  fix:
    - when: now
      text: ["Set that port's <field> to <right_value>.", "Set that port's targetPort to the port that the program listens on."]
      command: ["kubectl -n <namespace> patch service <service> --type=json -p <patch>", "kubectl -n <namespace> edit service <service>"]
      unless: [loopback, guess]
    - when: now
      text: ["See whether the program listens on <target_port> all the same, as a port need not be declared. If not, set the targetPort to <right_value>.", "See which port the program listens on."]
      command: kubectl -n <namespace> port-forward service/<service> <forward>
      tag: guess
    - when: now
      text: Have the program listen on 0.0.0.0. Other pods call its pod's address, and not its loopback.
      tag: loopback
    - when: lasting
      text: Name the container's port, and use that name as the targetPort.

- id: service/scaled-to-zero
  definition: The workload behind a Service that is in use has no replicas, and no autoscaler is there to start one.
  summary:
    - <workload> is scaled to zero, so the Service <service> has no pod.
    - The workload behind a Service is scaled to zero.
  fix:
    - when: now
      text: Unless it was stopped on purpose, scale it up.
      command: kubectl -n <namespace> scale <workload> --replicas=1
    - when: lasting
      text: Correct the replicas in its manifest too, or remove what still calls it.

- id: service/no-endpoints
  definition: A Service that is in use has no ready endpoint, and no pod in the evidence says why. One without a selector needs its endpoints written for it.
  summary:
    - The Service <service> has no ready endpoint.
    - A Service has no ready endpoint.
  fix:
    - when: now
      text: ["Give it a selector, or create an EndpointSlice with the label kubernetes.io/service-name=<service>.", "Give it a selector, or create an EndpointSlice for it."]
      tag: manual
    - when: now
      text: Look at the pods that it selects.
      command: unstall why service/<service> -n <namespace>
      unless: manual
    - when: lasting
      text: Alert on Services that have no ready endpoint.

- id: service/not-found
  definition: A pod's settings name a Service that does not exist, or a port that the Service lacks.
  summary:
    - <missing>
    - A pod's settings name a Service or a port that does not exist.
  fix:
    - when: now
      text: ["Use <meant> instead, if that is what is meant.", "Correct the address."]
      tag: near-miss
    - when: now
      text: Create the Service, or correct the address. One in another namespace is NAME.NAMESPACE.
      unless: near-miss
    - when: lasting
      text: Keep a Service's name and port in one value that its clients' manifests share.

- id: service/policy-denies
  definition: A NetworkPolicy denies the very connection that a pod fails to make, or its DNS queries. A network plugin's own kinds of policy are not read.
  summary:
    - <denial>
    - A NetworkPolicy denies a connection that a pod needs.
  fix:
    - when: now
      text: ["If <client> is meant to connect, add a policy that allows just that.", "If the connection is meant to be, add a policy that allows just that."]
      command: echo <manifest> | kubectl -n <namespace> create -f -
    - when: lasting
      text: Put that rule in your manifests. A policy that limits egress must also allow port 53, over UDP and TCP, to the cluster's DNS.
    - when: avoid
      text: Do not delete the policy. That opens its pods to all that it keeps out.

- id: service/proxy-missing
  definition: kube-proxy runs on other nodes and not on this one, so its pods cannot reach Services whose addresses or endpoints are new.
  summary:
    - Node <node> has no kube-proxy pod, so its pods cannot reach Services.
    - A node has no kube-proxy pod, so its pods cannot reach Services.
  fix:
    - when: now
      text: Let kube-proxy's DaemonSet select and tolerate that node, or give the node the label that it asks for.
      command: kubectl -n kube-system describe daemonset kube-proxy
    - when: lasting
      text: Give kube-proxy a toleration for every taint, and no node selector but the operating system's.

- id: service/backend-not-found
  definition: An Ingress or an HTTPRoute sends requests to a Service that does not exist, or to a port that the Service lacks.
  summary:
    - An Ingress or a route names a Service or a port that does not exist.
  fix:
    - when: now
      text: ["Use <meant> instead, if that is what is meant.", "Correct the back end."]
      command: ["kubectl -n <namespace> patch <object> --type=json -p <patch>", "kubectl -n <namespace> edit <object>"]
      tag: near-miss
    - when: now
      text: Name one of the Service's ports, or add this one to the Service.
      command: kubectl -n <namespace> edit <object>
      tag: port
      unless: near-miss
    - when: now
      text: An Ingress reaches only the Services of its own namespace, so move it there. A route can name another namespace, given a ReferenceGrant in it.
      tag: elsewhere
    - when: now
      text: Create the Service, or correct or remove the rule that names it.
      command: kubectl -n <namespace> edit <object>
      unless: [near-miss, port, elsewhere]
    - when: lasting
      text: Write the Service's name and port from one value in both manifests.

- id: service/backend-down
  definition: An Ingress, a route or a webhook needs a Service, a Gateway or a controller that is failing. It is reported only under that failure.
  traits: [only-follows]
  summary:
    - What it sends requests to cannot answer.
  fix:
    - when: now
      text: It needs no change, and works again once what holds it up does.
    - when: lasting
      text: Run two or more replicas behind it, with a PodDisruptionBudget.

- id: service/class-not-found
  definition: An Ingress or a Gateway names a class that does not exist, or an Ingress names none and there is no default. No controller takes it up.
  summary:
    - An Ingress or a Gateway has no class that exists.
  fix:
    - when: now
      text: ["Give it the class <meant>, if that is what is meant.", "Give it a class that exists."]
      command: kubectl -n <namespace> patch <object> --type=merge -p <patch>
      tag: near-miss
    - when: now
      text: Give it a class that exists, or install the controller that brings this one.
      unless: near-miss
    - when: lasting
      text: Name the class in the manifest, from a value that is set for each cluster.

- id: service/gateway-not-found
  definition: An HTTPRoute names a Gateway that does not exist, or a listener that the Gateway lacks.
  summary:
    - A route names a Gateway or a listener that does not exist.
  fix:
    - when: now
      text: [<change>, "Correct its parentRefs, or create what they name."]
      command: kubectl -n <namespace> edit <object>
    - when: lasting
      text: Give each parentRef a namespace. Without one it means the route's own.

- id: service/not-accepted
  definition: The controller of an HTTPRoute or a Gateway reports that it does not accept it, cannot resolve what it names, or has not programmed it.
  summary:
    - A route or a Gateway has a condition that fails.
  fix:
    - when: now
      text: In the namespace of the Service or Secret that it names, create a ReferenceGrant from this kind and namespace to that kind.
      tag: RefNotPermitted
    - when: now
      text: Let the listener's allowedRoutes admit this namespace. By default it admits only the Gateway's own.
      tag: NotAllowedByListeners
    - when: now
      text: Give the route a host name that the listener's hostname matches.
      command: kubectl -n <namespace> edit <object>
      tag: NoMatchingListenerHostname
    - when: now
      text: Its address mostly comes from a Service of the type LoadBalancer, so see why that has none.
      command: unstall why -A
      tag: AddressNotAssigned
    - when: now
      text: Correct what the condition names.
      command: kubectl -n <namespace> edit <object>
      unless: [RefNotPermitted, NotAllowedByListeners, NoMatchingListenerHostname, AddressNotAssigned]
    - when: lasting
      text: Make the pipeline wait for the conditions Accepted and ResolvedRefs. The API server takes a route that no Gateway will.

- id: service/tls-secret-missing
  definition: The Secret that an Ingress or a Gateway names for TLS does not exist, so clients get a default certificate or no connection.
  summary:
    - A TLS Secret does not exist.
  fix:
    - when: now
      text: ["Name <meant> instead, if that is what is meant.", "Correct the name."]
      command: kubectl -n <namespace> edit <object>
      tag: near-miss
    - when: now
      text: See what its Certificate waits for. If there is none, cert-manager is not running.
      command: kubectl -n <secret_namespace> describe certificate <secret>
      tag: cert-manager
    - when: now
      text: Create it in that namespace, from the certificate and its key.
      command: kubectl -n <secret_namespace> create secret tls <secret> --cert=tls.crt --key=tls.key
      unless: [near-miss, cert-manager]
    - when: lasting
      text: Alert on the certificate that clients are given. A controller serves its default one without failing.

- id: service/no-address
  definition: A Service of the type LoadBalancer, an Ingress or a Gateway has no address, because its controller fails, is down or does not exist.
  root: [wording error]
  summary:
    - "<object> has no address: <error>."
    - "A load balancer gets no address: <error>."
    - A load balancer gets no address.
  signatures:
    - all: [[no available IPs, no pools available, out of IPs, no more IPs, pool is exhausted, no addresses available, no enabled CiliumLoadBalancerIPPools]]
      within: [balancer]
      confidence: certain
      rank: 1
      tag: pool
      example: 'Failed to allocate IP for "shop/web": no available IPs'
    - all: [[TooManyLoadBalancers, TooManyTargetGroups, LimitExceeded, QUOTA_EXCEEDED, QuotaExceeded, CountLimitReached, quota exceeded, "exceeded. limit:"]]
      none: [RequestLimitExceeded]
      within: [balancer]
      confidence: certain
      rank: 1
      tag: cloud-quota
      example: "Error syncing load balancer: failed to ensure load balancer: TooManyLoadBalancers: Exceeded quota of account 1"
    - all: [[suitable subnets, unable to resolve at least, unable to discover at least, auto-discover subnets]]
      within: [balancer]
      confidence: certain
      rank: 1
      tag: subnets
      example: "Failed build model due to unable to resolve at least one subnet"
    - all: [[AccessDenied, UnauthorizedOperation, not authorized to perform, AuthorizationFailed, does not have authorization, NoCredentialProviders, WebIdentityErr, failed to refresh cached credentials, "Error 403: Required"]]
      within: [balancer]
      confidence: certain
      rank: 2
      tag: rights
      example: "Failed deploy model due to AccessDenied: role/lb is not authorized to perform: elasticloadbalancing:CreateLoadBalancer"
    - all: [[mixed protocol, LoadBalancerMixedProtocolNotSupported, only TCP LoadBalancer is supported, protocol UDP not supported]]
      within: [balancer]
      confidence: certain
      rank: 1
      tag: protocols
      example: "Error syncing load balancer: failed to ensure load balancer: mixed protocol is not supported for LoadBalancer"
    - all: [[is not allowed in config, "can't change sharing key", address also in use, is already in use, user supplied IP address, specified IP address]]
      within: [balancer]
      rank: 1
      tag: fixed-address
      example: 'Failed to allocate IP for "shop/web": ["192.0.2.9"] is not allowed in config'
    - all: [[error syncing load balancer, error creating load balancer, failed to ensure load balancer, failed build model, failed deploy model, error syncing to GCP]]
      within: [balancer]
      rank: -1
      example: "Error syncing load balancer: failed to ensure load balancer: the zone is closed"
  fix:
    - when: now
      text: Add addresses to the controller's pool, such as MetalLB's IPAddressPool, or delete a Service that holds one in vain.
      command: kubectl get services -A --field-selector spec.type=LoadBalancer
      tag: pool
    - when: now
      text: Have that quota raised, or delete load balancers that are not in use. The controller tries again by itself.
      tag: cloud-quota
    - when: now
      text: Tag the subnets with kubernetes.io/role/elb=1, or kubernetes.io/role/internal-elb=1 for an internal load balancer. An ALB needs two zones.
      tag: subnets
    - when: now
      text: Give the controller's cloud identity the right that the error names.
      tag: rights
    - when: now
      text: Make one Service for TCP and another for UDP, or choose a kind of load balancer that carries both.
      tag: protocols
    - when: now
      text: Ask for an address that is free and in the controller's range, or for none.
      command: kubectl -n <namespace> edit <object>
      tag: fixed-address
    - when: now
      text: Bring the controller back.
      command: unstall why <controller> -n <controller_namespace>
      tag: controller-down
    - when: now
      text: Install a controller that serves it, such as MetalLB for a Service on bare metal, or make it again with a class that one serves.
      tag: unserved
    - when: now
      text: Correct what its controller reports, in its events or else in the controller's log.
      command: kubectl -n <namespace> describe <object>
      unless: [pool, cloud-quota, subnets, rights, protocols, fixed-address, controller-down, unserved]
    - when: lasting
      text: Make the pipeline wait for the address. A rollout succeeds without it.

- id: service/quota-exceeded
  definition: A ResourceQuota refuses a Service, or has no room for one that is needed and missing. A refused pod or claim is admission/quota-exceeded.
  root: [namespace quota]
  summary:
    - "The ResourceQuota <quota> refuses the Service <refused> for <quota_resource>: it needs <requested>, and <used> of <limited> is used."
    - "The ResourceQuota <quota> refuses the Service <refused>: it needs <requested>, with <used> used of <limited>."
    - A ResourceQuota refuses a Service.
  signatures:
    - all: ['services "" is forbidden: exceeded quota']
      confidence: certain
      rank: 1
      example: 'services "web" is forbidden: exceeded quota: shop, requested: services.loadbalancers=1, used: services.loadbalancers=2, limited: services.loadbalancers=2'
  fix:
    - when: now
      text: Have the quota raised, or delete a Service that is not in use. Then apply the Service again, as Kubernetes does not retry.
      command: kubectl -n <namespace> edit resourcequota <quota>
    - when: lasting
      text: Fail the pipeline when an apply fails. A Service of the type LoadBalancer also counts against services.nodeports.

- id: service/webhook-not-found
  definition: An admission webhook with the failurePolicy Fail calls a Service or a port that does not exist, so the API server refuses all that it is to check.
  summary:
    - An admission webhook calls a Service or a port that does not exist.
  fix:
    - when: now
      text: ["Use <meant> instead, if that is what is meant.", "Correct the webhook's clientConfig."]
      command: kubectl edit <object>
      tag: [near-miss, port, elsewhere]
    - when: now
      text: Install its product again. Only if that was removed on purpose, delete the configuration that it left behind.
      command: kubectl delete <object>
      unless: [near-miss, port, elsewhere]
    - when: lasting
      text: Remove a product's webhook configurations before its namespace.
