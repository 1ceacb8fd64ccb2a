# SPDX-License-Identifier: Apache-2.0
"""Prototypes and layouts, as the C compiler sees them."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# The interoperation headers need only these few names from other vendors.
FOREIGN = {
    "GL/gl.h": "typedef unsigned GLuint; typedef unsigned GLenum;",
    "vdpau/vdpau.h": "typedef unsigned VdpDevice, VdpVideoSurface, VdpOutputSurface;"
    "typedef int VdpGetProcAddress(void);",
    "EGL/egl.h": "typedef int EGLint; typedef unsigned EGLenum;",
    "EGL/eglext.h": "typedef void *EGLImageKHR, *EGLStreamKHR, *EGLSyncKHR;",
}


@dataclass(frozen=True)
class Parameter:
    declaration: str
    type: str  # without qualifiers or spaces
    name: str

    @property
    def is_pointer(self) -> bool:
        return any(mark in self.declaration for mark in "*[(")


@dataclass(frozen=True)
class Prototype:
    name: str
    result: str
    parameters: tuple[Parameter, ...]


def parse_parameter(declaration: str) -> Parameter:
    callback = re.search(r"\(\s*\*\s*(\w+)\s*\)", declaration)
    if callback:
        return Parameter(declaration, "function*", callback[1])
    words = re.findall(r"\w+|\*", re.sub(r"\[.*\]", "", declaration))
    words = [word for word in words if word not in ("const", "enum", "struct")]
    name = words.pop() if len(words) > 1 and words[-1] != "*" else ""
    return Parameter(declaration, "".join(words) + "*" * ("[" in declaration), name)


def split_parameters(text: str) -> tuple[Parameter, ...]:
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    declarations = [part.strip() for part in parts]
    return tuple(
        parse_parameter(one) for one in declarations if one not in ("", "void")
    )


class Headers:
    """A translation unit. Values are 8 until evaluate() has computed them."""

    def __init__(self, folders: list[Path], source: str) -> None:
        self.folders = folders
        self.source = "#include <stddef.h>\n" + source + "\n"
        self.values: dict[str, int] = {}

    def compile(self, source: str, run: bool) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in FOREIGN.items():
                (Path(scratch) / name).parent.mkdir(exist_ok=True)
                (Path(scratch) / name).write_text(text)
            includes = [f"-I{folder}" for folder in [*self.folders, scratch]]
            mode = ["-o", f"{scratch}/values"] if run else ["-E", "-P"]
            command = ["gcc", "-w", *includes, *mode, "-xc", "-"]
            output = subprocess.check_output(command, input=source, text=True)
            if run:
                output = subprocess.check_output([f"{scratch}/values"], text=True)
            return output

    def prototypes(self, pattern: str) -> list[Prototype]:
        """Of the functions, and the types of function pointers, so named."""
        text = re.sub(r"^#.*", "", self.compile(self.source, run=False), flags=re.M)
        text = re.sub(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)", "", text)
        shape = re.compile(
            rf"([\w\s*]*?(?:[\s*]|(?=\()))(?:({pattern})|\(\s*\*\s*(PFN_(?:{pattern}))\s*\))"
            r"\s*\((.*)\)",
            re.S,
        )
        mention = re.compile(rf"\b(?:PFN_{pattern}\s*\)|{pattern}\s*\((?!\s*\*))")
        found = []
        for statement in re.findall(r"([^;{}]*);", text):
            if not mention.search(statement) or re.search(r"\breturn\b", statement):
                continue
            match = shape.fullmatch(statement.strip())
            if not match:
                raise ValueError(f"cannot parse {statement.strip()}")
            if not (match[2] and "typedef" in match[1]):
                result = re.sub(r"\b(extern|typedef|const)\b", "", match[1]).strip()
                name = match[2] or match[3]
                found.append(Prototype(name, result, split_parameters(match[4])))
        return found

    def value(self, expression: str) -> int:
        return self.values.setdefault(expression, 8)

    def evaluate(self) -> None:
        lines = [f'__builtin_printf("%ld\\n", (long)({one}));' for one in self.values]
        program = self.source + "int main(void) {" + "\n".join(lines) + "return 0; }"
        numbers = self.compile(program, run=True).split()
        self.values = dict(zip(self.values, map(int, numbers), strict=True))
