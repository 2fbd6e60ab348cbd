- id: container/env-missing
  root: [namespace secret key, namespace configmap key, namespace secret, namespace configmap, owner key]
  definition: A Secret, ConfigMap, env file or key used for environment variables does not exist. Mounted ones are volumes/config-missing.
  summary:
    - The container's environment needs the key <key>, which the Secret <secret> lacks.
    - The container's environment needs the key <key>, which the ConfigMap <configmap> lacks.
    - The container's environment needs the Secret <secret>, which does not exist.
    - The container's environment needs the ConfigMap <configmap>, which does not exist.
    - The container's environment needs a Secret, ConfigMap or key that does not exist.
  signatures:
    - all: [couldn't find key, [in Secret, in ConfigMap]]
      confidence: certain
      tag: key
      example: "Error: couldn't find key dsn in Secret shop/db"
    - all: [[CreateContainerConfigError, "Failed|Error:"], [secret "" not found, secrets "" not found, configmap "" not found, configmaps "" not found]]
      within: [container]
      confidence: certain
      example: 'CreateContainerConfigError: secret "db" not found'
    - all: [[secret "" not found, secrets "" not found, configmap "" not found, configmaps "" not found]]
      within: [container]
      rank: -1
      example: configmap "till" not found
    - all: [['error: secret "" not found', 'error: secrets "" not found', 'error: configmap "" not found', 'error: configmaps "" not found']]
      rank: -3
      example: 'Error: secret "db" not found'
    - all: [environment variable key, not found in file]
      confidence: certain
      tag: file
      summary: ["The container's environment needs the key <key>, which its env file lacks.", The container's environment needs a key that its env file lacks.]
      example: 'CreateContainerConfigError: environment variable key "DB" not found in file "/var/lib/kubelet/pods/u/volumes/kubernetes.io~empty-dir/cfg/app.env"'
    - all: [[couldn't parse env file, failed to open environment variable file, invalid environment variable format]]
      tag: file
      summary: The container's env file is missing or malformed.
      example: "CreateContainerConfigError: couldn't parse env file"
  fix:
    - when: now
      text: An init container writes the file that fileKeyRef names. Have it write each key as KEY='value', then recreate the pod.
      command: kubectl -n <namespace> get pod <pod> -o 'jsonpath={..fileKeyRef}'
      tag: file
    - when: now
      unless: [file, key]
      text: Compare the name with those that exist in the pod's namespace.
      command: kubectl -n <namespace> get configmaps,secrets -o name
    - when: now
      tag: key
      text: Compare the key with those that exist. This prints no values.
      command:
        - kubectl -n <namespace> get secret <secret> -o 'go-template={{range $key, $_ := .data}}{{println $key}}{{end}}'
        - kubectl -n <namespace> get configmap <configmap> -o 'go-template={{range $key, $_ := .data}}{{println $key}}{{end}}'
    - when: now
      text: Create what is missing, or correct the reference. The kubelet retries by itself.
      unless: file
    - when: lasting
      text: Ship it with the workload, or mark the reference optional if the application can do without it.

- id: container/run-as-non-root
  fail_fast_after: 0
  definition: Under runAsNonRoot, the kubelet will not start an image whose user is root or not numeric.
  summary: ["The pod sets runAsNonRoot, but the container would run as root."]
  signatures:
    - all: [[has runAsNonRoot and image will run as root, runAsUser breaks non-root policy]]
      confidence: certain
      example: "Error: container has runAsNonRoot and image will run as root"
    - all: [[image has non-numeric user, cannot verify user is non-root]]
      confidence: certain
      summary: The pod sets runAsNonRoot, and the kubelet cannot verify that because the image's user is a name, not a number.
      example: "container has runAsNonRoot and image has non-numeric user (app), cannot verify user is non-root"
  fix:
    - when: now
      text: Set securityContext.runAsUser to a number other than 0 that can read the image's files.
    - when: lasting
      text: Give the image a numeric user, such as USER 65532.

- id: container/bad-command
  traits: [shown-in-log]
  fail_fast_after: 0
  definition: The runtime cannot execute the command (absent, not executable, bad working folder), so there is no application log.
  summary:
    - The runtime cannot execute <executable> in the container.
    - The runtime cannot execute the container's command.
  signatures:
    - all: [[unable to start container process, starting container process caused], [executable file not found, 'exec: "": stat', 'exec: "": permission denied', 'exec: "": is a directory']]
      none: [exec failed, hook, create pod sandbox]
      within: [container]
      confidence: certain
      example: 'unable to start container process: exec: "/app/till": stat /app/till: no such file or directory: unknown'
    - all: [[executable file not found in, "executable file `", 'exec: "": stat', 'exec: "": permission denied', no command specified, "exec container process", not found or does not exist, "open executable: "]]
      within: [container]
      none: [exec failed]
      rank: -1
      example: "container create failed: executable file `till` not found in $PATH: No such file or directory"
    - all: [chdir to cwd]
      summary: ["The runtime cannot enter the container's working folder: <error>.", "The runtime cannot enter the container's working folder."]
      example: 'starting container process caused: chdir to cwd ("/home/app") set in config.json failed: permission denied'
    - all: [exec user process caused, [no such file, permission denied, operation not permitted]]
      example: "standard_init_linux.go:228: exec user process caused: no such file or directory"
    - all: [["|exec /", "|exec ./", "message: exec /", "with: exec /", "container process: exec /"], [": no such file or directory", ": permission denied", ": operation not permitted"]]
      summary:
        - The command <executable> exists but cannot be run. Its interpreter or C library is missing, its script has Windows line ends, or it lacks permission.
        - The command exists but cannot be run. Its interpreter or C library is missing, its script has Windows line ends, or it lacks permission.
      example: "exec /entrypoint.sh: no such file or directory"
    - all: ['exec: "": executable file not found in']
      none: [exec failed, pod sandbox, mount, failed (add), credential, failed to pull]
      rank: -3
      example: 'exec: "till --serve": executable file not found in $PATH'
    - all: [["hcs::System::CreateProcess", encountered an error during CreateProcess], cannot find the file]
      within: [container]
      example: "hcs::System::CreateProcess: The system cannot find the file specified."
  fix:
    - when: now
      text: Compare the command with the image. It replaces the ENTRYPOINT, each argument is a list item of its own, and a volume may hide the file.
      command: kubectl -n <namespace> get pod <pod> -o 'jsonpath={.spec..command}'
    - when: lasting
      text: Correct the command, or put the file in the image, executable and with its interpreter. Start the image once in CI.

- id: container/create-timeout
  root: [node, wording]
  traits: [time-out]
  definition: The sandbox exists, but container creation outlasts the deadline, often followed by name-reserved errors. With evidence of a file-heavy volume, the cause is volumes/ownership-slow.
  summary: [The runtime takes longer to create the container than the kubelet will wait.]
  signatures:
    - all: [[failed to reserve container name, error reserving ctr name]]
      rank: -1
      example: 'Error: failed to reserve container name "till_shop_0": name "till_shop_0" is reserved for "4f1c"'
    - all: [["|Error:", CreateContainer, RunContainerError, StartContainer, containerd task, containerd container, CRI-O, rpc error, "kubelet Error:"], [context deadline exceeded, stream terminated by RST_STREAM, is already in use by container, name is reserved]]
      within: [container]
      none: [failed to sync]
      rank: -2
      example: "CreateContainerError: context deadline exceeded"
  fix:
    - when: now
      text: On the node, look for a saturated disk or a hung mount.
      command: cat /proc/pressure/io; journalctl -u containerd -u crio --since=-30min
    - when: lasting
      text: Give the runtime a faster disk, start fewer containers at once, and upgrade the runtime.
    - when: avoid
      text: Do not chase "name is reserved" or keep deleting the pod. The earlier attempt is still running, and new ones add load.

- id: container/hook-failed
  traits: [calls-out]
  definition: A postStart hook fails or hangs, and holds up or kills the container.
  summary:
    - The postStart hook of the container <container> fails or hangs.
    - A container's postStart hook fails or hangs.
  signatures:
    - all: [lifecycle hook, for container "" in pod "" failed]
      within: [bare]
      none: [PreStop]
      confidence: possible
      rank: -2
      summary: A lifecycle hook fails. The message does not say whether it is postStart or preStop.
      example: 'Exec lifecycle hook ([sh -c warm]) for Container "till" in Pod "till-0" failed - error: exited with 126'
    - all: [[FailedPostStartHook, PostStartHook failed, PostStartHookError, PostStart Hook Failed, PostStart handler]]
      within: [hook]
      example: PostStartHook failed
    - all: [lifecycle hook, failed]
      within: [hook]
      rank: -1
      example: Exec lifecycle hook ([sh -c warm]) for Container "till" failed - error
    - all: [postStart hook, [commands failed, exited with, exit code]]
      within: [hook]
      confidence: possible
      rank: -3
      example: Container app has state [postStart hook] Commands failed
  fix:
    - when: now
      text: On the node, read the hook's output, which is not in the container's log. The hook also fails if the main process exits first.
      command: journalctl -u kubelet --since=-30min | grep -i hook
    - when: lasting
      text: Give the hook a time limit and let it wait for the application, or move the work to an init container.

- id: container/oom-killed
  fail_fast_after: 2
  definition: A started container, init or main, is recorded as OOMKilled, whatever its exit code. Exit code 137 alone is not enough.
  summary:
    - The container <container> was killed for lack of memory. Its limit is <memory_limit>.
    - The container <container> was killed for lack of memory.
    - A container was killed for lack of memory.
  signatures:
    - all: [["reason: OOMKilled", "reason=OOMKilled", "(OOMKilled)", "OOMKilled (exit", "terminated: OOMKilled", "terminated - OOMKilled", "memory cgroup out of memory: kill"]]
      rank: -1
      example: "Last state: Terminated with 137, reason: OOMKilled"
  fix:
    - when: now
      text: See what it was doing, then raise its memory limit. If it has none, the node itself ran out.
      command: &last-run
        - kubectl -n <namespace> logs <pod> -c <restarted> --previous
        - kubectl -n <namespace> logs <pod> -c <container>
        - kubectl -n <namespace> logs <pod>
    - when: lasting
      text: Set the request and limit from the measured peak, and keep the heap below the limit (MaxRAMPercentage, GOMEMLIMIT).

- id: container/storage-limit
  definition: The kubelet evicted the pod for passing its own ephemeral-storage limit or an emptyDir's sizeLimit. A node that lacks space is node/disk-full.
  summary: [The pod was evicted for writing more to local storage than its own limit allows.]
  signatures:
    - all: [[ephemeral local storage usage exceeds, exceeded its local ephemeral storage limit, usage of EmptyDir volume "" exceeds]]
      example: Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.
  fix:
    - when: now
      text: Raise the limit that the message names. Logs, emptyDir volumes and the container's writable layer all count.
      command: kubectl -n <namespace> describe pod <pod>
    - when: lasting
      text: Write large data to a volume of its own, and clear temporary files.

- id: container/app-crash
  traits: [calls-out]
  definition: The main process ran and exited with an error, without being killed by a probe or for memory. A Back-off event alone is not enough.
  summary:
    - The container <container> starts and then exits with code <exit_code>, <exit_meaning>.
    - The container <container> starts and then exits with code <exit_code>.
    - The container <container> starts and then exits with an error.
    - The application starts and then exits with an error.
  fix:
    - when: now
      tag: silent
      text: It ends before it writes anything, or it logs to a file. Run its image by hand with the same command and variables.
    - when: now
      unless: [explained, silent]
      text: Read the whole of the run that failed.
      command: *last-run
    - when: now
      unless: history
      text: If it began with a release or a change of configuration, roll that back.
    - when: lasting
      unless: log-read
      text: Fix the error. Set terminationMessagePolicy to FallbackToLogsOnError, so that the pod's status shows the next one.

- id: container/exits-cleanly
  traits: [calls-out]
  fail_fast_after: 3
  definition: The main process ends by itself with code 0 and is restarted. A probe kill must be ruled out first.
  summary:
    - The container <container> runs "<command_line>", which finishes with code 0, and is restarted because the pod is meant to keep running.
    - The container <container> finishes with code 0, and is restarted because the pod is meant to keep running.
    - The container finishes with code 0, and is restarted because the pod is meant to keep running.
  fix:
    - when: now
      tag: silent
      text: Give it a command that keeps running. A shell with no input, and a server that goes into the background, both end like this.
    - when: now
      unless: [explained, silent]
      text: See what it ran. A shell with no input, a printed usage text and a server that goes into the background all end like this.
      command: *last-run
    - when: lasting
      unless: explained
      text: Keep the process in the foreground, or run it as a Job if it is meant to finish.

- id: container/restart-all
  definition: One container's exit meets its RestartAllContainers rule, so the kubelet keeps removing and restarting every container of the pod. Their code 137 is not a memory kill.
  summary:
    - The container <trigger> exits, and its restart rule then restarts every container of the pod.
    - A container exits, and its restart rule then restarts every container of the pod.
  fix:
    - when: now
      text: Follow that container's log until it exits again. The kubelet removes it afterwards, and its log with it.
      command: [kubectl -n <namespace> logs <pod> -c <trigger> --follow, kubectl -n <namespace> logs <pod> --all-containers --prefix --follow]
    - when: lasting
      text: Fix what makes it exit, and keep the exit codes in its restartPolicyRules to those that a restart of all can mend.

- id: container/setting-refused
  definition: The runtime cannot apply something that the pod or its image asks for, such as a user, a sysctl, a security profile or a variable. No application has run.
  summary:
    - "The runtime cannot apply a setting of the pod: <error>."
    - The runtime cannot apply a setting of the pod.
  signatures:
    - all: [[no users found, no groups found, no matching entries in passwd file, no matching entries in group file, unable to setup user, "setup user:"]]
      within: [container, sandbox]
      tag: user
      summary: "The container's user or group is not in its image, or the node cannot map it: <error>."
      example: "unable to find user till: no matching entries in passwd file"
    - all: [[cannot load seccomp profile, unable to load local profile, apparmor profile not found, apply apparmor profile]]
      within: [container, sandbox]
      tag: profile
      summary: "The node lacks the seccomp or AppArmor profile that the pod names: <error>."
      example: "failed to generate apparmor spec opts: apparmor profile not found deny-write"
    - all: [[open /proc/sys/, write /proc/sys/, write sysctl, open sysctl, sysctl "" not allowed, is not in a separate kernel namespace]]
      within: [container, sandbox]
      none: [failed (add)]
      tag: sysctl
      summary: "The runtime cannot set a sysctl for the pod: <error>."
      example: "error during container init: open /proc/sys/net/core/rmem_max: no such file or directory"
    - all: [[unable to apply caps, "apply caps:", unknown capability, error setting rlimit, "setrlimit `"]]
      within: [container, sandbox]
      tag: privilege
      summary: "The container asks for a capability or a ulimit beyond what the runtime itself has: <error>."
      example: "error during container init: unable to apply caps: operation not permitted"
    - all: [invalid argument]
      raw: [[cpu.cfs_quota_us, cpu.max]]
      within: [container, sandbox]
      tag: cpu
      summary: "The kernel refuses the container's CPU limit, which is too small, or above that of its pod's cgroup."
      example: "write /sys/fs/cgroup/cpu/kubepods/app/cpu.cfs_quota_us: invalid argument"
    - all: [["setenv: invalid argument", contains nul byte, contains null, string field contains invalid UTF-8]]
      within: [container]
      tag: binary
      summary: ["The variable <binary_variable> holds binary data, which a container's environment cannot carry.", "A variable holds binary data, which a container's environment cannot carry. It usually comes from a Secret."]
      example: 'OCI runtime create failed: invalid environment variable "KEY": contains nul byte'
    - all: [argument list too long]
      within: [container]
      tag: size
      summary: The container's arguments and variables are too large for the kernel to start it.
      example: "unable to start container process: exec /app/till: argument list too long"
    - all: [failed to construct FQDN, is too long]
      tag: fqdn
      summary: With setHostnameAsFQDN, the pod's full name must fit in 64 characters, and it does not.
      example: "failed to construct FQDN from pod hostname and cluster domain, FQDN a.b is too long (64 characters is the max, 70 characters requested)"
    - all: [["container init: mkdir /", "container init caused: mkdir /"], [not a directory, permission denied, read-only file system]]
      within: [container]
      rank: -1
      tag: workdir
      summary: "The runtime cannot create the container's working directory: <error>."
      example: "error during container init: mkdir /src: not a directory"
  fix:
    - {when: now, tag: user, text: "Set securityContext.runAsUser and runAsGroup to numbers, below 65536 in a user namespace. Or add the user to the image."}
    - {when: now, tag: profile, text: "Install the profile on every node that may run the pod, or use the type RuntimeDefault."}
    - {when: now, tag: sysctl, text: "Remove it from securityContext.sysctls, and set it on the node if it is not namespaced. If the pod names none, the node's own confinement refuses the runtime's default."}
    - {when: now, tag: privilege, text: "Drop the capability or `privileged`, or raise the limits of the runtime's service."}
    - {when: now, tag: cpu, text: "Give it a CPU limit of 10m or more, and delete the pod so that its cgroup is made anew."}
    - {when: now, tag: binary, text: "Mount that Secret as a file, or store text in it. A value under `data` that was not base64-encoded decodes to such bytes."}
    - {when: now, tag: size, text: "Move any value over 128 KiB to a file. In a namespace with thousands of Services, set enableServiceLinks to false."}
    - {when: now, tag: fqdn, text: "Shorten the hostname, subdomain or namespace, or remove setHostnameAsFQDN."}
    - {when: now, tag: workdir, text: "Set workingDir to a folder that exists, and mount no file at that path."}
    - {when: now, unless: [user, profile, sysctl, privilege, cpu, binary, size, fqdn, workdir], text: Change the setting that the error names.}
    - when: lasting
      text: Start the workload once in CI, on the same node image.
