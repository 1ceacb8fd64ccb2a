# SPDX-License-Identifier: Apache-2.0
"""Java's frames, locks and pauses."""

import os
import re
import signal
import time

import pytest
from runtimes import (
    SCENES,
    assert_churn_is_unchanged,
    assert_shares_follow_the_work,
    compile_java,
    first_finding,
    frames_in,
    lines_of,
    place_of,
    program_of,
    versions,
)

FILE = "Scenes.java"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    files = SCENES / FILE, SCENES / "Churn.java"
    return compile_java(tmp_path_factory.mktemp("classes"), *files)


@pytest.fixture(params=versions("java-25"))
def java(request, classes):
    return program_of(request.param, "java"), "-cp", classes


@pytest.mark.parametrize("option", ["-Xint", "-XX:TieredStopAtLevel=1", "-Xbatch"])
def test_waits_have_their_lines_however_the_code_runs(lab, java, option):
    lab.run(*java, option, "Scenes", "tiers")
    waits = [frames_in(e, FILE) for e in lab.dump().named("pthread_cond_timedwait")]
    names = "pause", "middle", "outer", "tiers"
    expected = [(f"Scenes.{name}", *lines_of(FILE, name)) for name in names]
    assert sum(stack[:4] == expected for stack in waits) >= 8
    assert all(s[:4] == expected for s in waits if s and s[0][0] == "Scenes.pause")


def test_samples_name_inlined_methods(lab, java):
    lab.run(*java, "Scenes", "compute")
    assert_shares_follow_the_work(lab, FILE, "Scenes.")


@pytest.mark.parametrize("option", ["-XX:+UseG1GC", "-XX:-UseCompressedOops"])
def test_a_deadlock_of_a_monitor_and_a_lock_is_named_with_its_threads(
    lab, java, option
):
    process = lab.start(*java, option, "Scenes", "deadlock")
    assert process.stdout.readline() == "ready\n"
    time.sleep(1.5)
    text = first_finding(lab)
    os.killpg(process.pid, signal.SIGKILL)
    assert text.startswith("2 threads are probably deadlocked")
    assert place_of("Scenes.monitorFirst", FILE, "wants the lock") in text
    assert "Scenes.lockFirst" in text and "(the-first-of-two-long-names)" in text


def test_a_future_leads_to_its_task(lab, java):
    lab.run(*java, "Scenes", "future")
    place = place_of("Scenes.slowLookUp", FILE, "look up")
    assert f"sleeping in {place}" in first_finding(lab)


@pytest.mark.parametrize("collector", ["G1", "Serial", "Parallel"])
def test_a_collection_is_one_pause_with_the_line_that_asked(lab, java, collector):
    lab.run(*java, f"-XX:+Use{collector}GC", "Scenes", "collect")
    text = first_finding(lab)
    assert (
        "collecting garbage" in text and place_of("Scenes.tidy", FILE, "tidy") in text
    )


def test_java_can_be_left_out(lab, java):
    lab.run(*java, "Scenes", "tiers", EEG_DISABLE="jvm")
    assert not any(frames_in(event, FILE) for event in lab.dump().events)
    assert "EEG cannot name Java's methods" in first_finding(lab)


def test_churn_beside_jfr_and_a_debugger_does_no_harm(lab, java):
    debugger = (
        "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0"
    )
    recorder = "-XX:StartFlightRecording=filename=run.jfr,settings=profile"
    assert_churn_is_unchanged(lab, *java, debugger, recorder, "Churn")
    words = (
        str(java[0]).replace("bin/java", "bin/jfr"),
        "print",
        "--events",
        "ExecutionSample",
    )
    assert (
        "Churn.work"
        in lab.run(*words, "--stack-depth", 64, "run.jfr", traced=False).stdout
    )
    names = {
        f for e in lab.dump().named("sample") for f, _ in frames_in(e, "Churn.java")
    }
    assert {"Churn.work", "Churn.descend", "Churn$Step.applyAsLong"} <= names


def test_a_helper_that_others_sleep_through_too_gets_its_caller(lab, java):
    lab.run(*java, "Scenes", "backoff")
    assert (
        f"called from {place_of('Scenes.backoff', FILE, 'backoff')}"
        in first_finding(lab)
    )


def test_a_vm_that_is_loaded_and_unloaded_is_forgotten(lab, java):
    home = lab.run(
        java[0], "-XshowSettings:properties", "-version", traced=False
    ).stderr
    library = re.search(r"java.home = (.*)", home)[1] + "/lib/server/libjvm.so"
    source = """
        #include <dlfcn.h>
        #include <sys/mman.h>
        int main(int count, char **words) {
            /* push %rax; call *%rsi; pop %rax; ret */
            char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, "\\x50\\xff\\xd6\\x58\\xc3", 5);
            dlclose(dlopen(words[1], RTLD_NOW));
            return ((int (*)(int, void *))code)(1000, usleep), 0;
        }
    """
    lab.run(lab.compile(source), library)
    assert lab.report().counts["usleep"] == 1
