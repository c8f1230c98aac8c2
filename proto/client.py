#!/usr/bin/env python3
"""Drives one search through `rankscope serve`. Needs grpcio and grpcio-tools."""

import argparse
import sys
from pathlib import Path
from typing import Any

import grpc

# Compiled as it is loaded, from this script's folder.
api, services = grpc.protos_and_services("api_v1.proto")


def connect(socket: Path) -> grpc.Channel:
    options = [
        # By default this is the socket's path, which is no valid host name.
        ("grpc.default_authority", "localhost"),
        ("grpc.max_receive_message_length", -1),
    ]
    return grpc.insecure_channel(f"unix:{socket}", options)


def show(outcome: Any) -> None:
    print(outcome.headline)
    for finding in outcome.findings:
        print(f"{finding.severity:.0%} {finding.property} in {finding.call}")
        for cause in finding.causes:
            print(f"    caused by {cause.location.function} on ranks {cause.ranks}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pid", type=int, nargs="?", help="without it, list the jobs")
    parser.add_argument("--socket", type=Path, default="rankscope.sock")
    parser.add_argument("--script", type=Path, help="a strategy of your own")
    parser.add_argument("--output", type=Path, help="where to save the report")
    args = parser.parse_args()
    rankscope = services.RankscopeStub(connect(args.socket))

    if args.pid is None:
        for job in rankscope.ListJobs(api.ListJobsRequest()).jobs:
            print(job.pid, job.ranks, job.command)
        return

    search = api.Search(script=args.script.read_text() if args.script else None)
    for event in rankscope.Attach(api.AttachRequest(pid=args.pid, search=search)):
        if event.HasField("progress"):
            print("So far:", event.progress.headline, file=sys.stderr)
        elif event.HasField("finished"):
            show(event.finished)
            if args.output:
                args.output.write_text(event.finished.report_json)


if __name__ == "__main__":
    try:
        main()
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
    except OSError as error:
        sys.exit(str(error))
