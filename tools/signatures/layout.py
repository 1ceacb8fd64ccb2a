# SPDX-License-Identifier: Apache-2.0
"""Where a call's arguments lie, by the System V x86-64 ABI."""

import re

from .headers import Headers, Parameter, Prototype

REGISTER_WORDS = 6
STACK_WORDS_MAX = 20
LARGEST_IN_REGISTERS = 16


def full_type(parameter: Parameter) -> str:
    """Of the value, or of what it points to."""
    text = parameter.declaration.replace("*", " ")
    return re.sub(rf"\b{parameter.name}\s*$", "", text) if parameter.name else text


class Layout:
    """Gives operands as hooks/device/signature.h spells them."""

    def __init__(self, headers: Headers, prototype: Prototype) -> None:
        self.headers = headers
        self.name = prototype.name
        self.result = prototype.result
        self.parameters = prototype.parameters
        self.words: dict[Parameter, int] = {}
        self.stack_words = 0
        if re.search(r"\b(float|double)$", self.result):
            raise ValueError(f"{self.name} returns a floating-point value")
        registers = 0
        if self.result != "void" and "*" not in self.result:
            size = headers.value(f"sizeof({self.result})")
            if 8 < size <= LARGEST_IN_REGISTERS:
                raise ValueError(f"{self.name} returns two words")
            registers += size > LARGEST_IN_REGISTERS
        for parameter in self.parameters:
            if parameter.type in ("float", "double"):
                continue
            size = self.size_of(parameter)
            words = (size + 7) // 8
            if size <= LARGEST_IN_REGISTERS and registers + words <= REGISTER_WORDS:
                self.words[parameter] = registers
                registers += words
            else:
                self.words[parameter] = REGISTER_WORDS + self.stack_words
                self.stack_words += words
        if self.stack_words > STACK_WORDS_MAX:
            raise ValueError(f"{self.name} has {self.stack_words} words on the stack")

    def size_of(self, parameter: Parameter) -> int:
        if parameter.is_pointer:
            return 8
        return self.headers.value(f"sizeof({full_type(parameter)})")

    def find(self, pattern: str) -> Parameter | None:
        """The first whose name or type matches."""
        for parameter in self.parameters:
            if re.fullmatch(pattern, parameter.name) or re.fullmatch(
                pattern, parameter.type
            ):
                return parameter
        return None

    def argument(self, pattern: str) -> str:
        parameter = self.find(pattern)
        if not parameter:
            return ""
        return f"ARG({self.words[parameter]}, 0, {self.size_of(parameter)})"

    def pointee(self, pattern: str, index: int = 0, width: int = 8) -> str:
        parameter = self.find(pattern)
        if not parameter:
            return ""
        return f"FIELD({self.words[parameter]}, {index * width}, {width})"

    def members(self, pattern: str, *names: str) -> list[str]:
        """Of a structure that is passed by value or by its address."""
        parameter = self.find(pattern)
        if not parameter:
            return []
        shape = "FIELD" if parameter.is_pointer else "ARG"
        structure = full_type(parameter)
        operands = []
        for name in names:
            offset = self.headers.value(f"offsetof({structure}, {name})")
            width = self.headers.value(f"sizeof((({structure} *)0)->{name})")
            operands.append(f"{shape}({self.words[parameter]}, {offset}, {width})")
        return operands
