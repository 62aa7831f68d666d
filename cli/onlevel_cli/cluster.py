"""`onlevel cluster`."""

import json
import re
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from typing import Annotated, Literal

import typer

from onlevel.errors import FailedPrecondition, InvalidArgument
from onlevel_cli import options as flags

app = typer.Typer(no_args_is_help=True, help="Run the services as replicas on Ray.")

RayAddress = Annotated[
    str | None,
    typer.Option(help="An existing cluster: HOST:PORT or auto. Default: this machine's own."),
]
_tell = partial(typer.echo, err=True)


@app.command()
def start(
    profile: Annotated[
        str, typer.Argument(help="cpu, single-gpu, six-gpu, six-gpu-pipeline, or a TOML file.")
    ] = "cpu",
    model: flags.Model = None,
    remote_model: flags.RemoteModel = None,
    host: Annotated[str | None, typer.Option(help="Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="For gRPC. Default: 50051.")] = None,
    http_port: Annotated[int | None, typer.Option(help="For HTTP. Default: 8000.")] = None,
    foreground: Annotated[
        bool, typer.Option("--foreground", help="Stay until SIGINT or SIGTERM, then stop it.")
    ] = False,
    ray_address: RayAddress = None,
) -> None:
    """Start the cluster, and wait until it serves."""
    from onlevel_cluster import joining, local
    from onlevel_cluster.release import Source

    llm = {"model": model, "remote_model": remote_model}
    given = {"host": host, "port": port, "http_port": http_port, "llm": llm}
    release = Source(profile, given, on_one_machine=not ray_address).read()
    chosen, settings = release.profile, release.profile.settings
    if not ray_address:
        local.check_not_running()
        local.check_free(settings.host, settings.port, chosen.http_port)
    joining.prepare(ray_address)

    from onlevel_cluster import control
    from onlevel_llm.loading import check_model

    check_model(settings.llm.models["en"], settings.llm)
    joining.interrupt_on_sigterm()
    _tell("Starting the replicas. A large model takes minutes to load.")
    with ExitStack() as undo:
        if ray_address:
            undo.enter_context(joining.joined(ray_address))
            with control.exclusive():
                control.check_vacant(chosen)
                if control.has_one_gpu_node(chosen):
                    release = Source(profile, given, on_one_machine=True).read()
                undo.callback(control.remove)
                control.deploy(release, _tell)
        else:
            local.start_head()
            undo.callback(local.stop_head)
            with joining.joined(None), control.exclusive():
                control.check_room(chosen)
                control.deploy(release, _tell)
        typer.echo(f"gRPC at {settings.host}:{settings.port}, HTTP at port {chosen.http_port}")
        if not foreground:
            undo.pop_all()
        with suppress(KeyboardInterrupt):
            while foreground and (ray_address or local.head()):
                time.sleep(1)


@app.command()
def apply(
    profile: Annotated[
        str | None, typer.Argument(help="Default: the profile in use, read again.")
    ] = None,
    model: flags.Model = None,
    remote_model: flags.RemoteModel = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    allow_unset: Annotated[
        bool, typer.Option("--allow-unset", help="Go without ONLEVEL_* variables that it ran with.")
    ] = False,
    ray_address: RayAddress = None,
) -> None:
    """Change settings, keys or models while it serves. Earlier flags stay in force."""
    from onlevel_cluster import joining

    joining.prepare(ray_address)
    from onlevel_cluster import control
    from onlevel_cluster.rollout import Rollout
    from onlevel_llm.loading import check_model

    with joining.joined(ray_address), control.exclusive():
        old = control.current()
        source = old.source.again(profile, model, remote_model, allow_unset)
        new = source.read().succeeding(old)
        replaced = new.replaces(old)
        typer.echo(f"changed: {', '.join(new.changes_from(old)) or 'nothing'}")
        typer.echo(f"replicas to replace: {', '.join(replaced) or 'none'}")
        if "llm" in replaced:
            check_model(new.profile.settings.llm.models["en"], new.profile.settings.llm)
        if not dry_run:
            # A command that was killed may have left replicas of a release that never took over.
            control.remove(keep=old.apps.values())
        rollout = Rollout(old, new, _tell)
        if not ray_address:
            control.check_room(new.profile)
            rollout.check_room()
        if not dry_run:
            rollout.run()
            typer.echo("applied")


@app.command()
def show(as_json: flags.Json = False, ray_address: RayAddress = None) -> None:
    """List the replicas."""
    from onlevel_cluster import joining

    joining.prepare(ray_address)
    from onlevel_cluster.status import service_statuses

    with joining.joined(ray_address):
        statuses = service_statuses()
    if not statuses:
        raise FailedPrecondition("onlevel is not deployed on this cluster")
    if as_json:
        typer.echo(json.dumps({service: asdict(now) for service, now in statuses.items()}))
        return
    for service, now in statuses.items():
        states = ", ".join(f"{count} {state.lower()}" for state, count in now.states.items())
        typer.echo(f"{service}: {states or now.status.lower()}. {now.message}".rstrip())
        for replica in now.running:
            gpus = f"  GPUs {','.join(replica.gpus)}" if replica.gpus else ""
            typer.echo(f"  {replica.id}  {replica.address}  pid {replica.pid}{gpus}")


@app.command()
def scale(
    service: Literal["llm", "predictor", "orchestrator"],
    replicas: Annotated[str, typer.Argument(help="A number, or a range like 1-3 to follow load.")],
    ray_address: RayAddress = None,
) -> None:
    """Change how many replicas a service has. Those that leave finish their work first."""
    bounds = re.fullmatch(r"([0-9]{1,3})(?:-([0-9]{1,3}))?", replicas)
    least, most = (int(bounds[1]), int(bounds[2] or bounds[1])) if bounds else (0, 0)
    if not 1 <= least <= most:
        raise InvalidArgument("replicas: must be a number from 1 to 999, or a range like 1-3")
    from onlevel_cluster import joining

    joining.prepare(ray_address)
    from onlevel_cluster import control
    from onlevel_cluster.status import service_statuses

    with joining.joined(ray_address), control.exclusive():
        release = control.current()
        wants = release.profile.replicas[service]
        wants.min, wants.max = least, most
        if not ray_address:
            control.check_room(release.profile)
        control.adopt(release)
        control.wait_until_settled(release, _tell)
        typer.echo(f"{service}: {len(service_statuses()[service].running)} running")


@app.command()
def stop(ray_address: RayAddress = None) -> None:
    """Let the replies in progress finish, then stop. An existing Ray cluster stays up."""
    from onlevel_cluster import joining, local

    if not ray_address:
        local.stop_head()
        return
    joining.prepare(ray_address)
    from onlevel_cluster import control

    with joining.joined(ray_address):
        control.remove()
