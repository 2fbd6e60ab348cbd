# What each driver's kubelet plugin does with a canary: an admin-access claim, with no configuration,
# on one device that a workload may be using. coverage.py explains the fields.

gpu.example.com:
  checked: kubernetes-sigs/dra-example-driver 31914ce, after 0.4.0
  # Its devices are simulated. It writes and removes a CDI file of the claim's own.

gaudi.intel.com:
  checked: intel/intel-resource-drivers-for-kubernetes 1da939f, after gaudi-v0.7.2
  # It adds and removes a CDI entry under the claim's UID, and touches no device.

gpu.nvidia.com:
  checked: kubernetes-sigs/dra-driver-nvidia-gpu 9593204, and 25.3.2, 25.8.1, 25.12.0 and 0.4.1
  # Releasing a claim sets the GPU's time slice and compute mode to their defaults, which also undoes
  # what MPS needs: always in 25.3, and later with the gate TimeSlicingSettings. With passthrough it
  # rebinds a device, or offers the VFIO twin of a busy GPU. It creates and deletes dynamic MIG
  # devices, which consume counters, and deactivates the fabric partition of a GPU with a module ID.
  onlyWith:
    harm: a canary could reset a GPU's time slice or compute mode, or repartition or rebind it
    config:
      apiVersion: [resource.nvidia.com/v1beta1]
      kind: [GpuConfig, MigDeviceConfig]
      sharing:
        strategy: [TimeSlicing]
        timeSlicingConfig: {interval: [Default]}
    deviceTypes: [gpu, mig]
    withoutAttributes: [gpuModuleID]

compute-domain.nvidia.com:
  checked: kubernetes-sigs/dra-driver-nvidia-gpu 9593204
  unsafe: it refuses a claim that names no ComputeDomain, so no canary could pass

gpu.intel.com:
  checked: intel/intel-resource-drivers-for-kubernetes 1da939f, after gpu-v0.11.0
  unsafe: it takes a GPU back from VFIO for any claim, and removes its CDI entry when one is released

qat.intel.com:
  checked: intel/intel-resource-drivers-for-kubernetes 1da939f, after qat-v0.4.3
  unsafe: it gives a function to one claim at a time, even with admin access

tpu.google.com:
  checked: kubernetes-sigs/dra-driver-google-tpu f5a9d8c, after 0.2.0
  unsafe: it empties the node's TPU log folder when any claim is released

dra.cpu:
  checked: kubernetes-sigs/dra-driver-cpu de98098, after 0.2.0
  unsafe: it reserves CPUs for a claim, even with admin access

dra.net:
  checked: kubernetes-sigs/dranet f258477
  unsafe: it moves a network interface into the claim's pod, even with admin access

sriovnetwork.k8snetworkplumbingwg.io:
  checked: k8snetworkplumbingwg/dra-driver-sriov cd9404f
  unsafe: it attaches a virtual function to the claim's pod, even with admin access
