"""The fast lane: writes a newly matching Bundle's BundleDeployment ahead of Fleet's queue."""
