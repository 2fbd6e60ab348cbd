# Patterns that pick facts out of a message; the first that fits is used, and two groups are joined
# by a dash. NAME, PATH and ADDRESS stand for bounded repeats. Add no unbounded one.
secret:
  - 'secrets? "(NAME)" not found'
  - 'in Secret NAME/(NAME)'
  - 'image pull secrets \((NAME)[,)]'
  - "couldn't get secret NAME/(NAME)"
configmap:
  - 'configmaps? "(NAME)" not found'
  - 'in ConfigMap NAME/(NAME)'
  - "couldn't get configMap NAME/(NAME)"
key:
  - "couldn't find key (NAME) in"
  - 'environment variable key "(NAME)"'
  - 'non-existent (?:secret|config) key: (NAME)'
image:
  - 'image:? "(PATH)"'
  - 'image (?:tag|reference|name) "([^"]{1,512})"'
sandbox_image:
  - '(?:sandbox|pulling) image "(PATH)"'
registry:
  - '(?:Get|Head|Post):? "?https?://([\w.:-]{1,253})/'
  - 'pinging (?:container|docker) registry (NAME(?::\d{1,5})?)'
  - 'image:? "([\w-]{1,63}[.:][\w.:-]{1,253})/'
volume:
  - 'for volume "(NAME)"'
  - 'volumeMount "(NAME)"'
  - 'volume ownership for /var/lib/[\w./-]{0,200}/volumes/[\w.~-]{1,63}/(NAME)'
  - 'unmounted volumes=\[(NAME)[ \]]'
claim:
  - 'persistentvolumeclaims? "(NAME)"'
  - 'processing PVC "?NAME"?/"?(NAME)'
  - '(?:for claim|ResourceClaim) "?(?:NAME/)?(NAME)'
storage_class:
  - 'storageclass(?:\.storage\.k8s\.io)? "(NAME)"'
driver:
  - '(?:driver|plugin) name (NAME) not found'
  - 'DRA driver (NAME) is not'
  - 'external-attacher of (NAME) CSI'
  - 'does not contain driver (NAME)'
  - '/plugins/(NAME)/[\w.-]{1,63}\.sock'
  - 'external provisioner ["''](PATH)["'']'
holder:
  - 'already used by pod\(s\) (NAME)'
queue_reason:
  - "assign flavors to pod set NAME: ([^|\"]{1,300}?)[.,' ]{0,5}(?: Observed Generation| Reason:|\"|$)"
  - "((?:LocalQueue|ClusterQueue) NAME (?:doesn't exist|is inactive))"
  - '(insufficient (?:unused )?quota for PATH in flavor NAME(?:, [\w.]{1,20} more needed)?)'
gang:
  - '(min(?:Count|imum threshold) \(\d{1,9}\)[^.]{0,100})'
  - '(\d{1,9}/\d{1,9} tasks in gang unschedulable)'
  - '(\d{1,9} Pending, (?:\d{1,9} \w{1,20}, ){0,4}\d{1,9} minAvailable)'
  - '(current pods number: \d{1,9}, minMember of group: \d{1,9})'
node_group:
  - 'triggered scale-up: \[\{(?:[\w:./-]{0,300}/)?(NAME) \d'
  - 'should schedule on:? (?:nodeclaim|machine)/(NAME)'
scale_up_error:
  - '(in backoff after failed scale-up|max [a-z ]{1,40} reached|not ready for scale-up)'
  - "(?:didn't trigger scale-up[^:]{0,60}|associated with this pod failed): (.{1,300}?)[.\"]{0,3}(?: Pod is at risk|$)"
  - '((?:all available instance types exceed|node limits have been exhausted)[^;,(]{0,100})'
host_path:
  - 'hostPath type check failed: (/PATH is not an? [\w ]{1,20}?)(?:$|[^\w ])'
webhook:
  - 'webhook "(NAME)"'
policy:
  - "ValidatingAdmissionPolicy '(NAME)'"
  - 'PodSecurity "(PATH)"'
  - 'denied the request: \[(?:denied by )?(NAME)\]'
  - 'following policies:? (NAME):'
quota:
  - '(?:exceeded|failed|unknown for) quota: (NAME)[,:]'
refused:
  - '(?:services|persistentvolumeclaims) "(NAME)" is forbidden'
