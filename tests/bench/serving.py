# SPDX-License-Identifier: Apache-2.0
"""Whether requests' latencies are their clients', and what many requests cost to analyse."""

import shutil

import harness
from harness import BUILD
from measuring import measure, output, show
from services import TICK_NS, Clinic, score_streams

LOADS = {
    "a blocked loop": ("loop", ["/sleep/200", "/", "/"], 25, 0.05),
    "a full pool": ("pool", ["/sleep/20"] * 12, 30, 0),
    "a healthy server": ("threads", ["/sleep/1"] * 2, 300, 0.005),
}


def lab_in(folder):
    folder.mkdir()
    return harness.Lab(folder)


def latencies(work):
    for name, (style, *load) in LOADS.items():
        lab = lab_in(work / style)
        try:
            clinic = Clinic(lab, style)
            theirs = clinic.load(*load)
            clinic.stop()
        finally:
            lab.end_processes()
        finding = lab.report()["findings"][0]
        for percent in 50, 99:
            ours = finding[f"p{percent}_ns"]
            true = theirs[-(-len(theirs) * percent // 100) - 1]
            show(
                f"{name}, p{percent}: ours, the client's",
                f"{ours / 1e6:.1f}, {true / 1e6:.1f} ms",
                "10%, or a tick",
                abs(ours - true) <= max(true / 10, TICK_NS),
            )
    lab = lab_in(work / "grpc")
    try:
        share = score_streams(lab, EEG_ENABLE="protocols")
    finally:
        lab.end_processes()
    show(
        "16 gRPC streams: right name and latency", f"{share:.1%}", "99%", share >= 0.99
    )


def volume(work):
    trace, times = work / "trace", []
    for millions in 1, 10:
        settings = f"rounds={millions * 50_000}", f"seconds={millions * 360}"
        output(
            BUILD / "tests/generate", trace, "hosts=8", "links=20", "locks=0", *settings
        )
        seconds, mib = measure(BUILD / "eeg-report", "requests", trace)
        shutil.rmtree(trace)
        times.append(seconds)
        show(
            f"{millions} M requests",
            f"{seconds:.1f} s, {mib:.0f} MiB",
            "under 512",
            mib < 512,
        )
    ratio = times[1] / times[0]
    show(
        "  ten times the requests take", f"{ratio:.1f} times", "at most 11", ratio <= 11
    )
