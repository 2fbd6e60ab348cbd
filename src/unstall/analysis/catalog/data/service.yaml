- id: service/selects-no-pod
  definition: A Service's selector matches no pod and no workload, so it has no endpoints and refuses every connection.
  summary:
    - The Service <service> selects <selector>, which no pod has. <candidate> has <labels>.
    - The Service <service> selects <selector>, which no pod has.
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
      unless: near-miss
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
      unless: loopback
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