quota_resource:
  - 'requested: ([\w./-]{1,253})=[\w.]{1,30}, used'
requested:
  - 'requested: [\w./-]{1,253}=([\w.]{1,30}), used'
  - 'quota: NAME, requested: (\S{1,512}), used:'
used:
  - 'used: [\w./-]{1,253}=([\w.]{1,30}), limited'
  - 'used: (\S{1,512}), limited:'
limited:
  - 'limited: ([\w./-]{1,253}=[\w.]{1,30},[\w./=,-]{1,512}\w)'
  - 'limited: [\w./-]{1,253}=([\w.]{0,30}\w)'
unset:
  - 'must specify ([\w ./,:;-]{1,300}\w)'
violations:
  - 'violates PodSecurity "PATH": (.{1,2000})'
invalid_field:
  - 'security context constraint: .{0,2000}?([a-z]{1,40}(?:\[\d{1,3}\])?(?:\.[a-z]{1,40}(?:\[\d{1,3}\])?){0,6}): Invalid value'
webhook_service:
  - 'Post "?https://([\w-]{1,63})\.[\w-]{1,63}\.svc'
webhook_namespace:
  - 'Post "?https://[\w-]{1,63}\.([\w-]{1,63})\.svc'
service_account:
  - 'serviceaccounts? "(NAME)" not found'
  - 'service account NAME/(NAME)[: ]'
priority_class:
  - 'no PriorityClass with name (NAME) was'
runtime_class:
  - 'RuntimeClass(?:\.node\.k8s\.io)? "(NAME)" not found'
handler:
  - 'no runtime for "(NAME)"'
  - 'RuntimeHandler "(NAME)"'
  - 'find runtime handler (NAME) from'
network:
  - 'network-attachment-definition \((NAME)\)'
  - 'k8s\.cni\.cncf\.io "(NAME)" not found'
  - 'adding container to network "(NAME)"'
network_namespace:
  - 'network-attachment-definition \(NAME\) in namespace \((NAME)\)'
plugin:
  - 'failed to find plugin "(NAME)"'
  - 'fork/exec /[\w./-]{0,253}/(NAME):'
  - 'plugin type="(NAME)"'
socket:
  - 'dial unix (?:unix://)?(/[\w./-]{1,253})'
interface:
  - 'lookup master "(NAME)"'
address:
  - '(ADDRESS) has been allocated to'
range:
  - 'in range set: (ADDRESS-ADDRESS|ADDRESS/\d{1,3})'
  - 'allocate IP in range: ip: (ADDRESS) / (?:- )?(ADDRESS) /'
  - 'allocate IP in range: .{0,120}?range: (ADDRESS/\d{1,3})'
  - 'IPs available in pools: \[(ADDRESS/\d{1,3})'
  - 'no free address in range (ADDRESS/\d{1,3})'
range_size:
  - ': all ([\d,]{1,52}) are taken \('
resource:
  - 'enough resource: (PATH),'
  - '(?:unhealthy devices|unregistered device) ([\w./-]{0,253}\w)'
  - 'devices unavailable for ([\w./-]{0,253}\w)'
  - 'low on resource: \[?([\w-]{1,63})'
cuda:
  - 'unsatisfied condition: cuda>=([\d.]{1,12})'
device:
  - 'unresolvable CDI devices (PATH)(?<![:.])'
stopping:
  - '"KillContainer" for "(NAME)"'
pod_uid:
  - '/kubelet/pods/([0-9a-f-]{36})/'
executable:
  - 'exec: "(PATH)"'
  - 'executable file `(PATH)` not found'
  - '\bexec (/[\w./-]{1,512}): '
readiness_gate:
  - 'readiness gate "(PATH)"'
bound_port:
  - 'cannot open hostport (\d{1,5})'
  - 'Bind for \S{1,45}:(\d{1,5}) failed'
binary_variable:
  - 'invalid environment variable "(NAME)'
share:
  - 'resolve (?:server |address for |")(NAME)'
  - '\s((?:[\w.-]{1,253}:|//[\w.-]{1,253})/[\w./$-]{0,512})(?:\s|$)'
  - 'to portal (NAME:\d{1,5})'
  - 'NewMounter initialization failed .{0,300}? path "(PATH)"'
mount_type:
  - '\s-t (nfs4?|cifs|ceph|glusterfs|efs|lustre)\b'
