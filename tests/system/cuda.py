# SPDX-License-Identifier: Apache-2.0
"""Finding NVIDIA's packages, and building the programs of tests/cuda with them."""

import functools
import re
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, ROOT, lacking

SOURCES = ROOT / "tests/cuda"


class Toolkit:
    def __init__(self, name, roots):
        self.built = BUILD / "tests/cuda" / name
        self.built.mkdir(parents=True, exist_ok=True)
        self.includes = [root / "include" for root in roots]
        self.libraries = [root / lib for root in roots for lib in ("lib", "lib64")]
        self.includes += [root / "extras/CUPTI/include" for root in roots]
        self.libraries += [root / "extras/CUPTI/lib64" for root in roots]
        self.nvcc = roots[0] / "bin/nvcc"

    def find(self, pattern):
        folders = *self.includes, *self.libraries
        found = [file for folder in folders for file in sorted(folder.glob(pattern))]
        return found[0] if found else lacking(f"{pattern} (tests/cuda/install.sh)")

    @functools.cached_property
    def records(self):
        """CUPTI gives each release's records new names."""
        header = self.find("cupti_activity.h").read_text()
        stems = {
            "KERNEL": "Kernel",
            "COPY": "Memcpy",
            "FILL": "Memset",
            "PEER": "MemcpyPtoP",
        }
        return [
            f"-D{macro}_RECORD="
            + re.search(rf"^}} (CUpti_Activity{stem}\d*);", header, re.M)[1]
            for macro, stem in stems.items()
        ]

    def compile(self, source, output, *flags):
        output = self.built / output
        output.parent.mkdir(exist_ok=True)
        includes = [f"-isystem{folder}" for folder in self.includes]
        common = (
            "-O1",
            "-g",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-D_GNU_SOURCE",
            f"-I{ROOT}",
        )
        subprocess.check_call(
            ["gcc", *common, *includes, SOURCES / source, "-o", output, *flags]
        )
        return output

    def library(self, source, output, *flags):
        soname = f"-Wl,-soname,{Path(output).name}"
        return self.compile(source, output, "-shared", "-fPIC", soname, *flags)

    @functools.cached_property
    def driver_double(self):
        return self.library("driver_double.c", "driver/libcuda.so.1")

    @functools.cached_property
    def cupti_double(self):
        return self.library(
            "cupti_double.c", "cupti/libcupti.so.13", *self.records, self.driver_double
        )

    @functools.cached_property
    def trainer(self):
        """With all three doubles."""
        nccl = self.library("nccl_double.c", "nccl/libnccl.so.2", self.driver_double)
        doubles = nccl, self.cupti_double, self.driver_double
        paths = [f"-Wl,-rpath,{double.parent}" for double in doubles]
        return self.compile("trainer.c", "trainer", *self.records, *doubles, *paths)

    @functools.cached_property
    def kernels(self):
        """tests/cuda/kernels.cu, by how it links the runtime."""
        runtime, compiled = self.find("libcudart.so.13"), self.built / "kernels.o"
        common = self.nvcc, "-g", f"-L{runtime.parent}"
        shared = (
            "-cudart=none",
            f"-l:{runtime.name}",
            f"-Xlinker=-rpath={runtime.parent}",
        )
        subprocess.check_call([*common, "-c", SOURCES / "kernels.cu", "-o", compiled])
        subprocess.check_call([*common, compiled, "-o", self.built / "static"])
        subprocess.check_call([*common, compiled, "-o", self.built / "shared", *shared])
        return {name: self.built / name for name in ("static", "shared")}


@functools.cache
def toolkit(major=13):
    roots = sorted((BUILD / f"cuda{major}").glob("nvidia/*"))
    if major == 13 and shutil.which("nvcc"):
        roots = [Path(shutil.which("nvcc")).resolve().parents[1]]
    if not roots:
        lacking(f"CUDA {major} (tests/cuda/install.sh)")
    return Toolkit(str(major), roots)


def has_gpu():
    return Path("/dev/nvidiactl").exists()


def same_traced(lab, *command, **settings):
    untraced = lab.run(*command, traced=False, **settings)
    traced = lab.run(*command, **settings)
    assert (traced.stdout, traced.stderr) == (untraced.stdout, untraced.stderr)
    return traced.stdout


if __name__ == "__main__":
    print(*(f"-isystem{folder}" for folder in toolkit().includes), *toolkit().records)
