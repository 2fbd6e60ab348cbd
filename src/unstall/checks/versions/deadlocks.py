"""Kubelets on which the DRA idle deadlock has formed already, as the `dra` remedy shows."""

from collections.abc import Iterator

from unstall.analysis import catalog
from unstall.analysis.diagnosis import Diagnosis
from unstall.causes import engine
from unstall.causes.rules import dra
from unstall.checks.planned_cluster import PlannedCluster
from unstall.checks.results import POSSIBLE, Prediction, Risk
from unstall.model.pod import Pod
from unstall.systems import remedies


def formed(cluster: PlannedCluster) -> Iterator[Prediction]:
    hung = dict(_by_canaries(cluster))
    for node in cluster.nodes:
        if diagnosis := dra.found_on(cluster.view, node) or hung.get(node.name):
            yield Prediction(
                risk=Risk(
                    id="deadlocked", cause=dra.DEADLOCK, fix=catalog.causes()[dra.DEADLOCK].fix
                ),
                confidence=diagnosis.confidence,
                subject=node.ref,
                summary=dra.FORMED,
                evidence=diagnosis.evidence,
                nodes=(node.name,),
                facts={"node": node.name},
                tags=(*diagnosis.tags, remedies.DRA_ON),
            )


def _by_canaries(cluster: PlannedCluster) -> Iterator[tuple[str, Diagnosis]]:
    canaries = filter(remedies.is_canary, cluster.snapshot.every(Pod))
    for context, diagnosis in engine.hung_canaries(cluster.view, canaries):
        if not (context.pod_events or cluster.lists("Event")):
            diagnosis = diagnosis.at_most(POSSIBLE).with_evidence(
                "Its events were not read, and may differ."
            )
        yield context.pod.spec.node_name, diagnosis
