"""What is wrong in a Kubernetes cluster: problems, objects, logs, events and rollouts.

Put this in .env. The context is one of the file that KUBECONFIG names, or `in-cluster` for the bot's own pod:

    KUBERNETES_CONTEXT=prod-eu

Restart, scale and roll back are offered only once chatops.toml gives them `roles` or `approvers`:

    [tools."kubernetes_restart"]
    roles = ["sre"]

The others are kubernetes_scale and kubernetes_rollback. docs/kubernetes.md has the least RBAC role.
"""

import os
from datetime import timedelta
from typing import Annotated, Literal

from chatops import Context, Interpreter, tool

CONTEXT = os.environ.get("KUBERNETES_CONTEXT", "")

if CONTEXT:
    from ._kubernetes import actions, changes, events, logs, objects
    from ._kubernetes.api import Cluster
    from ._kubernetes.formatting import Clock
    from ._kubernetes.problems import report

    NAME = os.environ.get("KUBERNETES_CLUSTER_NAME") or CONTEXT
    # As a parameter, the cluster is on the card, and a request that names another cluster does not run here.
    ThisCluster = Annotated[str, Interpreter(choices=[NAME])]
    WorkloadKind = Literal["deployment", "statefulset", "daemonset"]

    def connect() -> Cluster:
        return Cluster(CONTEXT, NAME)

    async def chatops_doctor() -> str:
        async with connect() as cluster:
            return await report.check_access(cluster)

    @tool(read_only=True)
    async def kubernetes_problems(context: Context, namespace: str = "") -> str:
        """Find what is wrong in Kubernetes: each failing workload, service and node, why and since when. Start here.

        Args:
            namespace: Leave it out for the whole cluster.
        """
        with_logs = context.may_show("kubernetes_logs")
        async with connect() as cluster:
            return await report.find_problems(cluster, namespace, Clock(context.timezone), with_logs)

    @tool(read_only=True)
    async def kubernetes_get(kind: str, name: str = "", namespace: str = "", selector: str = "") -> str:
        """Get one Kubernetes object as YAML, or list those of a kind.

        Args:
            kind: Any kind, as kubectl takes it, such as "pods", "deploy" or "certificates.cert-manager.io".
            name: Leave it out for a list.
            namespace: Leave it out to look in all.
            selector: For a list: the labels to match, such as "app=web".
        """
        async with connect() as cluster:
            return await objects.get(cluster, kind, name, namespace, selector)

    @tool(read_only=True)
    async def kubernetes_describe(context: Context, kind: str, name: str, namespace: str = "") -> str:
        """Describe one Kubernetes object, with its pods and its events.

        Args:
            kind: Any kind, as kubectl takes it.
            name: The object's name.
            namespace: Leave it out to look in all.
        """
        async with connect() as cluster:
            return await objects.describe(cluster, kind, name, namespace, Clock(context.timezone))

    @tool(read_only=True)
    async def kubernetes_logs(
        name: str,
        namespace: str = "",
        container: str = "",
        previous: bool = False,
        last: timedelta | None = None,
        lines: Annotated[int, Interpreter("Integer", minimum=1, maximum=20_000)] = 2000,
    ) -> str:
        """Read the logs of a Kubernetes pod, or of a workload's pods together.

        Args:
            name: A pod, deployment, statefulset, daemonset, job, cronjob or service, as "api" or "deployment/api".
            namespace: Leave it out to look in all.
            container: Leave it out for all of them.
            previous: Read the run before the last restart, which says why a container crashed.
            last: How far back to read.
            lines: At most this many of each container's latest lines.
        """
        async with connect() as cluster:
            return await logs.read(cluster, name, namespace, container, logs.LogRange(lines, previous, last))

    @tool(read_only=True)
    async def kubernetes_events(
        context: Context, namespace: str = "", name: str = "", last: timedelta = timedelta(hours=1)
    ) -> str:
        """List Kubernetes events: warnings first, and the latest first.

        Args:
            namespace: Leave it out for the whole cluster.
            name: Only those of this object, and of the pods that are named after it.
            last: How far back to look.
        """
        async with connect() as cluster:
            return await events.recent(cluster, namespace, name, last, Clock(context.timezone))

    @tool(read_only=True)
    async def kubernetes_changes(
        context: Context, namespace: str = "", name: str = "", last: timedelta = timedelta(hours=24)
    ) -> str:
        """What changed lately in Kubernetes: rollouts with their differences, scaling, and edited configuration.

        Args:
            namespace: Leave it out for the whole cluster.
            name: Only this workload, with all its revisions however old.
            last: How far back to look.
        """
        async with connect() as cluster:
            return await changes.recent(cluster, namespace, name, last, Clock(context.timezone))

    # Each action is planned twice: to say on the card what it will do, and to do it once that is approved.

    async def describe_restart(name: str, namespace: str, kind: str) -> str:
        async with connect() as cluster:
            return (await actions.plan_restart(cluster, kind, name, namespace)).effect

    @tool(confirm=True, restricted=True, describe=describe_restart)
    async def kubernetes_restart(
        name: str, namespace: str, kind: WorkloadKind = "deployment", cluster: ThisCluster = NAME
    ) -> str:
        """Restart a Kubernetes workload, by replacing its pods as a rollout does.

        Args:
            name: The workload's name.
            namespace: The workload's namespace.
        """
        async with connect() as connection:
            plan = await actions.plan_restart(connection, kind, name, namespace)
            return await plan.carry_out(connection)

    async def describe_scale(name: str, namespace: str, replicas: int, kind: str) -> str:
        async with connect() as cluster:
            return (await actions.plan_scale(cluster, kind, name, namespace, replicas)).effect

    @tool(confirm=True, restricted=True, describe=describe_scale)
    async def kubernetes_scale(
        name: str,
        namespace: str,
        replicas: Annotated[int, Interpreter("Integer", minimum=0)],
        kind: Literal["deployment", "statefulset"] = "deployment",
        cluster: ThisCluster = NAME,
    ) -> str:
        """Set how many pods a Kubernetes workload runs.

        Args:
            name: The workload's name.
            namespace: The workload's namespace.
            replicas: How many pods it is to have.
        """
        async with connect() as connection:
            plan = await actions.plan_scale(connection, kind, name, namespace, replicas)
            return await plan.carry_out(connection)

    async def describe_rollback(name: str, namespace: str, revision: int | None, kind: str) -> str:
        async with connect() as cluster:
            return (await actions.plan_rollback(cluster, kind, name, namespace, revision)).effect

    # Without a revision there is no card: while that waits, "the previous one" can come to mean the broken one.
    @tool(confirm=True, restricted=True, describe=describe_rollback)
    async def kubernetes_rollback(
        name: str,
        namespace: str,
        revision: int | None = None,
        kind: WorkloadKind = "deployment",
        cluster: ThisCluster = NAME,
    ) -> str:
        """Roll a Kubernetes workload back to an earlier revision.

        Args:
            name: The workload's name.
            namespace: The workload's namespace.
            revision: The number of the revision to go back to. Without it, nothing happens but that they are listed.
        """
        async with connect() as connection:
            plan = await actions.plan_rollback(connection, kind, name, namespace, revision)
            return await plan.carry_out(connection)
