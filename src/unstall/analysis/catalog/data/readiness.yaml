- id: readiness/probe-misconfigured
  traits: [calls-out]
  definition: The probe asks the wrong path, port, scheme or command and can never pass. More time will not help.
  summary:
    - A probe of the container <container> asks the wrong path, port, scheme or command.
    - A probe asks the wrong path, port, scheme or command.
  fix:
    - when: now
      tag: loopback
      text: Have the server listen on 0.0.0.0. A Service cannot reach it on the loopback address either.
    - when: now
      tag: other-port
      text: Point the probe, the containerPort and the Service's targetPort at the port that it listens on, or have it listen on theirs.
    - when: now
      tag: no-command
      text: Use an httpGet or tcpSocket probe, which needs nothing in the image, or add that program to it.
    - when: now
      unless: [loopback, other-port, no-command]
      text: Point the probe at a path, port and scheme that the application serves without a login.
      command: [kubectl -n <namespace> edit <workload>, ""]
    - when: lasting
      unless: loopback
      text: Probe a named port and a path that needs no login.
    - when: avoid
      text: Do not lengthen the delay or the thresholds. The probe would only fail later.

- id: readiness/killed-while-starting
  traits: [calls-out]
  definition: A liveness or startup probe restarts an application that would come up if given longer.
  summary:
    - A probe restarts the container <container> before it has finished starting.
    - A probe restarts the container before it has finished starting.
  fix:
    - when: now
      tag: probe-timeout
      text: &timeout Raise the probe's timeoutSeconds, or give it a lighter check. See too whether a CPU limit or load slows the answer.
    - when: now
      unless: log-read
      text: See how far it got before it was killed. If it was already listening, the probe asks the wrong place.
      command: [kubectl -n <namespace> logs <pod> -c <container> --previous, kubectl -n <namespace> logs <pod> --previous]
    - when: now
      unless: explained
      tag: log-read
      text: Give it longer, by raising the failureThreshold of the probe that restarts it.
    - when: lasting
      unless: explained
      text: Add a startupProbe whose failureThreshold times periodSeconds exceeds the slowest start. Check that a low CPU limit is not what slows it.

- id: readiness/probe-delay
  traits: [wait]
  definition: The pod waits on its own probe timing (initialDelaySeconds or a long period), and the first probe passes.
  summary:
    - The container <container> is not probed until its own delay has passed.
    - The pod is not probed until its own delay has passed.
  fix:
    - when: now
      text: Nothing is broken. See the delay and period that it waits out.
      command: kubectl -n <namespace> describe pod <pod>
    - when: lasting
      text: Replace initialDelaySeconds with a startupProbe that has a short period and a high failureThreshold.

- id: readiness/app-not-ready
  traits: [calls-out, wait]
  definition: The container keeps running, and a sound probe says that it is not ready yet.
  summary:
    - The container <container> is running, but its probe says that it is not ready.
    - The application is running, but its probe says that it is not ready.
  fix:
    - when: now
      tag: probe-timeout
      text: *timeout
    - when: now
      tag: silent
      unless: probe-timeout
      text: Check that it is meant to listen where the probe asks, and that it logs to standard output.
    - when: now
      tag: too-slow
      text: Raise the failureThreshold of that probe. The change replaces the pod, so the work starts again unless it is kept on a volume.
    - when: now
      tag: working
      unless: too-slow
      text: Nothing has failed yet. Let it finish.
      command: kubectl -n <namespace> logs <pod> -c <container> --follow --tail=5
    - when: now
      unless: [explained, working, silent]
      text: Its log should say what it is loading or waiting for. Check too that it listens where the probe asks.
      command: [kubectl -n <namespace> logs <pod> -c <container> --tail=100, kubectl -n <namespace> logs <pod> --all-containers --tail=100]
    - when: lasting
      tag: working
      text: Keep what it loads in the image, or on a volume that outlives the pod.
    - when: lasting
      unless: [explained, working]
      text: Shorten the warm-up, and keep shared dependencies out of the readiness check.
    - when: avoid
      text: Do not remove the probe. The pod would get traffic that it cannot serve.

- id: readiness/container-finished
  definition: A main container has finished, and its own restartPolicy keeps it from restarting, in a pod that is meant to keep running. The pod can never be Ready.
  summary:
    - The container <container> has finished and is not to be restarted. A pod is Ready only while all of its main containers run.
    - A container has finished and is not to be restarted. A pod is Ready only while all of its main containers run.
  fix:
    - when: now
      text: Move it to initContainers if it is meant to run once, or remove its restartPolicy if it is meant to keep running.
    - when: lasting
      text: Give a main container the restartPolicy Never or OnFailure only in a pod that nothing needs to be Ready, such as a Job's.

- id: readiness/gate-pending
  traits: [wait]
  definition: The containers are ready, but an outside controller has not set a readiness gate to true.
  summary:
    - The pod waits for a controller to set its readiness gate <readiness_gate>.
    - The pod waits for a controller to set its readiness gate <gate>.
    - The pod waits for a controller to set its readiness gate.
  signatures:
    - all: [[ReadinessGatesNotReady, corresponding condition of pod readiness gate, the status of pod readiness gate]]
      example: corresponding condition of pod readiness gate "target-health.elbv2.k8s.aws/till" does not exist
    - all: [[waiting for pod to become healthy in at least one of the NEG, LoadBalancerNegNotReady]]
      rank: -1
      example: "Waiting for pod to become healthy in at least one of the NEG(s): [k8s1-till]"
    - all: [[Target.NotInUse, Target.FailedHealthChecks, Elb.RegistrationInProgress, Target.ResponseCodeMismatch, Target.Timeout]]
      raw: [target-health.]
      within: [bare]
      confidence: possible
      example: 'reason: Target.NotInUse status: "False" type: target-health.elbv2.k8s.aws/shop'
  fix:
    - when: now
      text: Read the gate's condition. If there is none, its controller has not acted; if it is false, check the load balancer's health check and firewall.
      command: kubectl -n <namespace> get pod <pod> -o 'jsonpath={.status.conditions}'
    - when: lasting
      text: Make the load balancer's health check agree with the pod's. Recreate pods whose gate names a target group that is gone.
