"""`unstall why`"""

from datetime import datetime

import click
from msgspec.structs import replace

from unstall.app import evidence
from unstall.cli import lifetime, options, output
from unstall.cli.status import ExitStatus
from unstall.kube.config import Connection, kubectl_flags
from unstall.model.errors import UsageError
from unstall.model.target import Target

_EXAMPLES = """\b
Examples:
  unstall why                          every pod in the current namespace
  unstall why deploy/web -n shop       one workload, and what holds it up
  unstall why svc/web -n shop          also ingress, pvc, ns, pdb and hpa
  unstall why node/gpu-7 --deep        with evidence from the kubelet
  unstall why bundle/shop-cart         a rollout of Rancher Fleet's
  unstall why -f must-gather.tar.gz    a dump, with no cluster
  unstall why -A -o html > why.html    a page for an incident review
  kubectl describe pod web-0 | unstall why -f -

\b
Exit status:
  0  nothing is stuck          2  bad usage or unreadable input
  1  an active finding         3  no verdict, for lack of evidence
"""


@click.command("why", epilog=_EXAMPLES)
@options.target
@options.cluster
@click.option(
    "--downstream-context",
    metavar="CONTEXT",
    help="For a Fleet target: follow it to the pods of this cluster.",
)
@options.files
@options.now
@click.option("--deep", is_flag=True, help="Also ask kubelets.")
@options.no_logs
@options.slow
@options.ignore("Silence a cause or stage. Repeatable.")
@click.option("--all", "everything", is_flag=True, help="Show every finding in full.")
@click.option("--timelines", is_flag=True, help="Show the timeline of every pod.")
@options.advisories
@output.formats("text", "json", "markdown", "html")
@options.connection
def command(
    *,
    target: Target,
    downstream_context: str | None,
    files: tuple[str, ...],
    now: datetime | None,
    deep: bool,
    no_logs: bool,
    slow: float,
    ignore: set[str],
    everything: bool,
    timelines: bool,
    advisory_files: tuple[str, ...],
    output_format: str,
    connection: Connection,
) -> ExitStatus:
    """Name the cause of stuck or slow pods.

    TYPE is pod, deployment, statefulset, daemonset, replicaset, job, cronjob or node; service,
    ingress, httproute, gateway, pvc, pv, namespace, hpa, pdb or apiservice; Fleet's gitrepo, bundle
    or cluster; or any custom resource with its API group, as in rayclusters.ray.io. A bare NAME is
    a pod. The cluster is only read, and no Secret's data is.
    """
    known = downstream = None
    if downstream_context is not None:
        if not (target.is_fleet and downstream_context):
            raise UsageError("--downstream-context takes a name, and a gitrepo, bundle or cluster")
        there = replace(connection, context=downstream_context)
        downstream = evidence.downstream_cluster(
            there, kubectl_flags(there), deep=deep, logs=not no_logs, slow=slow
        )
    if advisory_files:
        known = evidence.load_advisories(advisory_files)
    snapshot, target = evidence.load(
        connection, target, files, now=now, deep=deep, logs=not no_logs, slow=slow
    )
    # Not at the top: a cluster can be answering while the rules are imported.
    from unstall.app.explain import explain

    report = explain(
        snapshot,
        target,
        slow=slow,
        ignore=ignore,
        all_timelines=timelines,
        advisories=known,
        kubectl_flags=kubectl_flags(connection),
        downstream=downstream,
        brief=output_format in ("text", "markdown") and not everything,
    )
    if output_format == "html":
        from unstall.profiles.starts import starts_of
        from unstall.report import html

        starts = () if target.is_fleet else starts_of(snapshot, target, slow=slow)
        output.write_document(html.render(report, starts, everything=everything))
    else:
        output.show_report(report, output_format, all_timelines=timelines, everything=everything)
    lifetime.keep_until_exit(snapshot, report)
    return ExitStatus.of(report)
