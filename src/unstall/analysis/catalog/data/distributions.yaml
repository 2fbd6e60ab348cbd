# Distributions that do not run the kubelet and the runtime as units of those names. A Node shows
# one by a mark in its kubelet's version, its OS image or its labels' keys. `commands` replaces
# parts of the commands in the stage files, the longest first.
- name: rke2
  marks: [+rke2]
  commands:
    systemctl restart kubelet: systemctl try-restart 'rke2-server*' 'rke2-agent*'
    journalctl -u kubelet --since=-30min: tail -n 500 /var/lib/rancher/rke2/agent/logs/kubelet.log
    journalctl -u containerd -u crio --since=-30min: tail -n 500 /var/lib/rancher/rke2/agent/containerd/containerd.log
    journalctl -u kubelet -u containerd -u crio --since=-30min: cd /var/lib/rancher/rke2/agent; tail -n 500 logs/kubelet.log containerd/containerd.log
    crictl: /var/lib/rancher/rke2/bin/crictl -r unix:///run/k3s/containerd/containerd.sock
    /etc/containerd /etc/crio: /var/lib/rancher/rke2/agent/etc/containerd
    /var/lib/kubelet/config.yaml /etc/containerd /etc/crio: /var/lib/rancher/rke2/agent/etc

- name: k3s
  marks: [+k3s]
  commands:
    systemctl restart kubelet: systemctl try-restart 'k3s*'
    journalctl -u kubelet --since=-30min: journalctl -u k3s -u k3s-agent --since=-30min
    journalctl -u containerd -u crio --since=-30min: tail -n 500 /var/lib/rancher/k3s/agent/containerd/containerd.log
    journalctl -u kubelet -u containerd -u crio --since=-30min: journalctl -u k3s -u k3s-agent --since=-30min; tail -n 500 /var/lib/rancher/k3s/agent/containerd/containerd.log
    crictl: k3s crictl
    /etc/containerd /etc/crio: /var/lib/rancher/k3s/agent/etc/containerd
    /var/lib/kubelet/config.yaml /etc/containerd /etc/crio: /var/lib/rancher/k3s/agent/etc

- name: k0s
  marks: [+k0s]
  commands:
    systemctl restart kubelet: systemctl try-restart 'k0sworker*' 'k0scontroller*'
    journalctl -u kubelet --since=-30min: &k0s journalctl -u k0sworker -u k0scontroller --since=-30min
    journalctl -u containerd -u crio --since=-30min: *k0s
    journalctl -u kubelet -u containerd -u crio --since=-30min: *k0s
    crictl: crictl -r unix:///run/k0s/containerd.sock

- name: microk8s
  marks: [microk8s.io/cluster]
  commands:
    systemctl restart kubelet: systemctl restart snap.microk8s.daemon-kubelite
    journalctl -u kubelet --since=-30min: journalctl -u snap.microk8s.daemon-kubelite --since=-30min
    journalctl -u containerd -u crio --since=-30min: journalctl -u snap.microk8s.daemon-containerd --since=-30min
    journalctl -u kubelet -u containerd -u crio --since=-30min: journalctl -u snap.microk8s.daemon-kubelite -u snap.microk8s.daemon-containerd --since=-30min
    crictl: crictl -r unix:///var/snap/microk8s/common/run/containerd.sock

- name: talos
  marks: [Talos (]
  commands:
    systemctl restart kubelet: talosctl -n <node> service kubelet restart
    journalctl -u kubelet --since=-30min: talosctl -n <node> logs kubelet --tail 500
    journalctl -u containerd -u crio --since=-30min: talosctl -n <node> logs cri --tail 500
    journalctl -u kubelet -u containerd -u crio --since=-30min: talosctl -n <node> logs kubelet --tail 500; talosctl -n <node> logs cri --tail 500
    crictl info: talosctl -n <node> service cri
    cat /proc/pressure/io: talosctl -n <node> read /proc/pressure/io
