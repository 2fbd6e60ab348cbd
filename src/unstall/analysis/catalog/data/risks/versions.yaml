# The advisory gives the cause, the workaround and the version to move to.
- id: known-bad-version
  cause: node/known-bug
  fix:
    - {when: now, tag: workaround, text: "Until you can upgrade: <workaround>"}
    - &pin {when: lasting, tag: pin, text: "Pin <target>, the oldest known version that clears all that applies."}
    - &kind {when: lasting, tag: kind, text: "Recreate the cluster from <target>, the oldest known image that clears all that applies."}
    - &upgrade {when: lasting, tag: upgrade, text: "Upgrade to <target>, the oldest version that clears all that applies."}
    - &no-fix {when: lasting, tag: no-fix, text: No release is known that clears all that applies.}

# Every way round it takes a restart or more pods, so the upgrade goes first.
- id: idle-deadlock
  cause: devices/dra-idle-deadlock
  fix:
    - *pin
    - *kind
    - *upgrade
    - *no-fix
    - {when: lasting, tag: workaround, text: "Until you can upgrade: <workaround>"}
    - when: lasting
      text: On a running cluster, `dra.enabled` in Unstall's chart (docs/remedies.md#dra) keeps the connection busy with canary pods instead, but only if the driver is known to be safe or you list it in `dra.drivers`.
      unless: dra-on
      remedy: dra
    - when: lasting
      text: The dra remedy is on. It is a stopgap, which holds only for a driver that gets canaries, and only while they run. The Event DRADriverUnprotected names the other drivers.
      tag: dra-on
      remedy: dra
