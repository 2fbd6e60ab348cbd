import io
import json

from unstall.sources.manifests import read_plan

WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels:
        app: web
    spec:
      hostNetwork: false
      containers:
        - name: main
          image: web:1
          resources:
            requests:
              cpu: 100m
"""
NODE = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}
SCRIPT = "#!/bin/sh\nkind create cluster --image kindest/node:v1.34.0\n"


def read(text, **options):
    data = text.encode() if isinstance(text, str) else text
    return read_plan(["-"], stdin=io.BytesIO(data), **options)


def planned(text, **options):
    [record] = read(text, **options)[1].objects.values()
    return record


def listed(*items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2)


def names(holder):
    return sorted(ref.name for ref in holder.objects)
