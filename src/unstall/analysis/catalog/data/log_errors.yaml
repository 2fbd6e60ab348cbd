# What a container's log can show, by kind of failure and not by product.
#
# `kinds` are tried in order, and their `weak` wordings only after all others. A phrase is literal
# and in lower case, but for an errno's name, which is then sought as a word in capitals.
# `a & b` needs both parts, and ^ and $ tie a phrase to the ends of the message.
# A summary follows "The container app". `analysis/logs/kinds.py` explains the other fields.
kinds:
  - id: service-link
    definition: A variable that Kubernetes injects for a Service, such as REDIS_PORT=tcp://10.0.0.1:6379, overrides a setting of the same name.
    summary:
      - takes <key>=tcp://…, which Kubernetes injects for a Service, for a setting of its own
      - takes the tcp:// address that Kubernetes injects for a Service for a setting of its own
    facts: [service-link]
    wordings:
      - any: [tcp:// & invalid, tcp:// & parse, tcp:// & parsing, tcp:// & numberformat, tcp:// & integer, tcp:// & not a valid, tcp:// & convert, tcp:// & too many colons, tcp:// & must be, tcp:// & bad port, tcp:// & bad_port, tcp:// & should be, tcp:// & bad argument, tcp:// & unknown port, tcp:// & for input string, tcp:// & appears to be a uri, tcp:// & cast]
        needs: link
        example: "ValueError: invalid literal for int() with base 10: 'tcp://10.96.4.2:6379'"
      - any: [port is deprecated. please use kafka_advertised_listeners]
        example: port is deprecated. Please use KAFKA_ADVERTISED_LISTENERS instead.
      - any: [argument list too long]
        summary: cannot run a program, as its environment is too large, most likely with the variables of many Services
        example: "/entrypoint.sh: line 4: /usr/bin/envsubst: Argument list too long"
    fix:
      - when: now
        text: "Set enableServiceLinks: false in the pod's spec, or set that variable yourself in the container's env."
        command: ["kubectl -n <namespace> patch <workload> -p '{\"spec\":{\"template\":{\"spec\":{\"enableServiceLinks\":false}}}}'", ""]
      - when: lasting
        text: "Keep enableServiceLinks: false in the manifest. DNS finds Services without those variables."

  - id: rbac
    definition: The API server refuses the pod's ServiceAccount a verb on a resource.
    summary:
      - is refused by the API server, as <user> may not <verb> <resource>
      - is refused by the API server, as its ServiceAccount lacks a right
    facts: [rbac]
    wordings:
      - any: ["is forbidden: user", "forbidden: user & cannot", "system:serviceaccount: & cannot", "system:serviceaccount: & forbidden", attempting to grant rbac permissions]
        example: 'pods is forbidden: User "system:serviceaccount:shop:till" cannot list resource "pods" in API group "" in the namespace "shop"'
    fix:
      - when: now
        text:
          - Bind a role that allows <verb> on <resource> to that ServiceAccount, or run the pod under the ServiceAccount that has one. "At the cluster scope" needs a ClusterRoleBinding.
          - Bind a role with that right to the pod's ServiceAccount, or run the pod under the ServiceAccount that has one.
        command: ["kubectl -n <namespace> auth can-i --list --as <user>", ""]

  - id: missing-crd
    definition: The program needs a kind or an API version that the cluster does not serve.
    summary:
      - needs the CRD or API for <kind>, which the cluster does not serve
      - needs a CRD or an API version that the cluster does not serve
    facts: [kind]
    wordings:
      - any: [no matches for kind, no matches for & /v1, is the crd installed, "if kind is a crd, it should be installed", the server could not find the requested resource, the server doesn't have a resource type, "customresourcedefinition & not found", crd & not installed, crds & not installed, crd & is missing, missing & crds, "crd & not found"]
        example: no matches for kind "Certificate" in version "cert-manager.io/v1"
    fix:
      - when: now
        text: Install the CRDs of the program's version. Helm does not upgrade those in a chart's crds folder. If the API is a built-in one that was removed, upgrade the program.
        command: kubectl api-resources

  - id: dns
    definition: A host name does not resolve.
    summary: [cannot resolve the name <host>, cannot resolve a host name]
    facts: [name]
    wordings:
      - any: ["lookup & :53 & connection refused", "lookup & i/o timeout", "lookup & server misbehaving", "lookup & :53 & unreachable", "lookup & :53 & no route", temporary failure in name resolution, eai_again, "no servers could be reached", "getaddrinfo & try again", "dns & timed out", "could not be resolved & timed out", "failed to lookup address information: try again"]
        tag: resolver
        summary: [gets no answer from DNS for the name <host>, gets no answer from DNS]
        example: "dial tcp: lookup db on 10.96.0.10:53: read udp 10.244.0.9:4411->10.96.0.10:53: i/o timeout"
      - any: [no such host, unknownhostexception, name or service not known, could not translate host name, could not resolve host, couldn't resolve host, unable to resolve host, cannot resolve host, can't resolve host, failed to resolve host, "failed to resolve '", could not resolve address, unable to resolve address, ENOTFOUND, nxdomain, host not found, unknown host, unknown mysql server host, unknown server host, name does not resolve, nodename nor servname, no address associated with hostname, "bad address '", "nslookup: can't resolve", "server can't find", failed to lookup address, getaddrinfo & failed, unresolvedaddressexception, no resolvable bootstrap, dns resolution failed, could not be resolved & host, can't resolve instance hostname, cannot resolve & name]
        example: "dial tcp: lookup db-new on 10.96.0.10:53: no such host"
      - any: [loop & detected for zone, forwarding loop detected]
        tag: loop
        summary: is a DNS server that forwards queries to itself
        example: 'plugin/loop: Loop (127.0.0.1:51473 -> :53) detected for zone "."'
    fix:
      - when: now
        tag: loop
        text: The node's resolv.conf names a local stub, such as 127.0.0.53. Point the kubelet's resolvConf at the real file, /run/systemd/resolve/resolv.conf, or forward to the upstream servers by address.
      - when: now
        unless: [resolver, loop, held-up, no-service]
        text: Correct the name, or create the Service. One in another namespace is NAME.NAMESPACE, and a headless one has no address until a pod of it is ready.
        command: ["kubectl get services -A --field-selector metadata.name=<service>", ""]
      - when: now
        tag: resolver
        unless: held-up
        text: The name may be right. See whether the cluster's DNS is up, and whether a NetworkPolicy keeps the pod from its port 53.
        command: unstall why -n kube-system -l k8s-app=kube-dns

  - id: too-many-connections
    definition: A server has no connection left for the program.
    summary: ["is turned away by <host>, which has too many connections", is turned away by a server that has too many connections]
    facts: [address]
    wordings:
      - any: [too many connections, too many clients, remaining connection slots, max number of clients reached, max_user_connections, max_connections & reached, connection limit exceeded, no more connections allowed]
        example: "FATAL: sorry, too many clients already"
    fix:
      - when: now
        text: Close idle connections on the server, or raise its limit. Replicas times pool size must stay below it, with a rollout's surge.
      - when: avoid
        text: Do not scale up or restart the other replicas. Each new pod opens a pool of its own.

  - id: credentials
    definition: A server rejects the program's user, password or token.
    summary: ["is refused as the user <user>, whose credentials the server rejects", has its credentials rejected]
    facts: [user, address]
    wordings:
      - any: [no pg_hba.conf entry, is not allowed to connect to this]
        tag: host-rule
        summary: ["is refused as the user <user>, as no access rule of the server allows its address, or its use of TLS", "is refused, as no access rule of the server allows its address"]
        example: 'FATAL: no pg_hba.conf entry for host "10.244.0.9", user "app", database "app", no encryption'
      - any: ['role " & " does not exist']
        tag: no-user
        summary: ["connects as the user <user>, whom the server does not have", connects as a user whom the server does not have]
        example: 'FATAL: role "shop" does not exist'
      - any: ["403 & permission denied", 403 forbidden, "status code 403", "statuscode=403", "code: 403"]
        tag: forbidden
        summary: is refused by a server with HTTP 403
        example: "Code: 403. Errors: * permission denied"
      - any: [authentication failed, access denied for user, login failed for user, wrongpass, noauth, invalid password, invalid username, invalid credentials, bad credentials, incorrect password, wrong password, authenticationfailed, authenticationerror, authentication required, requires authentication, failed to authenticate, unable to authenticate, could not authenticate, authentication error, auth failed, "bad auth", access_refused, access-refused, no password supplied, saslauthenticationexception, invalidaccesskeyid, access key id & does not exist, signaturedoesnotmatch, invalidclienttokenid, expiredtoken, invalid_client, invalid_grant, invalid api key, incorrect api key, invalid token, token has expired, token is expired, 401 unauthorized, "unauthorized & 401", ": unauthorized$", "401 client error", "status code 401", "status: 401", has asked for the client to provide credentials, ora-01017, gatedrepoerror, without any password configured, username or password]
        none: [handshake]
        example: 'FATAL: password authentication failed for user "leads"'
      - any: [nocredentialproviders, unable to locate credentials, could not find default credentials, default credentials were not found, no ec2 imds role found, failed to retrieve credentials, unable to load credentials, failed to load credentials, no credentials provided, accessdeniedexception & aws, (accessdeniedexception), unable to load aws credentials, is not authorized to perform, not authorized to perform, accessdenied & status code, unauthorizedoperation, authorizationfailed, defaultazurecredential, aadsts, "googleapi: error 403", "code = permissiondenied"]
        tag: cloud
        summary: "has no cloud credentials, or ones that lack a right"
        example: "NoCredentialProviders: no valid providers in chain"
    fix:
      - when: now
        tag: no-user
        text: Create that user, or correct its name. A database's image creates one only when its volume is new.
      - when: now
        tag: forbidden
        text: Give the identity that the pod uses there the right that it lacks, in that server's own roles or policies.
      - when: now
        unless: [host-rule, cloud, no-user, forbidden]
        text: Make the password or token that the pod gets agree with the server's, then restart the pod. A database keeps the password that its volume was first set up with, whatever its Secret says now.
      - when: now
        tag: host-rule
        text: Allow the pod network in the server's access rules, or connect with TLS if they demand it.
      - when: now
        tag: cloud
        text: Tie the pod's ServiceAccount to a cloud identity that has the right which the error names, then recreate the pod.

  - id: tls
    definition: A TLS handshake fails, or a certificate or key is not valid.
    summary: ["fails TLS with <host>", fails on TLS]
    facts: [address]
    wordings:
      - any: [certificate has expired, certificate expired, cert_has_expired, certificateexpiredexception, "validity check failed"]
        tag: expired
        summary: ["finds the TLS certificate of <host> expired, or not yet valid", "finds a TLS certificate expired, or not yet valid"]
        example: "x509: certificate has expired or is not yet valid"
      - any: ["certificate is valid for", certificate is not valid for, "doesn't contain any ip sans", hostname mismatch, altname_invalid, does not match certificate, no subject alternative, no alternative certificate subject name, no name matching, does not match host name, remotecertificatenamemismatch, relies on legacy common name]
        tag: name
        summary: ["finds that the TLS certificate of <host> is for another name", finds that a TLS certificate is for another name]
        example: "x509: certificate is valid for db.shop, not db"
      - any: [unknown authority, pkix path, unable to find valid certification path, certificate verify failed, certificate_verify_failed, self signed certificate, self-signed certificate & error, "self-signed certificate$", self-signed certificate in, "problem: self-signed", unable to get local issuer, unable to verify the first certificate, unknownissuer, untrustedroot, remote certificate is invalid, unknown ca]
        tag: authority
        summary: ["does not trust the TLS certificate of <host>", does not trust a TLS certificate]
        example: "x509: certificate signed by unknown authority"
      - any: [client didn't provide a certificate, certificate required, peer did not return a certificate, no required ssl certificate]
        tag: client
        summary: is at one end of a TLS connection that lacks the client certificate which the server demands
        example: "tls: client didn't provide a certificate"
      - any: ["x509: ", "tls: ", sslhandshakeexception, ssl handshake & fail, handshake_failure, wrong version number, wrong_version_number, http response to https client, "ssl routines", ssl is not enabled on the server, server does not support ssl, ssl connection is required, insecure transport are prohibited, key values mismatch, keystore password was incorrect, ssl connection could not be established, sslerror]
        none: [no such file, permission denied, connection refused]
        example: "tls: first record does not look like a TLS handshake"
    fix:
      - when: now
        tag: expired
        text: Renew the certificate, or correct the node's clock if the dates are sound.
      - when: now
        tag: name
        text: Connect by a name that the certificate lists, or issue it again with this one.
      - when: now
        tag: authority
        text: Mount the issuer's CA certificate and point the program at it. A minimal image may lack the ca-certificates package altogether.
      - when: now
        tag: client
        text: Give the client a certificate. The kubelet's probes cannot present one, so point those at a port that does not ask for it.
      - when: now
        unless: [expired, name, authority, client]
        text: Make both ends agree on whether that port speaks TLS, and check that the certificate and key belong together.
      - when: avoid
        tag: [expired, name, authority]
        text: Do not turn verification off. Anyone on the path could then read and change the traffic.

  - id: port-in-use
    definition: Something in the pod, or on the node under hostNetwork, already listens on the port.
    summary: ["cannot listen on port <port>, which is in use", "cannot listen, as its port is in use"]
    facts: [listener]
    wordings:
      - any: [address already in use, address in use, eaddrinuse, addrinuse, port & already in use, port is already allocated, "connection in use:"]
        example: "listen tcp :8080: bind: address already in use"
      - any: [bind & cannot assign requested address, listen & EADDRNOTAVAIL, address family not supported]
        tag: address
        summary: cannot listen on an address that its pod does not have
        example: "socket() [::]:80 failed (97: Address family not supported by protocol)"
    fix:
      - when: now
        tag: address
        text: Have it listen on 0.0.0.0. The pod has neither a Service's nor a load balancer's address, and may have no IPv6.
      - when: now
        unless: address
        text: Give one of the two another port. The containers of a pod share their ports, and under hostNetwork they share the node's.

  - id: read-only
    definition: The program writes to a file system that is mounted read-only.
    summary: ["cannot write to <path>, which is on a read-only file system", cannot write to a read-only file system]
    facts: [path]
    wordings:
      - any: [read-only file system, read only file system, readonly file system, EROFS, readonlyfilesystem]
        example: "mkdir: can't create directory '/cache': Read-only file system"
    fix:
      - when: now
        text: Mount an emptyDir where it writes, or point it at a volume that can be written. Volumes from a ConfigMap or a Secret never can.

  - id: disk-full
    definition: A volume has no space left.
    summary: [has no space left for <path>, has no space left on its volume]
    facts: [path]
    wordings:
      - any: [no space left on device, ENOSPC, disk quota exceeded, disk is full, disk full, not enough space, "no usable temporary directory"]
        none: [watchers, inotify]
        example: 'could not write to file "pg_wal/xlogtemp.31": No space left on device'
    fix:
      - when: now
        text: Raise the claim's size if its class allows expansion, or free space on the volume. For /dev/shm, mount an emptyDir of the medium Memory.
      - when: avoid
        text: Do not delete a database's write-ahead log to make room. That loses data.

  - id: heap
    definition: The program runs out of heap or other memory, before the kernel kills it.
    summary: [runs out of memory]
    wordings:
      - any: [cuda out of memory, "cuda error: out of memory", cuda_error_out_of_memory, hip out of memory, cudamalloc failed, no available memory for the cache blocks, gpu_memory_utilization, resourceexhaustederror, gpu memory utilization]
        tag: device
        summary: runs out of device memory
        example: "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
      - any: ["^killed$", "line & : killed", "line & killed", "perhaps out of memory", "exit value & 137", "signal: killed"]
        weak: true
        tag: killed
        summary: has a process killed by SIGKILL, most likely for lack of memory
        example: "/start.sh: line 4: 7 Killed java -jar app.jar"
      - any: ["outofmemoryerror: metaspace", "outofmemoryerror: compressed class", "outofmemoryerror & direct buffer"]
        tag: off-heap
        summary: runs out of the JVM's memory outside the heap
        example: "java.lang.OutOfMemoryError: Metaspace"
      - any: [outofmemoryerror, heap out of memory, outofmemoryexception, memoryerror, "runtime: out of memory", "error: out of memory", cannot allocate memory, allowed memory size of, "memory allocation of & failed", "std::bad_alloc", could not reserve enough space, insufficient memory for the java runtime, failed to allocate memory, too small maximum heap, can't allocate & memory]
        none: [native thread]
        example: "java.lang.OutOfMemoryError: Java heap space"
    fix:
      - when: now
        tag: killed
        text: Raise the memory limit, or have the program use less. The pod shows OOMKilled only if the process that dies is the container's first.
      - when: now
        tag: off-heap
        text: Raise -XX:MaxMetaspaceSize or -XX:MaxDirectMemorySize, whichever the error names, and leave room for it below the memory limit.
      - when: now
        unless: [device, killed, off-heap]
        text: Give the runtime a larger heap, and raise the memory limit with it. That is -XX:MaxRAMPercentage or -Xmx for a JVM, which otherwise takes a quarter of the limit, and --max-old-space-size for Node.
      - when: now
        tag: device
        text: Use a smaller model, batch or context, or more devices. The container's memory limit has no bearing on it.

  - id: data-folder
    definition: The data on a volume is missing a part, locked, damaged, or of another version or owner.
    summary: [finds its data in <path> in a state that it cannot start from, finds its data folder in a state that it cannot start from]
    facts: [path]
    wordings:
      - any: [data directory & wrong ownership, data directory & invalid permissions, data directory & group or world access]
        tag: owner
        summary: [finds its data folder <path> with the wrong owner or mode, finds its data folder with the wrong owner or mode]
        example: 'FATAL: data directory "/data" has wrong ownership'
      - any: [exists but is not empty, data directory has files in it, directory is not empty & data, "lost+found"]
        tag: not-empty
        summary: ["cannot set up its data in <path>, which is not empty", "cannot set up its data, as the folder is not empty"]
        example: 'initdb: error: directory "/data" exists but is not empty'
      - any: [database files are incompatible, data directory was initialized by, can't handle rdb format version, featurecompatibilityversion, cannot downgrade, downgrade is not, invalid mysql server downgrade, invalid mysql server upgrade, cannot upgrade a node from version, upgrade after a crash is not supported, unsupported redo log format, indexformattoo, wrong mongod version, created by an incompatible, created with a newer]
        tag: version
        summary: finds its data written by another version
        example: "FATAL: database files are incompatible with server"
      - any: [lock file & already exists, unable to lock, failed to obtain node lock, failed to acquire lock on file, "lock db directory", cannot acquire directory lock, could not lock, could not get lock, is already running & pid, "lock & already held", can't lock, dbpathinuse, database is locked, "lock & resource temporarily unavailable", "another & instance is already running", lock held by another]
        tag: locked
        summary: [finds its data in <path> locked by another process, finds its data locked by another process]
        example: 'FATAL: lock file "postmaster.pid" already exists'
      - any: [input/output error, stale file handle, stale nfs file handle, transport endpoint is not connected, structure needs cleaning]
        tag: io
        summary: [gets I/O errors from the volume that holds <path>, gets I/O errors from a volume]
        example: "open /export/tmp: input/output error"
      - any: [meta.properties, inconsistentclusterid, cluster id mismatch, "invalid cluster.id", could not locate a valid checkpoint, invalid checkpoint record, bad file format reading the append only file, wrong signature trying to load db, short read or oom loading db, database disk image is malformed, page corruption, data corruption, is corrupt, corrupted, corruptindexexception, is not a database cluster directory, could not find the database system, has already been bootstrapped, has been permanently removed from the cluster, not be safe to bootstrap, walpb & crc mismatch, "no snapshot found, but there are log entries", unexpected end of file & aof, "table 'mysql. & doesn't exist", inconsistent_cluster, incorrect checksum in control file, invalid & header checksum]
        example: "java.lang.RuntimeException: No readable meta.properties files found."
    fix:
      - when: now
        tag: owner
        text: "Make the folder belong to the container's user, with mode 0700. Put the data in a subfolder of the volume, and set fsGroupChangePolicy: OnRootMismatch so that fsGroup does not widen the mode at each start."
      - when: now
        tag: not-empty
        text: Point it at a subfolder of the volume, with subPath or its own setting. A new volume's root holds lost+found.
      - when: now
        tag: version
        text: Go back to the image that wrote the data, then upgrade by the program's own procedure.
      - when: now
        tag: locked
        text: Stop the other pod that uses this volume. A Deployment with one volume needs the strategy Recreate.
      - when: now
        tag: io
        text: Look at the storage behind the volume, and at the node's kernel log. Once it is sound, recreate the pod so that the volume is mounted anew.
      - when: now
        unless: [owner, not-empty, version, locked, io]
        text: Check that the right volume is mounted there. If it is new, format or initialise it; if it is damaged, use the program's own repair, a healthy replica or a backup.
      - when: avoid
        text: Do not delete the claim or the files before you have a snapshot of the volume.

  - id: permission
    definition: The container's user or capabilities do not allow what the program does.
    summary: [is denied access to <path>, is denied a permission]
    facts: [path, listener]
    wordings:
      - any: [bind & permission denied, listen & permission denied, listen eacces, "bind & eacces", "socketexception (13)", cannot bind socket & permission]
        none: [".sock:", ".sock ", '.sock"', unix]
        tag: low-port
        summary: ["may not listen on port <port>, as it is not root", "may not listen on its port, as it is not root"]
        example: "bind() to 0.0.0.0:80 failed (13: Permission denied)"
      - any: [failed switching to, "setuid & not permitted", "setgid & not permitted", "setgroups & not permitted", "setresuid & not permitted", "su: must be", "su-exec & not permitted", "initgroups & not permitted", must be run as root, must run as root, need to be root, you must be root, requires root, "may not be used by non-root", can't drop privilege, no new privileges, cannot set groups, unable to set & capabilit]
        none: [unable to find user, iptables]
        tag: needs-root
        summary: tries to switch user or to act as root, which its security context forbids
        example: 'error: failed switching to "app": operation not permitted'
      - any: [chown & not permitted, changing ownership & not permitted, chmod & not permitted, changing permissions & not permitted, could not change permissions]
        tag: chown
        summary: [may not change the owner or mode of <path>, may not change the owner or mode of its files]
        example: "chown: changing ownership of '/data': Operation not permitted"
      - any: [iptables & you must be root]
        tag: capability
        summary: may not change iptables, for lack of root or the capability NET_ADMIN
        example: "can't initialize iptables table `nat': Permission denied (you must be root)"
      - any: ["sh: & .sh: permission denied$", "exec: & permission denied$"]
        none: [cannot, "can't", unable]
        tag: execute
        summary: [may not execute <path>, may not execute a program]
        example: "/bin/sh: 1: ./start.sh: Permission denied"
      - any: [permission denied for, must be owner of, command denied to user, noperm, not authorized on & to execute]
        tag: grant
        summary: lacks a right within its database
        example: "ERROR: permission denied for schema public"
      - any: [permission denied, EACCES, nio.file.accessdeniedexception, "error number 13 ", "errno: 13", "errcode: 13", permissionerror, permissiondenied, unauthorizedaccessexception, is not writable, not writeable, "access to the path & is denied"]
        example: "mkdir: can't create directory '/cache': Permission denied"
      - any: [operation not permitted, "EPERM"]
        tag: capability
        summary: [is not permitted an operation on <path>, is not permitted an operation]
        example: "mount: /sys/fs/bpf: Operation not permitted"
      - any: [cannot be run as root, can not run & as root, '"root" execution of', refusing to run as root, running as root is not]
        tag: not-root
        summary: refuses to run as root
        example: "initdb: error: cannot be run as root"
    fix:
      - when: now
        tag: low-port
        text: Listen on a port above 1023 and let the Service map it, or set the sysctl net.ipv4.ip_unprivileged_port_start to 0 in the pod's securityContext.
      - when: now
        tag: needs-root
        text: Set runAsUser to the user that the entry point switches to, so that it need not, or use the image's rootless variant. Otherwise let it start as root, with the capabilities SETUID and SETGID.
      - when: now
        tag: chown
        text: Run as the user that owns the files and set fsGroup, so that nothing needs changing. NFS with root_squash refuses this even to root.
      - when: now
        tag: grant
        text: Grant that right to the program's database user.
      - when: now
        tag: capability
        text: Add the capability that the operation needs to the container's securityContext, or turn that feature off. A seccomp or AppArmor profile can refuse it too.
      - when: now
        tag: not-root
        text: Set runAsUser to the image's own user.
      - when: now
        tag: execute
        text: Give the file its execute bit in the image. One from a ConfigMap or a Secret needs defaultMode 0755.
      - when: now
        unless: [execute, low-port, needs-root, chown, grant, capability, not-root]
        text: If the path is on a volume, set fsGroup to the user's group; a hostPath or NFS volume ignores that, and needs its owner changed. If it is in the image, mount an emptyDir there, or run as the user that owns it.

  - id: kernel-setting
    definition: A limit of the node's kernel, or its CPU, is not what the program needs.
    summary: [needs more of its node's kernel or CPU than it gets]
    wordings:
      - any: [vm.max_map_count & too low]
        tag: sysctl
        summary: needs a higher vm.max_map_count on its node
        example: "max virtual memory areas vm.max_map_count [65530] is too low, increase to at least [262144]"
      - any: [too many open files, inotify & limit, file watchers reached, max file descriptors & too low, inotify & no space left]
        tag: sysctl
        summary: runs into a limit on open files or inotify watches
        example: "failed to create fsnotify watcher: too many open files"
      - any: [create & native thread, "can't start new thread", failed to create new os thread, "pthread_create & failed", "fork & resource temporarily unavailable"]
        tag: pids
        summary: may start no more threads or processes
        example: "java.lang.OutOfMemoryError: unable to create native thread"
      - any: [illegal instruction, requires a cpu with, cpu does not support, "microarchitecture support"]
        tag: cpu
        summary: needs CPU instructions that its node lacks
        example: "Fatal glibc error: CPU does not support x86-64-v2"
      - any: ["iptables & table does not exist", "modprobe: fatal", "module & not found in directory", "can't initialize iptables table", no chain/target/match, "not supported, missing kernel module"]
        tag: module
        summary: needs a kernel module that its node has not loaded
        example: "modprobe: FATAL: Module ip_tables not found in directory /lib/modules/6.1.0"
    fix:
      - when: now
        tag: sysctl
        text: Raise that limit on the node. vm.max_map_count and fs.inotify.* cannot be set for one pod.
      - when: now
        tag: pids
        text: Have it use fewer threads, or raise the kubelet's podPidsLimit. A larger heap does not help.
      - when: now
        tag: cpu
        text: Use an image that is built for older CPUs, or have the hypervisor pass the host's CPU type through.
      - when: now
        tag: module
        text: Load the module on the node, or switch the program to the back end that the node has, such as nftables.

  - id: device-driver
    definition: The GPU's driver or its tools are missing, or too old.
    summary: [finds no working GPU driver]
    wordings:
      - any: [nvidia-smi & no such file, nvidia-smi & not found]
        summary: cannot find nvidia-smi, so the GPU driver is not installed
        example: "chroot: failed to run command 'nvidia-smi': No such file or directory"
      - any: [no nvidia driver, couldn't communicate with the nvidia driver, driver version is insufficient, driver/library version mismatch, "libcuda.so & cannot open", "libnvidia-ml.so & cannot open", failed to initialize nvml, could not load nvml, no cuda-capable device, no cuda gpus are available, nvidia driver on your system is too old]
        example: "RuntimeError: Found no NVIDIA driver on your system."
    fix:
      - when: now
        text: See why the driver's own pod on that node is not ready, or install the driver on the node. A pod sees it only if it requests the GPU, under the runtime class for it.
        command: ["kubectl get pods -A -o wide --field-selector spec.nodeName=<node>", ""]

  - id: refused
    definition: Nothing accepts the program's connection at a host and port.
    summary: ["cannot connect to <host>:<port>, which refuses the connection", "cannot connect to <host>, which refuses the connection", has a connection refused]
    facts: [address]
    wordings:
      - any: [on socket & no such file, through socket, unix domain socket & no such file]
        tag: loopback
        summary: looks for its server on a Unix socket within the container, as a client does that is given no host
        example: 'connection to server on socket "/run/postgresql/.s.PGSQL.5432" failed: No such file or directory'
      - any: [connection refused, econnrefused, connectionrefused, actively refused, "connection to & refused", "can't connect to & (111", can't connect to & (115]
        example: "dial tcp 10.96.3.4:5432: connect: connection refused"
    fix: &reach
      - when: now
        tag: api-server
        unless: held-up
        text: Look at the way from pods on that node to the API server. kube-proxy and the network plugin must be up there, and no NetworkPolicy or firewall may block it.
        command: unstall why -n kube-system
      - when: now
        tag: in-pod
        text: See why the container of this pod that should listen there does not, or start it first, as a sidecar with a startup probe.
      - when: now
        unless: [loopback, api-server, in-pod, held-up, no-service]
        text: See whether the server is up and listens on that port. A Service with no ready pod behind it refuses connections, and a NetworkPolicy or a firewall lets them time out.
        command: ["kubectl -n <service_namespace> get endpointslices -l kubernetes.io/service-name=<service>", ""]
      - when: now
        tag: loopback
        text: Give it the name of the server's Service. In a pod, localhost is the pod itself.
      - when: lasting
        text: Have it retry a dependency that is late, and not exit.

  - id: timeout
    definition: A host and port do not answer, or cannot be reached.
    summary: ["gets no answer from <host>:<port>", gets no answer from <host>, gets no answer from a server]
    facts: [address]
    wordings:
      - any: [dial & i/o timeout, connection timed out, connect timed out, opentimeout, tcp connection & execution expired, connect & etimedout, connecttimeout, connection timeout, no route to host, noroutetohost, network is unreachable, network unreachable, ehostunreach, enetunreach, host is unreachable, timeout expired & connect, while awaiting headers, while waiting for connection, tls handshake timeout, connect & operation timed out, timeout connecting to, connection & timed out, connect & timeout was reached]
        example: "dial tcp 10.96.0.1:443: i/o timeout"
      - any: [i/o timeout, timed out, timeout exceeded, context deadline exceeded, etimedout, timeouterror, timeoutexception]
        weak: true
        needs: host
        example: 'Get "http://config:8888/app": context deadline exceeded'
    fix: *reach

  - id: unreachable
    definition: A connection fails, and the error does not say how.
    summary: ["cannot connect to <host>:<port>", cannot connect to <host>, cannot connect to a server that it needs]
    facts: [address]
    wordings:
      - any: [communications link failure, could not connect, couldn't connect, cannot connect, can't connect, unable to connect, failed to connect, error connecting, connection & could not be established, no reachable servers, server selection & timeout, serverselection, nobrokersavailable, run out of available brokers, connection reset by peer, the connection attempt failed, server was not found or was not accessible, unable to reach, is not reachable, the database system is starting up, the database system is shutting down]
        weak: true
        example: "Unable to connect to Redis server: cache/10.96.0.8:6379"
    fix: *reach

  - id: leader-election
    definition: A controller loses its Lease, because the API server or etcd does not answer it in time.
    summary: ["loses its leader lease, as the API server does not renew it in time"]
    wordings:
      - any: ["etcdserver: request timed out", "etcdserver: leader changed"]
        summary: gets time-outs from etcd through the API server
        example: "Failed to update lock: etcdserver: request timed out"
      - any: [leader election lost, leaderelection lost, failed to renew lease]
        weak: true
        example: "problem running manager: leader election lost"
    fix:
      - when: now
        text: Look at the latency of the API server and of etcd's disk, and at a CPU limit that may starve this pod.
        command: kubectl get --raw '/readyz?verbose'

  - id: missing-variable
    definition: The program needs an environment variable or a setting that is not set.
    summary: ["needs <key>, which is not set", needs a variable or a setting that is not set]
    facts: [key]
    wordings:
      - any: [environment variable & not set, environment variable & required, environment variable & missing, environment variable & must be, environment variable & not found, environment variable & not defined, environment variable & undefined, environment variable & empty, set the & environment variable, env var & not set, env var & required, env var & missing, env var & must be, env var & not found, unbound variable, parameter not set, parameter null or not set, could not resolve placeholder, required key & missing value, password is not specified, password option is not specified, validation error & for & settings & field required, undefinedvalueerror]
        example: "Error: environment variable DATABASE_URL is not set"
      - any: ["keyerror: & _", "keyerror: & raise keyerror(key) from none", "key not found:", is not set, must be set, is required, not present, notpresent, is missing, missing required, is not defined, must not be empty, must be provided, must be specified, is empty, is unset, not provided, please set, please define, please provide, please specify, needs to be set, need to set, need to specify, you must specify, "^missing", must be defined, "is undefined"]
        none: [referenceerror, nameerror, flag, option]
        needs: key
        example: "KeyError: 'DATABASE_URL'"
    fix:
      - when: now
        text: [Set <key> in the container's env, or in the ConfigMap or Secret that it takes its variables from., Set it in the container's env, or in the ConfigMap or Secret that it takes its variables from.]

  - id: missing-command
    definition: A script calls a program that the image lacks.
    summary: ["calls <command>, which its image lacks", calls a program that its image lacks]
    facts: [command]
    wordings:
      - any: [command not found, "sh: & : not found$", "line & : not found$", executable file not found, failed to run command & no such file, "^env: & no such file", "/bin/env: & no such file", "spawn & ENOENT", missing script]
        example: "/entrypoint.sh: line 4: pg_isready: command not found"
    fix:
      - when: now
        text: Correct the command, or put the program in the image and on its PATH. A volume can hide it, and Windows line ends in a script add a character to its name.

  - id: missing-module
    definition: The image lacks a module, class or shared library that the program loads.
    summary: ["cannot load <module>, which its image lacks", cannot load a module or library that its image lacks]
    facts: [module]
    wordings:
      - any: [no module named, cannot find module, cannot find package, classnotfoundexception, noclassdeffounderror, could not find or load main class, cannot load such file, cannot open shared object file, error loading shared library, could not load file or assembly, no suitable driver, could not import module, "version `glibc & not found"]
        none: [could not initialize class]
        example: "ModuleNotFoundError: No module named 'psycopg2'"
      - any: [cannot import name, you must install or update .net, unsupportedclassversionerror, nosuchmethoderror, undefined symbol, symbol not found]
        summary: has a runtime or library in its image whose version does not fit
        example: "ImportError: cannot import name 'json' from 'itsdangerous'"
    fix:
      - when: now
        text: Build the image again with it, or correct the command and working folder. A volume that is mounted over the program's folder hides it.

  - id: bad-flag
    definition: The program rejects its command line.
    summary: [rejects its command line over <flag>, rejects its command line]
    facts: [flag]
    wordings:
      - any: [flag provided but not defined, unknown flag, unknown long flag, unknown short, unknown option, unrecognized option, unrecognised option, unrecognized argument, unrecognized vm option, unexpected argument, unknown argument, invalid option, illegal option, "bad option", no such option, arguments are required, required flag, flag needs an argument, parsing commandline, parsing command line, expected command but got, "from flags:", requires an argument, missing option, missing argument, missing required & option, missing required & flag, "invalid value & for flag", "invalid argument & flag", "error: argument", unknown command & for, "flag & is required", "-- & is required", "-- & must be", "-- & has been removed", "invalid maximum heap", "invalid initial heap"]
        example: "flag provided but not defined: -listen"
    fix:
      - when: now
        text: Correct the container's args for this image's version. Each argument is a list item of its own, and command replaces the image's entry point.

  - id: missing-database
    definition: The database, table or topic that the program uses does not exist.
    summary: ["needs the database <database>, which does not exist", "needs the table <table>, which does not exist", needs a database or a table that does not exist]
    facts: [database]
    wordings:
      - any: ['database " & " does not exist', unknown database, cannot open database & login]
        example: 'FATAL: database "orders" does not exist'
      - any: ['relation " & " does not exist', "table ' & doesn't exist", no such table, "missing table [", unknown column, invalid object name]
        tag: table
        weak: true
        example: 'ERROR: relation "users" does not exist'
    fix:
      - when: now
        unless: table
        text: Create it, or correct its name. A database's image creates one only when its volume is new.
      - when: now
        tag: table
        text: Run the migrations that this version needs, and check that it uses the right database and schema.

  - id: migration
    definition: A migration of the database's schema fails, or was left half done.
    summary: [fails in the migration <migration>, fails in a migration of its database]
    facts: [migration]
    wordings:
      - any: [migration & checksum mismatch, dirty database version, can't locate revision, multiple head revisions, inconsistentmigrationhistory, pendingmigration, migrations are pending, could not acquire change log lock, migration & lock, detected failed migration, migrations have failed validation, non-empty schema & history table, "migration & .sql failed", "script & .sql failed", flywaymigrate]
        example: "ERROR: Migration V42__add_index.sql failed"
      - any: [migration & fail, migration & error, migrate & fail, migrating & error, flyway, liquibase, alembic, relation & already exists, 'table " & already exists', "table ' & already exists", column & already exists, duplicate column]
        weak: true
        example: "migration failed: syntax error at or near \"TABEL\""
    fix:
      - when: now
        text: Compare the schema with the migration tool's history table, finish or undo that step by hand, and clear the tool's failed mark or lock.
      - when: avoid
        text: Do not roll the image back before you know that the old version runs on the schema as it is now.

  - id: missing-file
    definition: A file or folder that the program needs is not there.
    summary: [cannot find <path>, cannot find a file that it needs]
    facts: [path]
    follows: [read-only, disk-full, data-folder, permission]
    wordings:
      - any: [kubernetes.io/serviceaccount & no such file, kubernetes.io/serviceaccount & not exist]
        tag: token
        summary: has no ServiceAccount token
        example: "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory"
      - any: [": is a directory", "eisdir", isadirectoryerror, "(is a directory)"]
        tag: folder
        summary: [finds a folder where it expects the file <path>, finds a folder where it expects a file]
        example: "read /etc/app/config.yaml: is a directory"
      - any: [no such file or directory, ENOENT, filenotfound, nosuchfileexception, directorynotfound, "file & not found", "file & does not exist", "directory & does not exist", "path & does not exist", could not find file, unable to access jarfile, could not find a part of the path, cannot find the file, "no such file"]
        example: "open /etc/app/config.yaml: no such file or directory"
      - any: [does not exist, not found, could not find, cannot find]
        weak: true
        needs: path
        none: [http, "404"]
        example: "/etc/app/config.yaml does not exist"
    fix:
      - when: now
        tag: token
        text: "Set automountServiceAccountToken: true in the pod's spec. It is off there, or in its ServiceAccount."
      - when: now
        tag: folder
        text: Correct that mount. A subPath that matches no key of its ConfigMap or Secret, a hostPath that does not exist, and a whole volume mounted on a file's name all make a folder.
      - when: now
        unless: [token, folder]
        text: Mount the file there, or correct the path. A ConfigMap's keys become the file names, and a mount hides what the image had.

  - id: config
    definition: The program rejects its configuration.
    summary: ["rejects the setting <key> in <path>", rejects the setting <key>, "rejects line <line> of its configuration <path>", rejects its configuration <path>, rejects its configuration]
    facts: [position, path, setting]
    wordings:
      - any: [unknown directive, unrecognized configuration parameter, bad directive, fatal config file error, error during parsing, "directive is not allowed here", "yaml: line", "yaml: unmarshal", unknown setting, "unknown variable '", "syntax error in file", failed to bind properties, improperlyconfigured, configexception, invalid value for parameter]
        example: "/etc/coredns/Corefile:7 - Error during parsing: Unknown directive 'forwrd'"
      - any: [cannot be imported into the current release]
        tag: ownership
        summary: runs Helm, which will not adopt an object that exists and that the release does not own
        example: 'IngressClass "a" in namespace "" exists and cannot be imported into the current release'
      - any: [invalid config, "config & is invalid", "config & is not valid", loading config, load config, load the config, reading config, read config, parse config, parsing config, get config, decode config, config error, configuration error, configerror, configurationexception, "config file & pars", "validat & config", has invalid keys, "error(s) decoding", ".conf:", ".cfg:", ".yaml:", ".yml:", ".toml:", directive, "yaml & error", yaml.scanner, yaml.parser, toml & error, cannot unmarshal, unknown field, not found in type, validation error for, validation errors for, jsondecodeerror, "invalid value", "invalid address"]
        weak: true
        example: "error loading config: field retension not found in type config.plain"
    fix:
      - when: now
        tag: ownership
        text: Give the object the label and annotations that the error lists, or delete it if nothing else needs it.
      - when: now
        unless: ownership
        text: Correct that setting for this image's version, then restart the pod. A file that is mounted with subPath is never updated in a pod that exists.

  - id: waiting
    definition: The program says that it waits for something, and reports no error.
    summary: ["waits for <host>:<port>", waits for <host>, waits]
    facts: [awaited, address]
    wordings:
      - any: [waiting for, waiting on, waiting until, wait for, " - no response$", is unavailable - sleeping, not ready yet, not yet ready, not available yet, "is not ready", still waiting]
        none: [waiting for connections, waiting for caches, waiting for application, stopping and waiting, waiting for requests]
        weak: true
        example: waiting for redis:6379
    fix:
      - when: now
        unless: [held-up, no-service]
        text: See why what it waits for is not up, or correct the name if it is.
        command: ["kubectl -n <service_namespace> get endpointslices -l kubernetes.io/service-name=<service>", ""]

  - id: other
    definition: Any other error. It is quoted as it stands.
    summary: [fails]

# Regular expressions whose named groups are facts. They ignore case, and the first to match wins.
facts:
  address:
    - '[\d.]{7,15}:PORT \(HOST\)'
    - 'server at QUOTEHOSTQUOTE(?: \([^)]*+\))?, port PORT'
    - 'host=QUOTE?HOSTQUOTE?,? port=PORT'
    - 'HOST/(?:<unresolved>|[\d.]{7,15}):PORT'
    - '\w://(?:[^\s/@]*+@)?HOST:PORT'
    - '(?<![>\d])(?P<host>::1):PORT'
    - '(?:dial \w++|connect(?:ing|ion)?(?: to)?(?: master)?|ECONNREFUSED|ETIMEDOUT|E\w++UNREACH|->|\bat|\bto|\bfor)[ :(]*+(?:server |\w++ at )?QUOTE?(?!\d++:)HOST:PORT'
    - '\bHOSTQUOTE?(?: \([^)]*+\))?,? (?:on )?port PORT'
    - '\(QUOTEHOSTQUOTE, PORT'
    - '(?![\w.-]+\.(?:go|py|js|rb|rs|java|c|cc|cs|php|ts|exs?|scala|kt):)(?!\d++:)(?<![/:])HOST:(?=\d\d)PORT(?!:\d)'
    - '(?:server on|on host|remote host \(?) ?QUOTE?HOST'
    - '\w://(?:[^\s/@]*+@)?HOST'
    - '\b(?:host|address)[=:] ?QUOTE?HOST'
    - '\bport[=:] ?PORT'
  name:
    - '\blookup (?!address)HOST'
    - '(?:UnknownHostException:|ENOTFOUND|EAI_AGAIN|NXDOMAIN for|resolve host:|unknown host:|server can.t find|getaddrinfo for(?: host)?) QUOTE?HOST'
    - '(?:host name|upstream|server host|address|resolve(?: host| address)?|unknown host|for host) QUOTEHOST'
    - 'host=QUOTE?HOST'
    - 'connect(?:ing)? to (?:\w++ at )?HOST:\d'
    - '\w://(?:[^\s/@]*+@)?HOST'
    - '(?![\w.-]+\.(?:go|py|js|rb|rs|java):)(?!\d++:)(?<![/:])HOST(?:/<unresolved>)?:\d{2,5}\b'
  awaited:
    - '\b(?:for|on|until) (?:(?:the )?\w++ (?:at |on )?)?QUOTE?HOST:PORT'
    - '\b(?:for|waiting on:) (?:service )?QUOTE?(?!(?:database|server|service|connection|pods?|migrations?|leader)\W*+$)(?=[a-z][\w-]*+(?:\.[a-z]|QUOTE?\.*+$))HOST'
  listener:
    - '(?:listen|bind|in use|address|socket)\D{0,40}(?:[\d.]{7,15}|\[?::\]?|\*)?:PORT'
    - '\bport:? PORT'
    - '\(QUOTE[\d.:]*+QUOTE, PORT'
  user:
    - '(?:for user|\buser|\brole)[ =:]{1,2}QUOTE(?P<user>[^\s"''`]{1,100})QUOTE'
    - '\buser(?:name)?=(?P<user>[\w.@-]{1,100})'
  rbac:
    - 'User "(?P<user>[^"]{1,300})" cannot (?P<verb>\w++) (?:resource |path )?"?(?P<resource>[\w./-]++)'
  kind:
    - 'for kind "(?P<kind>\w++)"'
    - '(?:customresourcedefinitions?\S*+|resource type|CRD) QUOTE(?P<kind>[\w.-]++)QUOTE'
    - 'requested resource \(\w++ (?P<kind>[\w.-]++)'
    - '(?:failed to (?:list|watch) \*\w++\.|Kind=)(?P<kind>\w++)'
    - 'no matches for (?P<kind>[\w.-]++/\w++)'
    - '(?-i:(?<![\w.])(?P<kind>(?:[A-Z][a-z0-9]++){2,}+)) (?:is|CRD)'
  path:
    - 'QUOTEPATHQUOTE'
    - '(?:open|mkdir|stat|create|write to|directory|file|path|@ \w++ -)\W{1,3}PATH'
    - '(?<!use )PATH(?!:\d|: line|: \d|[\w./-])'
    - '(?:file|directory|denied|open|create|mkdir):? QUOTE(?P<path>[\w.@+-][\w./@+-]{0,400})QUOTE'
    - '(?:open|stat|mkdir|dir|directory|file) (?!or )(?P<path>[\w.-][\w./-]{0,400}):'
  position:
    - 'PATH:(?P<line>\d{1,6})\b'
    - '\bline (?P<line>\d{1,6})\b'
  setting:
    - '(?:directive|parameter|variable|field|setting|key|option|>>>) (?:QUOTE|\[)(?P<key>[\w.-]++)'
    - 'field (?P<key>[\w.-]++) not found'
  key:
    - 'placeholder QUOTE(?P<key>[\w.-]++)'
    - 'VARIABLE'
    - '(?-i:(?:KeyError:|key not found:|variable|env var) QUOTE?(?P<key>[A-Z][A-Z0-9]{2,}+)(?!\w))'
    - '(?P<key>\w++): (?:unbound variable|parameter (?:null or )?not set)'
    - '(?P<key>\w++) Field required'
  command:
    - '(?:run command|exec:|env:|spawn|script:) QUOTE?(?P<command>[\w./:-]*\w)'
    - '(?P<command>[\w./-]++): (?:command )?not found'
  module:
    - '(?:module named|find module|find package|import module|assembly) QUOTE(?P<module>[^\s"'',]{1,200})'
    - 'No module named (?P<module>[\w.]++)'
    - '(?:ClassNotFoundException:|NoClassDefFoundError:|main class|such file --|jarfile|shared library) (?P<module>[\w./$-]++)'
    - '(?P<module>[\w.+-]++): cannot open shared'
  flag:
    - '(?<![\w-])(?P<flag>--?[a-z][\w.:+-]*(?<![.:]))'
    - '(?:flag\(s\)|variable|option) QUOTE(?P<flag>[\w.-]++)'
  database:
    - 'database QUOTE(?P<database>[\w.-]++)QUOTE'
    - '\b(?:relation|table|object name) (?:QUOTE|\[)(?P<table>[\w.-]++)'
    - 'no such table: (?P<table>[\w.-]++)'
  migration:
    - '(?P<migration>\b[VR]?\d[\w.-]*+(?<=\.sql))'
  service-link:
    - '(?P<link>tcp://(?:\d++\.){3}\d++:\d++)'
    - '(?-i:(?P<key>[A-Z][A-Z0-9_]*_PORT)\b)'

# What tells the decisive error from the lines around it.
phrases:
  # A line that states no level is an error if it has one of these.
  failure: [error, fail, fatal, exception, cannot, "can't", can not, could not, "couldn't", unable to, invalid, denied, refused, not found, no such, not allowed, not permitted, not supported, unsupported, unknown, unrecognized, unexpected, illegal, missing, must be, must not, is required, does not exist, "doesn't exist", timed out, panic, segmentation fault, abort, forbidden, unauthorized, mismatch, incompatible, out of memory, no valid, not valid, "bad ", "wrong ", not ready, exited with, "too long", "too many", sigsegv, killed, "will not be used", not a directory, expired, already exists]
  # Of those, the ones that mean trouble even in text that may be no log.
  plain failure: [error, fail, fatal, cannot, "can't", could not, "couldn't", unable to, denied, refused, not found, no such, exited with, not ready]
  # Whatever its level, the program carries on.
  harmless: [ignoring, ignored, "skipping", skip it, " disabled:", "will be disabled", falling back, fallback to, using default, will use default, "continuing", non-fatal, not fatal, this is normal, this is expected, "is deprecated and", deprecationwarning, "0 errors", no errors, "errors=0", "error=<nil>", "err=<nil>", "error_log", "errorlog", "onoutofmemoryerror", "^picked up ", "^slf4j", "can not modify /etc/nginx", "memory overcommit", "^+ ",  '^"get / & http/1.', '] "get / & http/1.', '^"post / & http/1.', '] "post / & http/1.', favicon.ico]
  # A proxy's error about one request. It ends no run, but may be why a probe fails.
  request: [", client: & request: "]
  # Something that the program needs is not there for it, though the line is of no known kind.
  unavailable: [unavailable, not available, unreachable, not reachable, cannot reach, "can't reach", unable to reach, could not reach, "is down", not responding, no response, upstream, bad gateway, gateway time, waiting, not ready, connect, timeout, timed out, dependency, unhealthy, retrying]
  warning: ["^warning", "^warn ", " warning: ", "^?: ("]
  # Errors before this were overcome.
  recovery: [ready to accept connections, ready for connections, connected to, connection established, successfully connected, connected successfully, startup complete, started & seconds, started successfully, successfully started, listening on, listening at, "^listening addr", "^listening$", ready to serve, server started, is now ready, "^connected$", "is up$"]
  # It names the host that a later error leaves out.
  connecting: [connecting to]
  not yet: ["not ", waiting, retry, attempt, disconnected]
  # The program was told to stop, so what follows is noise.
  signal: [received sigterm, sigterm received, caught sigterm, got sigterm, "received signal", "signal 15", "signal: term", "signal terminated", "terminated signal", stopping and waiting for, "signal & sigquit", received & shutdown request, received shutdown signal, received termination]
  start failed: [application run failed, application failed to start, error starting applicationcontext]
  shutdown: [shutting down, shutdown initiated, stopping service, graceful shutdown, shutdown hook, cleaning up]
  # It says only that the program ends, if it is short.
  giving up: [exiting, aborting, aborted, giving up, gave up, shutting down, terminating, exit status, exit code, exited with, failed to start, failed to boot, startup failed, start failed, run failed, startup aborted, initialization failed, could not create the java virtual machine, max retries, retries exceeded, retries exhausted, "attempts$", "retries$", command failed, "^error$", "^failed$", "^fatal error$", boot failed, "unhandled error", "timed out$", "timeout$"]
  # It follows from an earlier error, or points at one.
  consequence: [a complete log of this run, "^errno ", "^code elifecycle", "^path /", "^command sh", lifecycle script, "failed at the & script", probably not a problem with npm, "see above", see the logs, "see logs", "for more information", "for details$", "^usage", "--help", a fatal exception has occurred, "exited unexpectedly", "did not exit normally", haltserver, "exited with code", "non-zero exit", "^throw ", "^halting", failed to verify the legitimacy, "^establish a secure connection", "^how to fix it", due to administrator command, "^label validation error", "^annotation validation error", "during & shutdown", "^node.js v", "core dumped", "context canceled", "closed network connection", "nil pointer dereference", nullpointerexception, "nullreferenceexception", "plugin & init function returned error", "plugin & registration as a", "unsupported storage engine", "initialization aborted", "fatal assertion", "aborting after", "test failed$", "errors found in configuration", "file & contains errors$", "do you already have another", "worker exiting", "^shutting down", "caches to sync", "^fatal error: fault$", "^ensure crds", "cache to be synced", "display the condition", "see root cause above", "childfailederror", "still could not bind", "could not create any tcp/ip sockets", "could not create listen socket"]
  # A line that names an address which the program serves on.
  listening: [listen, running on, running at, started on, serving on, serving & requests on, serving at, serving http, "started & port", "server & port", starting & server at, starting server on, bound to, ready on, available at, "port=& mode", "running mode=", "ready for connections"]
  not listening: [ntp, udp, metric, pprof, debug, jmx, dt_socket, prometheus, initialized with, connecting, connected to, "not listen", stopped, inspector]
  # A start that is under way.
  downloading: [download, fetching, pulling, cloning]
  loading: [loading, warming, restoring, replaying, "recovery & progress", indexing, compiling, extracting, unpacking, capturing cuda]
  finished: [downloaded, complete$, completed$, finished, "done$", skipping, " took "]
